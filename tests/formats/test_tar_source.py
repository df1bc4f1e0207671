"""WebDataset's conventions, and the kinds of tar."""

import io
import itertools
import shutil
import subprocess
import tarfile

import numpy as np
import pytest
import webdataset
from hypothesis import given, settings
from hypothesis import strategies as st

import safeio
from safeio import transforms as T
from support.data import cv2_decode, encode, picture
from support.shards import (
    members_of,
    numbers,
    shade,
    survivors,
    write_members,
    write_tar,
    write_webdataset,
)

KINDS = [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]
NAMES = list(map("".join, itertools.product(["", "d.1/"], "ab", ["", ".x", ".Y"], ["", ".z"])))


def pairs(keys):
    return [
        member
        for n, key in enumerate(keys)
        for member in ((f"{key}.jpg", shade(n)), (f"{key}.cls", b"%d" % n))
    ]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_samples_equal_webdatasets_own(tmp_path):
    samples = [
        {
            "__key__": f"v1.0/{n}",
            "png": picture(9, 7, n),
            "cls": n - 1,
            "txt": f"é {n}",
            "json": [n],
        }
        for n in range(5)
    ]
    path = write_webdataset(tmp_path / "a.tar", samples)
    source = safeio.TarSource(path, {"data": "png", "label": "cls", "text": "txt", "more": "json"})
    theirs = list(webdataset.WebDataset(str(path), shardshuffle=False))
    for sample, expected in zip(source, theirs, strict=True):
        assert (sample.key, sample["label"]) == (expected["__key__"], int(expected["cls"]))
        np.testing.assert_array_equal(sample["data"], cv2_decode(expected["png"]))
    (batch,) = safeio.Loader(source, 8, last_batch="pad")
    assert batch.key == [theirs[n]["__key__"] for n in batch.index]
    assert batch["text"][:5] == [sample["txt"].decode() for sample in theirs]
    assert batch["more"][1] == "[1]" and batch["label"].dtype == np.int64


@pytest.mark.parametrize("kind", KINDS)
def test_long_and_foreign_names(tmp_path, kind):
    keys = ["folder/" * 15 + "a", "folder/" * 15 + "b", "größe 数据", "./x.y/z", "c" * 96, "\udcff"]
    keys += [] if kind == tarfile.USTAR_FORMAT else ["d" * 300 + "1", "d" * 300 + "2"]
    write_members(tmp_path / "a.tar", pairs(keys), kind)
    (batch,) = safeio.Loader(safeio.TarSource(tmp_path / "a.tar"), 8)
    assert batch.key == keys and numbers([batch]) == list(range(len(keys)))


@pytest.mark.skipif(not shutil.which("tar"), reason="needs tar")
@pytest.mark.parametrize("option", ["--format=v7", "--format=gnu", "--format=posix", "-b2048"])
def test_what_the_tar_program_writes(tmp_path, option):
    (tmp_path / "set").mkdir()
    for name, content in pairs("abc"):
        (tmp_path / "set" / name).write_bytes(content)
    subprocess.run(["tar", option, "--sort=name", "-cf", "a.tar", "set"], cwd=tmp_path, check=True)
    (batch,) = safeio.Loader(safeio.TarSource(tmp_path / "a.tar"), 8)
    assert batch.key == ["set/a", "set/b", "set/c"] and numbers([batch]) == [0, 1, 2]


