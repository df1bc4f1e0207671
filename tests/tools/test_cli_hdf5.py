"""The commands that read, on HDF5."""

import os
import re
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest

import safeio
from support.cli import jpeg, run
from support.data import picture


def write_h5(path, options=None, **datasets):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **(options or {}).get(name, {}))


@pytest.mark.parametrize("dtype", ["float16", ">f4", "float64"])
def test_values_and_labels_are_checked_in_every_row(dtype):
    data, labels = np.zeros((3000, 2, 3), dtype), np.arange(3000) % 10
    data[0, 0, 0], data[1500, 1], data[2999, 1, 2], labels[7] = np.inf, np.nan, -np.inf, 10
    write_h5("set.bin", x=data, y=labels)
    report = safeio.check("set.bin", classes=10)
    assert [(p.record, p.dataset, p.cause.split()[-1]) for p in report.problems] == [
        (0, "x", "value"),
        (7, "y", "9"),
        (1500, "x", "NaN"),
        (2999, "x", "value"),
    ]


def test_a_damaged_chunk_in_caffes_list():
    data = np.random.default_rng(0).random((20, 50))
    for name in "ab":
        write_h5(f"{name}.h5", {"data": {"chunks": (5, 50), "fletcher32": True}}, data=data)
    stored = Path("b.h5").read_bytes()
    Path("b.h5").write_bytes(stored.replace(data[6].tobytes(), bytes(400)))
    Path("list.txt").write_text("a.h5\nb.h5\n")
    listed = run("check", "list.txt", "--json")
    assert (listed.code, listed.json["format"], listed.json["samples"]) == (1, "HDF5", 40)
    assert [p["record"] for p in listed.json["problems"]] == [25, 26, 27, 28, 29]
    assert "records 25 to 29" in run("check", "list.txt").out

    Path("list.txt").write_text("a.h5\nc.h5\n")
    assert "line 2" in run("check", "list.txt", "--json").json["problems"][0]["cause"]
    assert run("info", "list.txt").code == 1


def test_encoded_images_are_decoded():
    with h5py.File("set.h5", "w") as file:
        images = file.create_dataset("images", (3,), h5py.vlen_dtype(np.uint8))
        for row, data in enumerate([jpeg(0), jpeg(1)[:900], jpeg(2)]):
            images[row] = np.frombuffer(data, np.uint8)
    assert [(p.record, type(p)) for p in safeio.check("set.h5").problems] == [
        (1, safeio.DecodeError)
    ]


class LoopingSource(safeio.HDF5Source):
    """Stands for a file on which the library never returns."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        while os.environ.get("LOOP_ON_OPENING"):
            sum(range(10**5))


def test_an_endless_loop_is_reported(own_process, monkeypatch):
    write_h5("set.h5", data=np.zeros(3))
    source = LoopingSource("set.h5")
    monkeypatch.setenv("LOOP_ON_OPENING", "1")
    monkeypatch.setattr("safeio._formats.hdf5.entry._PATIENCE", 0.02)
    (problem,) = safeio.check(source).problems
    assert problem.cause == "a native library got stuck in a loop while opening the file"


def test_info_advises_on_slow_chunks_and_is_content_with_its_own_advice():
    data = np.zeros((400, 3, 32, 32), np.float32)
    write_h5("set.h5", {"data": {"compression": "gzip"}}, data=data, label=np.arange(400) % 2)
    code, out, _ = run("info", "set.h5")
    assert code == 0 and re.search(r"data +\(400, 3, 32, 32\) +float32 +\(\d+, .*\) +\w+", out)
    assert re.search(r"label +\(400,\) +int64 +contiguous +none", out) and "50.0%" in out
    chunks = eval(re.search(r"chunks=(\(.*?\))", out)[1])
    write_h5("set.h5", {"data": {"compression": "gzip", "chunks": chunks}}, data=data)
    assert "h5repack" not in run("info", "set.h5").out


def test_datasets_that_do_not_go_together_are_listed_and_can_be_chosen():
    write_h5("set.h5", train=np.zeros((5, 2)), test=np.zeros((3, 4)))
    code, out, _ = run("info", "set.h5")
    assert code == 0 and "(5, 2)" in out and "--field" in out
    assert run("check", "set.h5").code == 1
    assert run("check", "set.h5", "--field", "test", "--json").json["samples"] == 3


def test_matlabs_order_is_an_option():
    write_h5("set.h5", data=np.zeros((4, 6)), label=np.zeros((1, 6)))
    assert "--order matlab" in run("check", "set.h5").out
    assert run("check", "set.h5", "--order", "matlab", "--json").json["samples"] == 6


def test_preview_of_planar_arrays():
    image = picture(32, 32)
    write_h5("set.h5", data=image.transpose(2, 0, 1)[None], label=[3])
    assert run("preview", "set.h5", "--recipe", "none", "--size", 32).code == 0
    np.testing.assert_array_equal(cv2.imread("preview.png")[8:40, 8:40, ::-1], image)
