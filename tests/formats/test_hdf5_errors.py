"""Bad HDF5 files and arguments get errors that give the cause, and nothing is printed."""

import os
import pickle
import struct

import h5py
import numpy as np
import pytest

import safeio
from safeio import (
    ConfigError,
    FormatError,
    HDF5Error,
    HDF5Source,
    LimitError,
    Limits,
    MissingFileError,
    SchemaError,
    StorageError,
)
from support.hdf5 import assert_same, numbers, overwrite, sequences, write


@pytest.fixture(autouse=True)
def silent(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def failure(kind, *arguments, **options):
    with pytest.raises(kind) as caught:
        HDF5Source(*arguments, **options)
    return caught.value


def test_a_missing_dataset_lists_the_others_nearest_first(tmp_path):
    path = write(tmp_path / "a.h5", data=np.ones((4, 2)), labels=np.ones(4), **{"g/x": np.ones(4)})
    error = failure(SchemaError, path, ["data", "label"])
    assert error.cause.endswith(
        "no dataset 'label'; it has 'labels' (4,), 'data' (4, 2), 'g/x' (4,)"
    )
    assert (error.path, error.dataset, error.hint) == (str(path), "label", "did you mean 'labels'?")
    assert "is a group" in failure(SchemaError, path, "g").hint
    for name in "no/such/thing", "data/inside", "/", ".":
        assert "it has" in failure(SchemaError, path, name).cause


def test_datasets_that_disagree(tmp_path):
    path = write(tmp_path / "a.h5", data=np.ones((10, 3)), label=np.ones(9))
    error = failure(SchemaError, path)
    assert "'data' (10, 3) has 10, but 'label' (9,) has 9" in error.cause
    assert "MATLAB" not in str(error)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ({"x": np.ones((5, 4))}, ["'x' (2, 3) in", "0.h5", "'x' (5, 4) in"]),
        ({"x": np.ones((5, 3, 1))}, ["'x' (5, 3, 1) in"]),
        ({"x": np.ones((5, 3), "u1")}, ["float64 in", "uint8 in"]),
        ({"y": np.ones((5, 3))}, ["no dataset 'x'"]),
    ],
)
def test_the_last_file_of_a_list_is_checked_on_opening(tmp_path, last, words):
    files = [write(tmp_path / f"{i}.h5", x=np.ones((2, 3))) for i in range(3)]
    error = failure(SchemaError, [*files, write(tmp_path / "last.h5", **last)])
    assert error.path.endswith("last.h5") and all(word in error.cause for word in words)


def test_counts_that_agree_only_in_total_are_refused(tmp_path):
    one = write(tmp_path / "1.h5", x=np.ones(3), y=np.ones(4))
    assert (
        "has 3"
        in failure(SchemaError, [one, write(tmp_path / "2.h5", x=[1.0] * 4, y=[1.0] * 3)]).cause
    )


def test_what_is_not_rows_of_numbers(tmp_path):
    others = {
        "names": [b"a", b"b"],
        "one": 3,
        "table": np.zeros(2, "i4,f4"),
        "no": h5py.Empty("f4"),
    }
    path = write(tmp_path / "a.h5", x=np.ones(2), **others)
    assert HDF5Source(path).fields == ("x",)
    for name, words in ("one", "single value"), ("table", "compound"), ("no", "no data"):
        assert words in failure(SchemaError, path, name).cause
    path = write(tmp_path / "b.h5", **others)
    assert HDF5Source(path).fields == ("names", "table/f0", "table/f1")
    path = write(tmp_path / "c.h5", no=others["no"])
    assert "which holds no data" in failure(SchemaError, path).cause


@pytest.mark.parametrize("user_block", [0, 512])
def test_cut_short_anywhere(tmp_path, user_block):
    path = write(tmp_path / "a.h5", {"userblock_size": user_block}, x=np.ones((100, 10)))
    size = path.stat().st_size
    os.truncate(path, size - 1)
    assert f"has {size - 1:,} of its {size:,} bytes" in failure(FormatError, path).cause
    for length in 3000, 200, 50, 9:
        os.truncate(path, user_block + length)
        assert "cut short" in failure(safeio.DataError, path).cause


