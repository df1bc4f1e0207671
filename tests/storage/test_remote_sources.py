"""Every kind of source, and the commands, give from a URL what they give from a disk."""

import json
import pickle
import re

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support import cli
from support.bad_storage import ROWS, positions_of, write_all
from support.batches import contents
from support.data import write_rec
from support.engine import flat_images
from support.hdf5 import numbers, write
from support.http_server import Server
from support.remote import heavy_rec

KEY = {"storage_options": {"headers": {"X-Key": "hush"}}}
IMAGES = flat_images(12)
HDF5_KINDS = ["contiguous", "few chunks", "many chunks", "varying", "virtual"]


def require_key(request):
    return None if request.headers.get("x-key") == "hush" else 403


def small_sets(folder, url):
    names = [f"{i}.png" for i in range(12)]
    box = "<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>9</xmax><ymax>{}</ymax></bndbox>"
    xml = f"<annotation><object><name>cat</name>{box}</object></annotation>"

    def coco(prefix):
        images = [{"id": i, "file_name": prefix + name} for i, name in enumerate(names)]
        boxes = [{"image_id": i, "category_id": 1, "bbox": [1, 1, i + 1, 3]} for i in range(12)]
        kinds = [{"id": 1, "name": "cat"}]
        return json.dumps({"images": images, "annotations": boxes, "categories": kinds})

    texts = {
        "yolo/data.yaml": "train: ./images/train\nnames: [a, b]\n",
        **{f"yolo/labels/train/{i}.txt": f"1 .5 .5 .{i} .2\n" for i in range(1, 9)},
        **{f"voc/Annotations/{i}.xml": xml.format(3 + i % 5) for i in range(12)},
        "voc/ImageSets/Main/val.txt": "3\n7\n",
        "coco/annotations/instances_val.json": coco(""),
        "coco/urls.json": coco(f"{url}/coco/val/"),
        "coco/list.lst": "".join(f"{i}\t{i}\t./val/{name}\n" for i, name in enumerate(names)),
        "coco/urls.lst": "".join(f"{i}\t{i}\t{url}/coco/val/{i}.png?s=hush\n" for i in range(12)),
        "coco/table.csv": "path,label\n" + "".join(f"val/{i}.png,{i}\n" for i in range(12)),
        "caffe.txt": "contiguous\nfew chunks\n",
    }
    cli.write_files(folder, {name: text.encode() for name, text in texts.items()})
    for inner in ("yolo/images/train", "voc/JPEGImages", "coco/val", "classes/a", "classes/b"):
        cli.write_files(folder / inner, dict(zip(names, IMAGES, strict=True)))
    ark = (folder / "ark").read_bytes()
    entries = [(m[1].decode(), m.end(1) + 1) for m in re.finditer(rb"(k\d+) \0B", ark)]
    (folder / "a.scp").write_text("".join(f"{key} ark:{at}\n" for key, at in entries))
    (folder / "urls.scp").write_text("".join(f"{k} {url}/ark:{at}\n" for k, at in entries[::-9]))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(folder := tmp_path_factory.mktemp("data")) as server:
        write_all(folder)
        small_sets(folder, server.url)
        server.fault = require_key
        yield server


SOURCES = {
    "rec": safeio.RecordSource,
    "classes": safeio.FolderSource,
    "coco/list.lst": safeio.FolderSource,
    "coco/table.csv": safeio.TableSource,
    "ctf": lambda path, **options: safeio.CTFSource(path, {"x": 300}, **options),
    "ark": lambda path, **options: safeio.KaldiSource(f"ark:{path}", **options),
    "a.scp": safeio.KaldiSource,
    **dict.fromkeys([*HDF5_KINDS, "caffe.txt"], safeio.HDF5Source),
    "coco/annotations/instances_val.json": safeio.CocoSource,
    "yolo": safeio.YoloSource,
    "yolo/data.yaml": safeio.YoloSource,
    "voc": lambda path, **options: safeio.VocSource(path, "val", **options),
}


def everything(source):
    batches = list(safeio.Loader(source, 50, threads=2))
    return contents(batches), [list(b.key) for b in batches], getattr(source, "classes", None)


@pytest.mark.parametrize("name", SOURCES)
def test_a_url_gives_what_the_disk_gives(server, name):
    source = SOURCES[name](f"{server.url}/{name}", **KEY)
    assert everything(source) == everything(SOURCES[name](server.folder / name))
    assert "hush" not in repr(source) and server.url in repr(source)
    assert b"hush" in (pickled := pickle.dumps(source))  # Another process needs it.
    assert len(pickle.loads(pickled)) == len(source)


@pytest.mark.parametrize(
    ("kind", "name", "twin"),
    [
        (safeio.FolderSource, "coco/urls.lst", "coco/list.lst"),
        (safeio.CocoSource, "coco/urls.json", "coco/annotations/instances_val.json"),
    ],
)
def test_a_list_on_disk_names_urls(server, kind, name, twin):
    source = kind(server.folder / name, **KEY)
    assert everything(source) == everything(kind(server.folder / twin))
    assert source.path(3) == f"{server.url}/coco/val/3.png"


def test_an_scp_on_disk_names_remote_arks(server):
    source = safeio.KaldiSource(server.folder / "urls.scp", **KEY)
    [batch] = safeio.Loader(source, 100)
    assert batch["data"][:, 0, 0].tolist() == [i % 251 for i in range(ROWS)[::-9]]


