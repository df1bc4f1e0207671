"""The smallest form of each fault that a fuzzer found."""

import h5py
import numpy as np
import pytest

import safeio
from support.data import encode, picture
from support.engine import load_one


@pytest.mark.parametrize("marker", [b"\xff\xc4", b"\xff\xdb"])
def test_a_jpeg_table_of_an_impossible_length_is_damage(tmp_path, instruction_set, marker):
    file = encode(picture(16, 16))
    with pytest.raises(safeio.DecodeError, match="damaged"):
        load_one(tmp_path, file[:2] + marker + b"\0\0" + file[2:])


def test_a_pnm_cannot_hide_its_size_from_the_limit(tmp_path):
    with pytest.raises(safeio.DecodeError, match="byte 4 is not a digit"):
        load_one(tmp_path, b"P5 9#99999 255\n1 255\n" + bytes(9), limits=safeio.Limits(pixels=9))


@pytest.mark.parametrize("name", ["x" * 300 + ".png", "x/" * 3000 + "x.png", "loop.png"], ids=len)
def test_a_name_that_cannot_exist_is_a_bad_record_and_no_fault_of_the_disk(tmp_path, name):
    (tmp_path / "loop.png").symlink_to("loop.png")
    (tmp_path / "good.png").write_bytes(encode(picture(4, 4), ".png"))
    (tmp_path / "a.lst").write_text(f"0\t0\tgood.png\n1\t0\t{name}\n2\t0\tgood.png\n")
    (tmp_path / "good.txt").write_text("[ 1 ]\n")
    (tmp_path / "a.scp").write_text(f"a good.txt\nb {name}\nc good.txt\n")
    for source in safeio.FolderSource(tmp_path / "a.lst"), safeio.KaldiSource(tmp_path / "a.scp"):
        loader = safeio.Loader(source, 3, on_error="skip")
        assert next(iter(loader)).index.tolist() == [0, 2]
        assert [type(error) for error in loader.errors] == [safeio.MissingFileError]


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">i4", "f8"])
@pytest.mark.parametrize("width", [6, 16, 36, 5000])
def test_an_szip_chunk_that_ends_too_soon_gives_no_unwritten_memory(tmp_path, dtype, width):
    values = np.random.default_rng(0).integers(0, 100, (14, width)).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = file.create_dataset("x", data=values, chunks=(7, width), compression="szip")
        skipped, stored = x.id.read_direct_chunk((7, 0))
        x.id.write_direct_chunk((7, 0), stored[: len(stored) // 2], skipped)
    source = safeio.HDF5Source(tmp_path / "a.h5")
    assert (source.read(range(7))["x"] == values[:7]).all()
    with pytest.raises(safeio.FormatError, match="rows 7 to 13 is damaged"):
        source[7]
