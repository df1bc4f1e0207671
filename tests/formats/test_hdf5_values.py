"""HDF5Source gives the values that h5py reads, however they are stored."""

import itertools
import zlib

import h5py
import numpy as np
import pytest

import safeio
from safeio import HDF5Source
from safeio import transforms as T
from support.data import cv2_decode, encode, picture, run_python
from support.hdf5 import assert_holds, assert_same, numbers, sequences, write

pytestmark = pytest.mark.filterwarnings("ignore:.*has no data behind")

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]
FILTERS = [
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True},
    {"compression": "gzip", "shuffle": True, "fletcher32": True},
    {"compression": "lzf"},
    {"compression": "lzf", "shuffle": True, "fletcher32": True},
    {"fletcher32": True},
    {"shuffle": True},
]


def random_dataset(file, name, shape, random):
    def pick(choices):
        return choices[random.integers(len(choices))]

    dtype = np.dtype(pick(TYPES)).newbyteorder(pick("<>"))
    data = numbers(shape, dtype, random.integers(2**32), most=pick([None, 3]))
    options = {}
    if random.random() < 0.75:
        whole = random.random() < 0.4
        chunks = [s if whole and i else int(random.integers(1, s + 1)) for i, s in enumerate(shape)]
        options = {"chunks": tuple(chunks), **pick(FILTERS)}
        if random.random() < 0.4:
            options["maxshape"] = tuple(pick([side, side + 5, None]) for side in shape)
    if random.random() < 0.2 and dtype.kind in "iuf":
        dataset = file.create_dataset(name, shape, dtype, fillvalue=7, **options)
        written = tuple(slice(random.integers(side + 1)) for side in shape)
        dataset[written] = data[written]
    else:
        file.create_dataset(name, data=data, **options)


@pytest.mark.filterwarnings("ignore:each chunk of")
@pytest.mark.parametrize("seed", range(300))
def test_random_files_agree_with_h5py(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, order = int(random.integers(1, 60)), ["c", "matlab"][random.integers(2)]
    path, axes, expected = tmp_path / "a.h5", {}, []
    libver = [None, ("v110", "v110")][random.integers(2)]
    with h5py.File(path, "w", libver=libver, userblock_size=[0, 0, 1024][seed % 3]) as file:
        for name in "ab":
            shape = random.integers(1, 8, random.integers(4)).tolist()
            axes[name] = int(random.integers(len(shape) + 1)) * (random.random() < 0.5)
            shape.insert(axes[name], rows)
            random_dataset(file, name, tuple(shape[:: -1 if order == "matlab" else 1]), random)
            stored = file[name][...]
            expected.append(np.moveaxis(stored.T if order == "matlab" else stored, axes[name], 0))
    memory = [0, 3000, 20000, 2**20][random.integers(4)]
    assert_holds(HDF5Source(path, None, order, axes, chunk_memory=memory), *expected, seed=seed)


@pytest.mark.parametrize("options", FILTERS, ids=str)
@pytest.mark.parametrize("chunks", [(1, 33), (2, 20), (700, 33)])
def test_many_chunks_and_large_ones(tmp_path, options, chunks):
    data = numbers((701, 33), ">i4", most=70000)
    data[300:] = 0xFFFF  # Makes the checksum's sums wrap.
    assert_holds(
        HDF5Source(write(tmp_path / "a.h5", x=(data, {"chunks": chunks, **options}))), data
    )


def low_level(path, data, configure, file_type=None):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    configure(creation)
    with h5py.File(path, "w") as file:
        kind = file_type or h5py.h5t.py_create(data.dtype)
        space = h5py.h5s.create_simple(data.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, creation))[...] = data
        return path


def test_compact(tmp_path):
    data = numbers((20, 3, 4))
    path = low_level(tmp_path / "a.h5", data, lambda p: p.set_layout(h5py.h5d.COMPACT))
    assert_holds(HDF5Source(path), data)
    assert_holds(HDF5Source(path, order="matlab"), data.T)


@pytest.mark.parametrize("steps", [*itertools.permutations("dsf"), "dd", "sds"], ids="".join)
def test_filters_in_any_order(tmp_path, steps):
    def configure(creation):
        creation.set_chunk((4, 5))
        for step in steps:
            name = {"d": "set_deflate", "s": "set_shuffle", "f": "set_fletcher32"}[step]
            getattr(creation, name)()

    data = numbers((19, 5), "i8", most=9)
    assert_holds(HDF5Source(low_level(tmp_path / "a.h5", data, configure)), data)


def test_chunks_that_skipped_a_filter(tmp_path):
    data = numbers((6, 50), "u2")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = file.create_dataset(
            "x", (6, 50), "u2", chunks=(2, 50), shuffle=True, compression="gzip"
        )
        x[:2] = data[:2]
        x.id.write_direct_chunk((2, 0), data[2:4].tobytes(), filter_mask=3)
        x.id.write_direct_chunk((4, 0), zlib.compress(data[4:].tobytes()), filter_mask=1)
    assert_holds(HDF5Source(tmp_path / "a.h5"), data)