@pytest.mark.parametrize(
    ("start", "found", "remedy"),
    [
        (b"MATLAB 5.0 MAT-file, Platform", "older than version 7.3", "-v7.3"),
        (b"PK\x03\x04\x14\x00", ".npz", "numpy.load"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer", "git lfs pull"),
        (b"\x1f\x8b\x08", "gzip", "decompress"),
        (b"<!DOCTYPE html>", "HTML", "download"),
        (b"", "empty", "download"),
    ],
)
@pytest.mark.parametrize("name", ["a.h5", "a"])
def test_not_hdf5(tmp_path, name, start, found, remedy):
    (tmp_path / name).write_bytes(start)
    error = failure(FormatError, tmp_path / name)
    assert "not an HDF5 file" in error.cause and found in error.cause and remedy in str(error)


@pytest.mark.skipif("HDF5_USE_FILE_LOCKING" in os.environ, reason="locking is overridden")
def test_locked_by_a_writer(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    path = write(tmp_path / "a.h5", x=np.ones(3))
    with path.open("rb") as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)  # As HDF5 does for a writer.
        error = failure(HDF5Error, path)
    assert "open for writing" in error.cause and "close it" in error.hint
    assert "lock" in error.stack[-1].description
    assert all(frame.major and frame.minor and frame.line for frame in error.stack)
    assert pickle.loads(pickle.dumps(error)).stack == error.stack
    assert len(HDF5Source(path)) == 3


def test_left_open_by_a_writer_that_died(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", libver=("v110", "v110")) as file:
        file["x"] = np.ones(3)
        file.flush()
        (tmp_path / "b.h5").write_bytes((tmp_path / "a.h5").read_bytes())
    assert "h5clear" in failure(HDF5Error, tmp_path / "b.h5").hint


def test_a_format_newer_than_the_library(tmp_path):
    path = write(tmp_path / "a.h5", x=np.ones(3))
    with h5py.File(path) as file:
        address = struct.pack("<Q", file["x"].id.get_offset())
    overwrite(
        path, path.read_bytes().index(b"\x03\x01" + address), b"\x63"
    )  # The layout's version.
    assert "libver" in failure(HDF5Error, path).hint


def test_a_filter_that_is_not_installed(tmp_path):
    options = {"chunks": (2,), "compression": 511, "allow_unknown_filter": True}
    error = failure(HDF5Error, write(tmp_path / "a.h5", x=(np.ones(4), options)))
    assert "number 511" in error.cause and "hdf5plugin" in error.hint and error.dataset == "x"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"compression": "gzip"}, "gzip"),
        ({"compression": "lzf"}, "LZF"),
        ({"fletcher32": True}, "checksum"),
        ({"compression": "gzip", "scaleoffset": 0}, "gzip"),
    ],
)
@pytest.mark.parametrize("rows", [40, 4000])
def test_one_damaged_chunk_costs_only_its_rows(tmp_path, options, words, rows):
    data = numbers((rows, 60), "i4", most=4)
    path = write(tmp_path / "a.h5", a=np.arange(rows), x=(data, {"chunks": (8, 30), **options}))
    with h5py.File(path) as file:
        chunk = file["x"].id.get_chunk_info_by_coord((16, 30))
    overwrite(path, chunk.byte_offset + 2, b"\xfe" * 20)
    source = HDF5Source(path)
    for indices in [17], [3, 17, 30]:
        with pytest.raises(
            safeio.DataError, match=f"^the chunk of rows 16 to 23.*{words}"
        ) as caught:
            source.read(indices)
        assert (caught.value.dataset, caught.value.record, caught.value.path) == (
            "x",
            17,
            str(path),
        )
        assert "all 8 count toward max_errors" in caught.value.hint

    loader = safeio.Loader(source, 10, shuffle=True, on_error="skip", threads=3)
    seen = []
    for batch in loader:
        assert_same(batch["x"], data[batch["a"]])
        seen += batch.index[: len(batch.index) - batch.pad].tolist()
    assert sorted(seen) == [*range(16), *range(24, rows)]
    assert sorted(error.record for error in loader.errors) == list(range(16, 24))
    with pytest.raises(LimitError, match="rows 16 to 23"):
        list(safeio.Loader(source, 10, on_error="skip", max_errors=7))


def test_a_chunk_too_small_for_its_claim_is_refused_before_it_is_inflated(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"chunks": (2**12, 1024), "compression": "gzip", "compression_opts": 9}
        x = file.create_dataset("x", (2**13, 1024), "u1", **options)
        x[: 2**12] = 0  # As small as an honest chunk gets.
        x.id.write_direct_chunk((2**12, 0), b"little")
    source = HDF5Source(tmp_path / "a.h5")
    assert not source[0]["x"].any()
    with pytest.raises(FormatError, match="6 bytes cannot inflate to 4,194,304"):
        source[-1]


def test_a_damaged_index_is_never_fill_values(tmp_path):
    data = numbers((200, 4), "i4") | 1
    path = write(tmp_path / "a.h5", x=(data, {"chunks": (1, 4), "compression": "gzip"}))
    overwrite(path, path.read_bytes().rindex(b"TREE\x01\x00"), b"FREE")
    loader = safeio.Loader(HDF5Source(path), 200, on_error="skip")
    (batch,) = loader
    assert_same(batch["x"], data[batch.index])
    assert 0 < len(loader.errors) == 200 - len(batch.index) < 100
    assert all(isinstance(error, HDF5Error) and error.stack for error in loader.errors)