def test_what_is_no_part_of_a_sample_is_passed_over(tmp_path):
    members = [
        ("__meta__/info.json", b"{}"),
        ("set.v1", "DIRTYPE"),
        ("a.CLS", b" 0\r\n"),
        ("._a.JPG", b"\0\5\26\7"),
        ("README", b"words"),
        ("a.seg.png", shade(99)),
        ("a.JPG", shade(0)),
        ("link.jpg", "SYMTYPE"),
        ("hard.jpg", "LNKTYPE"),
        ("sub/.DS_Store", b"x"),
        ("b.png", shade(1)),
        ("b.cls", b"\xef\xbb\xbf+1"),
        ("c.png", shade(99)),
        ("c.jpg", shade(2)),
        ("c.cls", b"2"),
        ("__end.x__", b"x"),
    ]
    write_members(tmp_path / "a.tar", members)
    for fields in (None, {"data": "JPG; .png", "label": "cls"}):
        (batch,) = safeio.Loader(safeio.TarSource(tmp_path / "a.tar", fields), 8)
        assert batch.key == ["a", "b", "c"] and numbers([batch]) == [0, 1, 2]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(NAMES), unique=True),
    st.sampled_from(KINDS),
)
def test_members_are_grouped_as_webdataset_groups_them(tmp_path_factory, names, kind):
    path = tmp_path_factory.mktemp("groups") / "a.tar"
    write_members(path, [(name, name.encode()) for name in ["first.y", *names]], kind)
    theirs = list(webdataset.WebDataset(str(path), shardshuffle=False))
    source = safeio.TarSource(path, {"text": "y;x;z;x.z;y.z"})
    expected = [
        (sample["__key__"], next(sample[e] for e in ("y", "x", "z", "x.z", "y.z") if e in sample))
        for sample in theirs
    ]
    assert [(sample.key, sample["text"].encode()) for sample in source] == expected


def test_without_cls_there_is_no_label(tmp_path):
    write_members(tmp_path / "a.tar", [("n01/a.JPEG", shade(0)), ("n01/a.txt", b"a caption")])
    source = safeio.TarSource(tmp_path / "a.tar")
    assert source.fields == ("data",)
    with pytest.raises(safeio.SchemaError, match="no field 'label'"):
        source.labels()
    with pytest.raises(safeio.SchemaError, match=r"(?s)no member 'text'.*did you mean 'txt'"):
        safeio.TarSource(tmp_path / "a.tar", {"data": "jpeg", "caption": "text"})


def test_bad_samples_are_named_by_their_keys(tmp_path):
    members = pairs("abcdef")
    members[3], members[5] = ("b.txt", b"1"), ("c.cls", b"cat")
    members[8] = ("e.jpg", b"<html>")
    members.insert(7, ("d.JPG", shade(3)))
    write_members(tmp_path / "a.tar", members)
    loaded, errors = survivors(safeio.TarSource(tmp_path / "a.tar"))
    assert loaded == [0, 5]
    assert [(type(error).__name__, error.key) for error in errors] == [
        ("SchemaError", "b"),
        ("SchemaError", "c"),
        ("FormatError", "d"),
        ("DecodeError", "e"),
    ]
    assert "no member 'cls'" in errors[0].cause and "'jpg', 'txt'" in errors[0].cause
    assert "'cat'" in errors[1].cause and "two members" in errors[2].cause


def test_a_field_that_only_later_shards_have(tmp_path):
    write_members(tmp_path / "a.tar", [(f"{n}.jpg", shade(n)) for n in range(40)])
    write_tar(tmp_path / "b.tar", range(3))
    loaded, errors = survivors(safeio.TarSource(tmp_path, {"data": "jpg", "label": "cls"}))
    assert loaded == [0, 1, 2] and len(errors) == 40


def test_a_sample_ends_with_its_shard_and_with_its_archive(tmp_path):
    one, other = (write_tar(tmp_path / name, [5]) for name in ("a.tar", "b.tar"))
    (tmp_path / "c.tar").write_bytes(one.read_bytes() + other.read_bytes())
    assert numbers(safeio.Loader(safeio.TarSource(tmp_path), 4)) == [5] * 4


def test_a_download_that_ends_in_zeros_is_told(tmp_path):
    path = write_tar(tmp_path / "a.tar", range(40))
    whole, at = path.read_bytes(), members_of(path)[20].offset
    path.write_bytes(whole[:at] + bytes(len(whole) - at))
    loaded, (error,) = survivors(safeio.TarSource(path))
    assert loaded == list(range(10)) and error.offset == at


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_lost_long_name_makes_no_sample_of_its_own(tmp_path, kind):
    keys = [f"{n}{'k' * 95}.jpg/{n}" for n in range(3)]
    members = write_members(tmp_path / "a.tar", [(f"{k}.jpg", shade(0)) for k in keys], kind)
    data = bytearray((tmp_path / "a.tar").read_bytes())
    data[members[1].offset] ^= 1
    (tmp_path / "a.tar").write_bytes(data)
    source = safeio.TarSource(tmp_path / "a.tar")
    assert len(source) == 3 and [source[0].key, source[2].key] == keys[::2]