@pytest.mark.parametrize("options", [{"scaleoffset": 0}, {"scaleoffset": 0, "compression": "lzf"}])
def test_filters_that_change_the_size_twice(tmp_path, options):
    data = numbers((40, 300), "i4", most=2)
    path = write(tmp_path / "a.h5", x=(data, {"chunks": (7, 200), **options}))
    assert_holds(HDF5Source(path), data)


@pytest.mark.parametrize("name", ["Blosc", "Blosc2", "Zstd", "LZ4", "Bitshuffle", "BZip2"])
def test_filters_of_hdf5plugin(tmp_path, name):
    plugin = getattr(pytest.importorskip("hdf5plugin"), name)
    data = numbers((40, 64), "u2", most=5)
    path = write(tmp_path / "a.h5", x=(data, {"chunks": (8, 64), **plugin()}))
    assert_holds(HDF5Source(path), data)


@pytest.mark.parametrize(
    "imports", ["safeio", "safeio, h5py, hdf5plugin", "h5py, hdf5plugin, safeio"]
)
def test_beside_h5py_in_either_import_order(tmp_path, imports):
    plugin = pytest.importorskip("hdf5plugin").Bitshuffle()
    data = np.arange(4000).reshape(500, 8)
    path = write(tmp_path / "a.h5", x=(data, {"chunks": (1, 8), **plugin}), y=(data, FILTERS[4]))
    result = run_python(
        f"""
        import sys, {imports}
        other = h5py.File(sys.argv[1]) if "h5py" in sys.modules else None
        for batch in safeio.Loader(safeio.HDF5Source(sys.argv[1]), 50, shuffle=True, threads=2):
            assert (batch["x"][:, 0] == 8 * batch.index).all() and (batch["x"] == batch["y"]).all()
            assert other is None or (other["x"][batch.index[0]] == batch["x"][0]).all()
        """,
        path,
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_unusual_numbers(tmp_path):
    twelve_bits = h5py.h5t.STD_I16BE.copy()
    twelve_bits.set_precision(12)
    twelve_bits.set_offset(2)
    brain = h5py.h5t.IEEE_F32LE.copy()
    brain.set_fields(15, 7, 8, 0, 7)
    brain.set_size(2)
    for stored, dtype in (twelve_bits, "i2"), (brain, "f4"):
        data = np.arange(-30, 30, dtype=dtype).reshape(20, 3)
        assert_holds(HDF5Source(low_level(tmp_path / "a.h5", data, id, stored)), data)

    wide, colours = numbers((9, 2), np.longdouble), numbers((9,), "i2", most=3)
    cells = numbers((9, 2, 3, 4), ">f4")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["a"] = wide
        file.create_dataset(
            "b", data=colours, dtype=h5py.enum_dtype({"r": 0, "g": 1, "b": 2}, "i2")
        )
        file.create_dataset("c", (9, 2), (">f4", (3, 4)), chunks=(2, 1))[...] = cells
    assert_holds(HDF5Source(tmp_path / "b.h5"), wide, colours, cells)


def test_empty_and_unwritten(tmp_path):
    assert_holds(HDF5Source(write(tmp_path / "a.h5", x=np.ones((0, 3)))), np.ones((0, 3)))
    assert_holds(HDF5Source(write(tmp_path / "b.h5", x=np.ones((5, 0)))), np.ones((5, 0)))
    with h5py.File(tmp_path / "c.h5", "w", userblock_size=512) as file:
        file.create_dataset("x", (9, 2), "f4", fillvalue=2.5)
    assert_holds(HDF5Source(tmp_path / "c.h5"), np.full((9, 2), 2.5, "f4"))


@pytest.mark.parametrize("chunks", [None, (2, 16, 1000)])
def test_rows_across_a_large_file(tmp_path, chunks):
    data = numbers((3, 150, 1300), "f4")
    path = write(tmp_path / "a.h5", x=(data, {"chunks": chunks}))
    assert_holds(HDF5Source(path, sample_axis=2), data.transpose(2, 0, 1))
    assert_holds(HDF5Source(path, sample_axis=1), data.transpose(1, 0, 2))
    assert_holds(HDF5Source(path, order="matlab", chunk_memory=2**21 + 2**19), data.T)


@pytest.mark.parametrize("memory", [0, 2**29], ids=["read each time", "kept"])
def test_short_contiguous_rows(tmp_path, memory):
    data = numbers((5000, 30), ">i4")
    source = HDF5Source(write(tmp_path / "a.h5", x=data), chunk_memory=memory)
    assert_holds(source, data)
    assert source._rows.blocks_read() == [3 if memory else 0]


def test_more_than_2_to_the_32_elements(tmp_path):
    rows, last = 5_000_000, numbers((3, 1000), "u1")
    with h5py.File(tmp_path / "a.h5", "w") as file:  # The file is sparse.
        file.create_dataset("flat", (rows, 1000), "u1", fill_time="never")[-3:] = last
        file.create_dataset("long", (2**33,), "u1", chunks=(4096,), compression="gzip")[-1] = 9
    assert_same(HDF5Source(tmp_path / "a.h5", "flat").read([-1, -3])["flat"], last[[2, 0]])
    long = HDF5Source(tmp_path / "a.h5", "long")
    assert len(long) == 2**33 and long.read([2**33 - 1, 2**32])["long"].tolist() == [9, 0]


def test_links(tmp_path):
    data = numbers((12, 5))
    write(tmp_path / "other.h5", filler=numbers((99,)), x=data, z=(data, FILTERS[1]))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["group/own"] = data * 2
        file["group/loop"] = file["group"]
        file["soft"] = h5py.SoftLink("/group/own")
        file["x"], file["z"] = (h5py.ExternalLink("other.h5", name) for name in "xz")
    source = HDF5Source(tmp_path / "a.h5")
    assert source.fields == ("group/own", "soft", "x", "z")
    assert_holds(source, data * 2, data * 2, data, data)


def test_external_storage_is_found_from_any_folder(tmp_path, monkeypatch):
    data = numbers((12, 5))
    monkeypatch.chdir(tmp_path)
    write("a.h5", x=(data, {"external": [("one.bin", 8, 100), ("two.bin", 0, 140)]}))
    before = HDF5Source("a.h5")
    monkeypatch.chdir("/")
    assert_holds(before, data)
    assert_holds(HDF5Source(tmp_path / "a.h5"), data)


@pytest.mark.parametrize("options", [{}, {"chunks": (3, 4), "compression": "lzf"}])
def test_virtual(tmp_path, options):
    layout = h5py.VirtualLayout((45, 4), "i4")
    for i in range(40, -1, -10):
        path = write(tmp_path / f"{i}%.h5", x=(numbers((10, 4), "i4", i, most=2), options))
        if i < 40:  # The last rows have no source, which is no fault.
            layout[i : i + 10] = h5py.VirtualSource(path.name.replace("%", "%%"), "x", (10, 4))
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    parts = [numbers((10, 4), "i4", i, most=2) for i in range(0, 40, 10)]
    assert_holds(HDF5Source(tmp_path / "all.h5"), np.vstack([*parts, np.full((5, 4), -1, "i4")]))


@pytest.mark.parametrize("options", [{}, {"chunks": (64,), "compression": "lzf"}])
def test_rows_of_varying_length(tmp_path, options):
    rows = [numbers((i % 5 * 400,), "f4", i) for i in range(70)]
    source = HDF5Source(write(tmp_path / "a.h5", x=(sequences(rows, "f4"), options)))
    assert_same(source[3]["x"], rows[3])
    for batch in [*safeio.Loader(source, 4, shuffle=True), source.read([4, 0, 2, 4])]:
        for index, row, length in zip(batch.index, batch["x"], batch.lengths["x"], strict=True):
            assert_same(row[:length], rows[index])
            assert not row[length:].any()


@pytest.mark.parametrize("extension", [".jpg", ".png", ".bmp"])
def test_encoded_images_are_decoded_like_records(tmp_path, extension):
    files = [encode(picture(40, 30, i), extension) for i in range(6)]
    files[0] = b"not an image"
    source = HDF5Source(write(tmp_path / "a.h5", data=sequences(files), label=np.arange(6)))
    assert_same(source[2]["data"], cv2_decode(files[2]))
    assert source.read([2])["data"].tobytes() == files[2]
    loader = safeio.Loader(source, 6, transforms=[T.CenterCrop(10)], layout="NHWC", on_error="skip")
    ((images, labels),) = loader
    assert_same(images, np.stack([cv2_decode(files[i])[10:20, 15:25] for i in labels]))
    (error,) = loader.errors
    assert isinstance(error, safeio.DecodeError) and (error.record, error.dataset) == (0, "data")


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_arrays_of_pixels_go_through_transforms(tmp_path, axes):
    images = np.stack([picture(20, 16, i) for i in range(5)])
    source = HDF5Source(write(tmp_path / "a.h5", x=(images.transpose(axes), FILTERS[1])))
    ((got,),) = safeio.Loader(source, 5, transforms=[T.CenterCrop(8)])
    assert_same(got, images[:, 4:12, 6:14].transpose(0, 3, 1, 2))


@pytest.mark.parametrize(("memory", "kept"), [(1_250_000, True), (1_150_000, False)])
def test_short_rows_are_kept_if_all_of_them_fit(tmp_path, memory, kept):
    data = numbers((3000, 100))
    paths = [write(tmp_path / f"{i}.h5", x=part) for i, part in enumerate(np.split(data, [1, 900]))]
    source = HDF5Source(paths, chunk_memory=memory)
    assert_holds(source, data)
    assert source._rows.blocks_read() == [6 if kept else 0]