def virtual(path, source, name="x", rows=6):
    layout = h5py.VirtualLayout((rows, 2), "f8")
    layout[:] = h5py.VirtualSource(source, name, (rows, 2))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("x", layout)
    return path


def test_data_out_of_reach_is_never_fill_values(tmp_path):
    part = write(tmp_path / "part_1.h5", x=np.ones((6, 2)))
    error = failure(MissingFileError, virtual(tmp_path / "a.h5", "part1.h5"))
    assert error.suggestions[0] == str(part)
    assert (
        "virtual dataset 'x'" in failure(SchemaError, virtual(tmp_path / "a.h5", part, "y")).cause
    )
    assert "shape" in failure(SchemaError, virtual(tmp_path / "a.h5", part, rows=7)).cause
    assert "nesting" in failure(LimitError, virtual(tmp_path / "a.h5", ".")).hint

    source = HDF5Source(virtual(tmp_path / "b.h5", virtual(tmp_path / "a.h5", part)))
    part.unlink()
    assert source[0]["x"].tolist() == [1, 1]  # It is still open.
    assert failure(MissingFileError, tmp_path / "b.h5").path == str(part)


def test_external_storage_out_of_reach(tmp_path):
    raw = tmp_path / "raw.bin"
    path = write(tmp_path / "a.h5", x=(np.ones(10), {"external": [(str(raw), 0, 80)]}))
    source = HDF5Source(path)
    os.truncate(raw, 40)
    with pytest.raises(StorageError):
        source[9]
    assert "40 of 80 bytes" in failure(FormatError, path).cause
    raw.unlink()
    assert failure(MissingFileError, path).path == str(raw)


def test_links_that_lead_nowhere(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["far"], file["near"] = h5py.ExternalLink("gone.h5", "x"), h5py.SoftLink("/gone")
        file["loop"] = h5py.SoftLink("/loop")
    assert "'x' in gone.h5" in failure(HDF5Error, tmp_path / "a.h5").cause
    assert "'/gone'" in failure(HDF5Error, tmp_path / "a.h5", "near").cause
    assert "nesting" in failure(LimitError, tmp_path / "a.h5", "loop").hint


def test_limits(tmp_path):
    path = write(tmp_path / "a.h5", **{"a/b/c/x": (np.ones((8, 100)), {"chunks": (4, 100)})})
    for option, value in ("record_bytes", 800), ("chunk_bytes", 3200), ("nesting", 3):
        assert len(HDF5Source(path, limits=Limits(**{option: value}))) == 8
        assert option in failure(LimitError, path, limits=Limits(**{option: value - 1})).hint
    ragged = write(tmp_path / "b.h5", x=sequences([b"a" * 10, b"b" * 11]))
    source = HDF5Source(ragged, limits=Limits(record_bytes=10))
    assert len(source[0]["x"]) == 10
    with pytest.raises(LimitError, match="11 bytes"):
        source[1]


@pytest.mark.parametrize("change", ["shrink", "rewrite", "replace", "remove"])
@pytest.mark.parametrize(
    "options", [{}, {"chunks": (1, 9)}, {"chunks": (2, 9), "fletcher32": True}]
)
def test_a_file_that_changes_gives_the_old_data_or_an_error(tmp_path, options, change):
    data = numbers((900, 9))
    path = write(tmp_path / "a.h5", x=(data, options))
    other = write(tmp_path / "b.h5", x=(data + 1, options))
    source = HDF5Source(path, chunk_memory=2**16)
    {
        "shrink": lambda: os.truncate(path, 5000),
        "rewrite": lambda: path.write_bytes(other.read_bytes() + b"more"),
        "replace": lambda: other.replace(path),
        "remove": path.unlink,
    }[change]()
    try:
        (batch,) = safeio.Loader(source, 900, on_error="skip")
    except StorageError as error:
        assert error.path == str(path)
    else:
        assert_same(batch["x"], data)


@pytest.mark.parametrize(
    "options",
    [
        {"fields": []},
        {"fields": ["x", "x"]},
        {"fields": {"x"}},
        {"fields": 3},
        {"fields": {"x": None}},
        {"order": "F"},
        {"sample_axis": "0"},
        {"sample_axis": {"y": 0}},
        {"chunk_memory": -1},
    ],
    ids=str,
)
def test_bad_arguments(tmp_path, options):
    error = failure(ConfigError, write(tmp_path / "a.h5", x=np.ones((3, 2))), **options)
    assert next(iter(options)) in error.cause


def test_bad_indices(tmp_path):
    source = HDF5Source(write(tmp_path / "a.h5", x=np.ones((3, 2))))
    for indices in [3], [0, -4], np.array([2**64 - 1], "u8"):
        with pytest.raises(IndexError):
            source.read(indices)
    for indices in 1, [0.5], [[0]], [True, False, True]:
        with pytest.raises(ConfigError):
            source.read(indices)
    assert "only 2 axes" in failure(SchemaError, tmp_path / "a.h5", sample_axis=2).cause
