"""No damage to an HDF5 file crashes or hangs a loader, and rows that are not there are told of."""

import json
import struct
import subprocess
import sys
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest

import safeio
from safeio import HDF5Source
from support import hdf5_layouts
from support.hdf5 import assert_same, numbers, overwrite, sequences, write


def test_flipped_bits_in_every_layout():
    result = subprocess.run(
        [sys.executable, "-m", "support.hdf5_sweep", "80"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stderr == ""
    files = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(files) == 2 * len(hdf5_layouts.SUMMED | hdf5_layouts.OTHERS)
    for counts in files:
        assert "crash" not in counts and "hang" not in counts and counts["told"] > 0, counts
        assert not (counts["checksums"] and "changed" in counts), counts


@pytest.mark.parametrize("at", range(16))
def test_a_damaged_heap_object_costs_rows_and_gives_no_wrong_one(tmp_path, at):
    rows = [bytes([i + 1]) * (20 + 8 * (i % 2)) for i in range(8)]
    path = write(tmp_path / "a.h5", x=sequences(rows))
    content = path.read_bytes()
    at += content.index(rows[3]) - 16
    for bit in range(8):
        overwrite(path, at, bytes([content[at] ^ 1 << bit]))
        loader = safeio.Loader(HDF5Source(path), 1, on_error="skip", threads=1)
        got = {int(batch.index[0]): batch["x"].tobytes() for batch in loader}
        assert all(rows[i] == row for i, row in got.items())
        assert sorted([*got, *(error.record for error in loader.errors)]) == list(range(8))
        assert all("heap" in error.cause for error in loader.errors)


def test_structures_that_loop(tmp_path):
    path = write(tmp_path / "a.h5", {"libver": "earliest"}, x=(np.ones(200), {"chunks": (1,)}))
    content = path.read_bytes()
    for signature, first_child in (b"TREE\1\1", 48), (b"TREE\0\0", 32):
        node = content.index(signature)
        overwrite(path, node + 5, b"\1")
        overwrite(path, node + first_child, struct.pack("<Q", node))
        with pytest.raises(safeio.HDF5Error, match=r"wrong level|loops"):
            HDF5Source(path)[0]


def half_written(file, data, **options):
    file.create_dataset("x", data.shape, data.dtype, **options)[:20] = data[:20]


def half_mapped(file, data):
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    layout[:20] = h5py.VirtualSource(file.create_dataset("part", data=data[:20]))
    file.create_virtual_dataset("x", layout)


GAPS = {
    "gzip": lambda file, data: half_written(file, data, chunks=(5, 3), compression="gzip"),
    "plain chunks": lambda file, data: half_written(file, data, chunks=(1, 3)),
    "endless": lambda file, data: half_written(file, data, chunks=(5, 3), maxshape=(None, None)),
    "no storage": lambda file, data: file.create_dataset("x", data.shape, data.dtype),
    "virtual": half_mapped,
}


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("gap", GAPS)
def test_rows_with_nothing_behind_them_warn_once(tmp_path, gap, libver):
    with h5py.File(tmp_path / "a.h5", "w", libver=libver) as file:
        GAPS[gap](file, numbers((40, 3)))
        expected = file["x"][...]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader = safeio.Loader(HDF5Source(tmp_path / "a.h5", "x"), 8, shuffle=True, threads=2)
        for batch in [*loader, *loader]:
            assert_same(batch["x"], expected[batch.index])
    (warning,) = caught
    assert warning.category is safeio.DataWarning and "'x' in" in str(warning.message)
    with pytest.warns(safeio.DataWarning, match=r"no data behind .* at \[\d+:\d+, 0:3\]"):
        HDF5Source(tmp_path / "a.h5", "x")[-1]


def test_check_finds_rows_with_nothing_behind_them(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        half_written(file, np.array(["abc"] * 40, h5py.string_dtype()), chunks=(5,))
    (finding,) = safeio.check(tmp_path / "a.h5").warnings
    assert "no data behind" in str(finding)