def test_a_member_of_more_than_8_gib_is_stepped_over(tmp_path):
    info = tarfile.TarInfo("a.mp4")
    info.size = 9 << 30
    write_members(tmp_path / "rest", pairs("ab"))
    for kind in KINDS[1:]:
        with open(tmp_path / "a.tar", "wb") as file:
            file.write(info.tobuf(kind))
            file.seek(info.size, io.SEEK_CUR)
            file.write((tmp_path / "rest").read_bytes())
        assert numbers(safeio.Loader(safeio.TarSource(tmp_path / "a.tar"), 2)) == [0, 1]


def test_a_mask_and_boxes_follow_the_image(tmp_path):
    images = [picture(20, 12, n) for n in range(3)]
    boxes = [np.float32([[1, 2, 5, 6]] * n).reshape(-1, 4) for n in range(3)]
    samples = [
        {
            "__key__": str(n),
            "png": image,
            "seg.png": encode(image[..., 0], ".png"),
            "boxes.npy": box,
        }
        for n, (image, box) in enumerate(zip(images, boxes, strict=True))
    ]
    fields = {"data": "png", "mask": "seg.png", "boxes": "boxes.npy"}
    source = safeio.TarSource(write_webdataset(tmp_path / "a.tar", samples), fields)
    roles, flip = {"mask": "mask", "boxes": "boxes"}, [T.RandomHorizontalFlip(1)]
    (batch,) = safeio.Loader(source, 3, roles=roles, transforms=flip)
    np.testing.assert_array_equal(batch["mask"], np.stack(images)[:, :, ::-1, 0])
    np.testing.assert_array_equal(batch["data"][:, 0], batch["mask"])
    assert batch.lengths["boxes"].tolist() == [0, 1, 2]
    assert batch["boxes"][2].tolist() == [[15, 2, 19, 6]] * 2


@pytest.mark.parametrize("dtype", ["u1", "?", ">i2", "<f2", ">f8", "<i8"])
@pytest.mark.parametrize("shape", [(), (1,), (2, 3, 4)])
@pytest.mark.parametrize("order", "CF")
def test_arrays_come_as_numpy_saved_them(tmp_path, dtype, shape, order):
    array = np.array(np.arange(1, 25)[: int(np.prod(shape))].reshape(shape), dtype, order=order)
    write_members(tmp_path / "a.tar", [("a.npy", npy(array))])
    (batch,) = safeio.Loader(safeio.TarSource(tmp_path / "a.tar", ["npy"]), 1)
    np.testing.assert_array_equal(batch["npy"][0], array.astype(dtype.lstrip("<>")), strict=True)


def test_arrays_that_do_not_fit(tmp_path):
    good = npy(np.zeros((2, 3), "f4"))
    bad = [good[:-1], b"words", npy(np.array([None])), npy(np.zeros((2, 4), "f4"))]
    contents = [good] * 40 + bad + [npy(np.ones((5, 3), "f4"))]
    write_members(tmp_path / "a.tar", [(f"{n}.npy", data) for n, data in enumerate(contents)])
    source = safeio.TarSource(tmp_path / "a.tar", {"x": "npy"})
    causes = ["cut short", "no .npy file", "not of real numbers", r"\(2, 4\)", r'varying=\["x"\]']
    for position, cause in enumerate(causes, 40):
        with pytest.raises(safeio.DataError, match=cause):
            source[position]
    assert safeio.TarSource(tmp_path / "a.tar", {"x": "npy"}, varying="x")[44]["x"].shape == (5, 3)
