"""A crop of an HDF5 array gives what a crop of the whole row would, and reads little else."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import safeio
from safeio import HDF5Source
from safeio import transforms as T
from support.hdf5 import assert_same, overwrite, write

VOLUME = {"roles": {"x": "volume"}}


def counting(shape, dtype="f4"):
    """Each value says where it lies."""
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def assert_crops(source, data, sides, epochs=2, **options):
    """`data` is `counting`, or a multiple of it."""
    crop = T.RandomCrop(sides)
    loader = safeio.Loader(source, 3, shuffle=True, threads=2, transforms=[crop], **options)
    corners = set()
    for batch in (batch for _ in range(epochs) for batch in loader):
        for position, got in zip(batch.index, batch["x"], strict=True):
            (corner,) = np.argwhere(data[position] == got.flat[0])
            box = tuple(slice(at, at + side) for at, side in zip(corner, got.shape, strict=True))
            assert_same(got, data[position][box])
            corners.add(tuple(corner))
    assert len(corners) > 1


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.filterwarnings("ignore:each chunk")
@pytest.mark.parametrize("seed", range(60))
def test_random_layouts(tmp_path, seed):
    random = np.random.default_rng(seed)
    sides = tuple(random.integers(8, [12, 40, 1500 if seed % 4 == 0 else 40]).tolist())
    shape = [sides, (2, *sides), (*sides, 3)][seed % 3]
    data = counting((5, *shape), random.choice(["f4", ">f4", "i4", ">f8"]))
    order, axis = random.choice(["c", "c", "matlab"]), int(random.choice([0, 0, 1, -1]))
    stored = np.moveaxis(data, 0, axis)
    stored = stored.T if order == "matlab" else stored
    chunks = tuple(int(random.choice([side // 3 + 1, side])) for side in stored.shape)
    options = [{}, {"chunks": chunks}, {"chunks": chunks, "compression": "lzf"}][seed // 3 % 3]
    path = write(tmp_path / "a.h5", x=(stored, options))
    source = HDF5Source(path, "x", str(order), axis, chunk_memory=int(random.choice([0, 2**29])))
    patch = (*random.integers(1, sides[:2]).tolist(), int(random.choice([3, sides[2]])))
    assert_crops(source, data, patch, **VOLUME)


def plain(**options):
    return lambda file, data: file.create_dataset("x", data=data, **options) and "x"


def groups(file, data):
    for i, row in enumerate(data):
        file[f"case{i}/x"] = row
    return "*/x"


def member(file, data):
    records = np.zeros(data.shape, [("flag", "u1"), ("value", ">f4")])
    records["value"] = data
    file["x"] = records
    return "x/value"


def packed(file, data):
    file.create_dataset("x", data=2 * data).attrs["scale_factor"] = np.float32(0.5)
    return "x"


def virtual(file, data):
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for i, row in enumerate(data):
        layout[i] = h5py.VirtualSource(file.create_dataset(f"part{i}", data=row))
    return file.create_virtual_dataset("x", layout).name


LAYOUTS = {
    "contiguous": plain(),
    "a chunk a row": plain(chunks=(1, 48, 48, 48)),
    "lzf": plain(chunks=(1, 8, 8, 8), compression="lzf"),
    "lzf, two rows a chunk": plain(chunks=(2, 8, 8, 8), compression="lzf"),
    **{fill.__name__: fill for fill in (groups, member, packed, virtual)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_patch_reads_little_of_its_volume(tmp_path, layout):
    data = counting((6, 48, 48, 48))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        name = LAYOUTS[layout](file, data)
    source = HDF5Source(tmp_path / "a.h5", {"x": name})
    assert_crops(source, data, 8, **VOLUME)
    before = bytes_read()
    assert_crops(HDF5Source(tmp_path / "a.h5", {"x": name}), data, 8, 1, **VOLUME)
    assert bytes_read() - before < (tmp_path / "a.h5").stat().st_size / 4


def test_a_crop_reads_little_of_its_image(tmp_path):
    data = counting((6, 3, 200, 200))
    source = HDF5Source(write(tmp_path / "a.h5", x=data))
    assert_crops(source, data, 20, keep_depth=True)
    before = bytes_read()
    assert_crops(source, data, 20, 1, keep_depth=True)
    assert bytes_read() - before < data.nbytes / 8


def test_chunks_that_all_fit_are_kept_in_the_end(tmp_path):
    data = counting((4, 16, 16, 16))
    path = write(tmp_path / "a.h5", x=(data, {"chunks": (2, 4, 4, 4), "compression": "lzf"}))
    source = HDF5Source(path)
    assert_crops(source, data, 4, 40, **VOLUME)
    before = bytes_read()
    assert_crops(source, data, 4, **VOLUME)
    assert bytes_read() - before < 256  # Not one chunk.


def test_damage_and_gaps_inside_a_patch_are_told(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = file.create_dataset("x", (3, 12, 12, 12), "f4", chunks=(1, 4, 4, 4), fletcher32=True)
        x[:2] = 1
        middle = x.id.get_chunk_info_by_coord((1, 4, 4, 4)).byte_offset
    overwrite(tmp_path / "a.h5", middle, b"junk")
    source = HDF5Source(tmp_path / "a.h5")
    loader = safeio.Loader(source, 3, transforms=[T.CenterCrop(4)], on_error="skip", **VOLUME)
    with pytest.warns(safeio.DataWarning, match="no data behind"):
        (batch,) = loader
    (error,) = loader.errors
    assert batch.index.tolist() == [0, 2]
    assert (error.record, error.dataset) == (1, "x") and "Fletcher-32" in error.cause