def test_a_missing_image_is_a_bad_record_without_its_query(tmp_path, web):
    cli.write_files(tmp_path, {f"{i}.png": IMAGES[i] for i in range(5)})
    lines = (f"{i}\t0\t{web.url}/{i}.png?sig=hush\n" for i in range(6))
    (tmp_path / "a.lst").write_text("".join(lines))
    loader = safeio.Loader(safeio.FolderSource(tmp_path / "a.lst"), 6, on_error="skip")
    assert [batch.index.tolist() for batch in loader] == [[0, 1, 2, 3, 4]]
    [error] = loader.errors
    assert isinstance(error, safeio.MissingFileError) and error.path == f"{web.url}/5.png"


def test_a_file_takes_one_request_and_then_one_byte(tmp_path, web):
    cli.write_files(tmp_path, {f"set/a/{i}.png": f + bytes(9000) for i, f in enumerate(IMAGES)})
    source, resize = safeio.FolderSource(f"{web.url}/set"), [T.Resize((4, 4))]
    web.reset()
    expected = contents(safeio.Loader(source, 4, transforms=resize, threads=2))
    assert web.count <= 14  # The first are read before it is seen to be slow, and may come twice.
    loader = safeio.Loader(source, 4, transforms=resize, threads=2, cache_dir=tmp_path / "cache")
    assert contents(loader) == expected
    web.reset()
    assert contents(loader) == expected and web.served <= 14


@pytest.mark.parametrize("name", ["ctf", "ark", "a.scp", *HDF5_KINDS])
def test_opening_and_a_shuffled_epoch_fetch_little_more_than_the_data(server, name):
    stored = {"a.scp": "ark", "virtual": "contiguous"}.get(name, name)
    server.reset()
    source = SOURCES[name](f"{server.url}/{name}", **KEY)
    assert sorted(positions_of(safeio.Loader(source, 32, shuffle=True))) == [*range(ROWS)]
    # These chunks are so small that the pages of their index count.
    most = 1.6 if name == "many chunks" else 1.3
    assert server.served < most * (server.folder / stored).stat().st_size and server.count < 80


def test_hdf5_ranks_fetch_their_chunks_in_an_order_that_no_cache_changes(tmp_path, web):
    rows = numbers((2000, 500), "i4", most=2**30)
    rows[:, 0] = np.arange(2000) % 251
    write(tmp_path / "a.h5", x=(rows, {"chunks": (10, 500), "compression": "lzf"}))
    fresh, used = (safeio.HDF5Source(f"{web.url}/a.h5") for _ in range(2))
    list(safeio.Loader(used, 100))
    loaders = [safeio.Loader(s, 50, shuffle=True, shard=(1, 4)) for s in (fresh, used)]
    web.reset()
    assert positions_of(loaders[0]) == positions_of(loaders[1])
    assert web.served < 1.2 * rows.nbytes / 4


def test_image_record_iter(server):
    def batches(path, **options):
        arguments = {"data_shape": (3, 8, 8), "batch_size": 64, "rand_crop": True, "shuffle": True}
        iterator = safeio.io.ImageRecordIter(path_imgrec=path, **arguments, **options)
        return [(np.asarray(b.data[0]).tobytes(), b.pad) for b in iterator]

    assert batches(f"{server.url}/rec", **KEY) == batches(str(server.folder / "rec"))


OPTION = '--storage-option=headers={"X-Key": "hush"}'


@pytest.mark.parametrize("name", ["rec", "coco/list.lst", "ark", "few chunks", "voc/Annotations"])
def test_check_tells_the_format_and_reads_it_all(server, name):
    remote = cli.run("check", f"{server.url}/{name}", "--json", OPTION).json
    assert (remote["path"], remote["ok"]) == (f"{server.url}/{name}", True)
    assert remote["samples"] == (12 if "/" in name else ROWS)


def test_the_other_commands(tmp_path, web, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, web.fault = f"{web.url}/up/a.rec?sig=hush", require_key
    (tmp_path / "up").mkdir()
    index = heavy_rec(tmp_path / "up/a.rec", 40).with_suffix(".idx")
    results = [
        cli.run(*arguments, OPTION)
        for arguments in (
            ("info", url),
            ("index", url),
            ("repair", url, "copy.rec"),
            ("preview", url, "--count", 2),
            ("bench", url, "--seconds", 0.01),
            ("pack", f"{server.url}/classes", "packed.rec"),
        )
    ]
    assert [result.code for result in results] == [0] * 6 and "hush" not in str(results)
    assert results[0].out.startswith(f"{web.url}/up/a.rec\n")
    assert (tmp_path / "a.idx").read_text() == index.read_text()
    assert cli.read_payloads("copy.rec") == cli.read_payloads(tmp_path / "up/a.rec")
    assert len(safeio.RecordSource("packed.rec")) == 24
    for wrong in (("info", f"{web.url}/no.rec"), ("repair", url, f"{web.url}/b.rec")):
        assert cli.run(*wrong, OPTION).code == 2
    assert cli.run("info", url, "--storage-option", "hush")[::2] == (
        2,
        "error: --storage-option takes NAME=VALUE, as in anon=true\n",
    )


def test_many_record_files_open_with_two_requests_each(tmp_path, web):
    for number in range(40):
        write_rec(tmp_path / f"{number:02}.rec", [image + bytes(5000) for image in IMAGES[:4]])
    assert len(safeio.RecordSource([f"{web.url}/{n:02}.rec" for n in range(40)])) == 160
    assert web.count <= 2 * 40 + 32
