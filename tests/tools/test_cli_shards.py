"""The commands on shards, and sidecar indexes."""

import gzip
import json
import struct
from pathlib import Path

import pytest
from tfrecord.tools.tfrecord2idx import create_index

import safeio
from support.cli import jpeg, run
from support.shards import (
    Tars,
    TFRecords,
    members_of,
    numbers,
    shade,
    survivors,
    write_members,
    write_set,
)

both = pytest.mark.parametrize("kind", [Tars, TFRecords])


def sidecars_of(source):
    return [Path(name).name for name in source._shards.sidecars]


@both
def test_the_commands_take_a_file_a_folder_and_a_pattern(kind, tmp_path):
    paths = write_set(kind, tmp_path, [3, 4], jpeg)
    name = "WebDataset" if kind is Tars else "TFRecord"
    for path, count in [
        (paths[1], 4),
        (".", 7),
        (f"train-{{0000..0001}}{kind.ending}", 7),
        ("t*", 7),
    ]:
        report = json.loads(run("check", str(path), "--json").out)
        assert (report["format"], report["samples"], report["problems"]) == (name, count, [])
    code, out, _ = run("info", ".")
    assert code == 0 and name in out and "JPEG" in out and "safeio index" in out
    assert run("preview", "t*", "-o", "sheet.png").code == 0 and Path("sheet.png").exists()
    assert run("bench", "t*", "--seconds", "0.05").code == 0
    image = "jpg" if kind is Tars else "image/encoded"
    assert run("check", "t*", "--field", f"data={image}").code == 0
    Path("nameless").write_bytes(gzip.compress(paths[0].read_bytes()))
    assert safeio.check("nameless").samples == 3


@both
def test_check_names_the_damaged_shard(kind, tmp_path):
    paths = write_set(kind, tmp_path, [3, 4])
    paths[1].write_bytes(b"\xaa" * 9 + paths[1].read_bytes()[9:])
    for data, record in [(tmp_path, 3), (kind.source(paths), 3), (paths[1], 0)]:
        (problem,) = safeio.check(data).problems
        assert (problem.path, problem.record) == (str(paths[1]), record)


def test_check_finds_a_key_that_comes_twice_in_a_shard():
    write_members("a.tar", [(f"{key}.jpg", shade(0)) for key in "aba"])
    write_members("b.tar", [("a.jpg", shade(0))])
    (problem,) = safeio.check("*.tar").problems
    assert (problem.key, problem.record) == ("a", 2)


def test_images_beside_their_archive_are_still_a_folder(tmp_path):
    write_set(Tars, tmp_path, [2])
    Path("cat").mkdir()
    Path("cat/a.jpg").write_bytes(jpeg(0))
    assert safeio.check(tmp_path).format == "image folder"


@both
def test_index_writes_what_other_tools_write(kind, tmp_path):
    paths = write_set(kind, tmp_path, [3, 4])
    code, out, _ = run("index", *map(str, paths))
    assert code == 0 and "7 records" in out
    for path in paths:
        if kind is TFRecords:
            create_index(path, "expected")
        starts = kind.starts(path)
        energons = struct.pack(f"<{len(starts)}Q", *starts)
        expected = energons if kind is Tars else Path("expected").read_bytes()
        assert Path(f"{path}.idx").read_bytes() == expected
    source = kind.source("train-*")
    assert sidecars_of(source) == [f"{path.name}.idx" for path in paths]
    assert sidecars_of(kind.source("train-*", index=False)) == ["", ""]
    assert numbers(safeio.Loader(source, 4)) == list(range(7))
    assert "--force" in run("index", ".").err and run("index", "train-*", "--force").code == 0
    Path("out").mkdir()
    assert run("index", "train-*", "-o", "out").code == 0 and len(list(Path("out").iterdir())) == 2
    assert "must be a folder" in run("index", "train-*", "-o", "one.idx").err


@both
def test_a_damaged_or_compressed_shard_gets_no_index(kind, tmp_path):
    paths = write_set(kind, tmp_path, [3, 4])
    paths[1].write_bytes(paths[1].read_bytes()[:1999])
    code, out, _ = run("index", ".")
    assert code == 1 and "cut short" in out
    assert list(tmp_path.glob("*.idx")) == [Path(f"{paths[0]}.idx")]
    paths[1].write_bytes(gzip.compress(paths[0].read_bytes()))
    assert "is compressed" in run("index", str(paths[1])).err


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_dalis_index_of_a_tar(ending):
    members = [("set", "DIRTYPE"), ("README", b"words")]
    for n in range(3):
        members += [(f"{'k' * 150}{n}.cls", b"%d" % n), (f"{'k' * 150}{n}.jpg", shade(n))]
    files = [m for m in write_members("a.tar", members) if m.isfile()]
    words = [f"{m.name.rpartition('.')[2]} {m.offset_data} {m.size} {m.name}" for m in files]
    lines = ["v1.2 4", words[0], *(" ".join(words[i : i + 2]) for i in (1, 3, 5)), ""]
    Path("a.idx").write_bytes(ending.join(lines).encode())
    source = safeio.TarSource("a.tar")
    assert sidecars_of(source) == ["a.idx"] and numbers(safeio.Loader(source, 4)) == [0, 1, 2]


@both
@pytest.mark.parametrize("change", ["longer", "shorter", "other sizes", "nonsense", "empty"])
def test_a_sidecar_that_does_not_match_is_ignored(kind, tmp_path, change):
    (path,) = write_set(kind, tmp_path, [6])
    run("index", str(path))
    count = {"longer": 7, "shorter": 5}.get(change, 6)
    if change in ("nonsense", "empty"):
        Path(f"{path}.idx").write_bytes(b"\0" * 9 if change == "nonsense" else b"")
    else:
        kind.write(path, range(count), lambda n: shade(n) + bytes(600 * (change == "other sizes")))
    with pytest.warns(safeio.DataWarning, match=f"{path.name}.idx does not match"):
        source = kind.source(path)
    assert numbers(safeio.Loader(source, 4)) == list(range(count))


def test_a_wrong_offset_in_a_sidecar_gives_no_wrong_sample(tmp_path):
    (path,) = write_set(Tars, tmp_path, [8])
    starts = Tars.starts(path)
    starts[2] = members_of(path)[5].offset
    Path(f"{path}.idx").write_bytes(struct.pack("<9Q", *starts))
    loaded, errors = survivors(safeio.TarSource(path))
    assert loaded == [0, 3, 4, 5, 6, 7] and "safeio index --force" in errors[0].hint
