"""Each of HDF5's structures is read as h5py reads it, at sizes that bring out all its levels."""

import ctypes

import h5py
import hdf5plugin
import numpy as np
import pytest
from h5py import h5d, h5f, h5p, h5s, h5t

from safeio import HDF5Source
from support import hdf5_layouts
from support.data import run_python
from support.hdf5 import assert_holds, assert_same, numbers, sequences, write

pytestmark = pytest.mark.filterwarnings("ignore:.*has no data behind")


def assert_as_h5py(path, name="x"):
    with h5py.File(path) as file:
        expected = file[name][...]
    assert_same(HDF5Source(path, name).read(np.arange(len(expected)))[name], expected)
    if expected.ndim > 1:
        across = HDF5Source(path, name, sample_axis=-1)
        assert_same(across.read(np.arange(len(across)))[name], np.moveaxis(expected, -1, 0))


@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110"), "latest"], ids=str)
@pytest.mark.parametrize("most", [(90, 70), (None, 70), (80, None), (None, None)], ids=str)
@pytest.mark.parametrize("options", [{}, {"fletcher32": True}], ids=["plain", "filtered"])
def test_deep_indexes_with_gaps(tmp_path, libver, most, options):
    data = numbers((80, 60), "i2")
    with h5py.File(tmp_path / "a.h5", "w", libver=libver) as file:
        x = file.create_dataset(
            "x", data.shape, "i2", chunks=(1, 1), maxshape=most, fillvalue=-3, **options
        )
        x[:20], x[60:] = data[:20], data[60:]
    assert_as_h5py(tmp_path / "a.h5")


def test_the_pages_of_an_extensible_array(tmp_path):
    places = np.unique(np.random.default_rng(0).integers(0, 3_000_000, 200))
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        x = file.create_dataset("x", (3_000_000,), "i4", chunks=(1,), maxshape=(None,))
        for place in places:
            x[place] = place
    source = HDF5Source(tmp_path / "a.h5")
    assert source.read(places)["x"].tolist() == places.tolist()
    assert not source.read(np.setdiff1d(places[:-1] + 1500, places))["x"].any()


@pytest.mark.parametrize(
    "options", [{"libver": "earliest"}, {"libver": "latest"}, {"track_order": True}], ids=str
)
def test_many_links_and_attributes(tmp_path, options):
    names = [f"{i}".ljust(400, "-") for i in range(1500)] + ["long" * 3000]
    with h5py.File(tmp_path / "a.h5", "w", **options) as file:
        x = file.create_dataset("x", data=np.arange(4, dtype="i2"))
        x.attrs.update({f"note{i}": "text" for i in range(100)}, missing_value=np.arange(2, 3000))
        for name in names:
            file[name] = x
    source = HDF5Source(tmp_path / "a.h5", names[::100])
    for values in source.read(range(4)):
        assert_same(values, np.float32([0, 1, np.nan, np.nan]))


@pytest.mark.parametrize("widths", [(4, 4), (2, 4), (8, 4), (4, 8)], ids=str)
@pytest.mark.parametrize("oldest", [h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST])
def test_narrow_addresses(tmp_path, widths, oldest):
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    creation.set_sizes(*widths)
    access.set_libver_bounds(oldest, h5f.LIBVER_LATEST)
    with h5py.File(h5f.create(bytes(tmp_path / "a.h5"), fcpl=creation, fapl=access)) as file:
        file.create_dataset("g/x", data=numbers((9, 4)), chunks=(2, 3), compression="gzip")
        file["words"] = ["a", "bc"]
    assert_as_h5py(tmp_path / "a.h5", "g/x")
    assert HDF5Source(tmp_path / "a.h5", "words")[1]["words"] == "bc"


@pytest.mark.parametrize("dtype", ["u1", ">i2", "i4", "i8", "f4", ">f8"])
@pytest.mark.parametrize(
    "options",
    [{"scaleoffset": 0}, {"scaleoffset": 3, "fillvalue": 7}, {"compression": "szip"}],
    ids=str,
)
def test_filters_that_pack_bits(tmp_path, dtype, options):
    data = numbers((50, 16), dtype)
    data[:20], data[40:] = numbers((20, 16), dtype, most=9), 5
    assert_as_h5py(write(tmp_path / "a.h5", x=(data, {"chunks": (10, 16), **options})))


def test_nbit_inside_records(tmp_path):
    kind = h5t.create(h5t.COMPOUND, 15)
    kind.insert(b"a", 0, h5t.array_create(hdf5_layouts.some_bits(), (2,)))
    kind.insert(b"s", 8, h5t.py_create("S3"))
    kind.insert(b"b", 11, hdf5_layouts.some_bits())
    table = np.array(
        [((i, -i), b"ab", 3 - i) for i in range(9)], [("a", "i4", 2), ("s", "S3"), ("b", "i4")]
    )
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk((4,))
    creation.set_filter(h5py.h5z.FILTER_NBIT)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5py.Dataset(h5d.create(file.id, b"x", kind, h5s.create_simple((9,)), creation))[...] = (
            table
        )
    assert_holds(HDF5Source(tmp_path / "a.h5", ["x/a", "x/b"]), table["a"], table["b"])


@pytest.mark.parametrize("seed", range(40))
def test_random_virtual_datasets(tmp_path, seed):
    random = np.random.default_rng(seed)

    def scattered(shape, count):
        steps = random.integers(1, 3, len(shape))
        starts = [
            random.integers(s - (c - 1) * t) for s, c, t in zip(shape, count, steps, strict=True)
        ]
        return tuple(
            slice(s, s + (c - 1) * t + 1, t) for s, c, t in zip(starts, count, steps, strict=True)
        )

    layout = h5py.VirtualLayout((12, 9, 9), "f8")
    for i in range(3):
        data = numbers((9, 9, 9), ["f8", ">i2", "f4"][i], seed + i)
        options = {"chunks": (2, 4, 9), "compression": "gzip"} if random.random() < 0.5 else {}
        source = h5py.VirtualSource(write(tmp_path / f"{i}.h5", x=(data, options)), "x", data.shape)
        count = random.integers(1, 5, 3)
        rows, *others = scattered((4, 9, 9), [2, *count[1:]])
        rows = slice(rows.start + 4 * i, rows.stop + 4 * i, rows.step)
        layout[rows, others[0], others[1]] = source[
            scattered(data.shape, random.permutation([2, *count[1:]]))
        ]
    with h5py.File(tmp_path / "a.h5", "w", libver=["earliest", "latest"][seed % 2]) as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    assert_as_h5py(tmp_path / "a.h5")


@pytest.mark.parametrize("series", [False, True], ids=["endless sources", "a series of files"])
def test_virtual_datasets_without_end(tmp_path, series):
    endless = (h5s.UNLIMITED, 2)
    creation = h5p.create(h5p.DATASET_CREATE)
    for i in range(3):
        data = numbers((4 if series else 4 + i, 2), "i4", i)
        write(tmp_path / f"{i}.h5", x=(data, {"maxshape": (None, 2)}))
    for i in range(1 if series else 3):
        to, origin = h5s.create_simple((1, 2), endless), h5s.create_simple((4, 2), endless)
        to.select_hyperslab(
            (i, 0), (h5s.UNLIMITED, 1), (4 if series else 3, 1), (4 if series else 1, 2)
        )
        if not series:
            origin.select_hyperslab((0, 0), (1, 1), (1, 1), endless)
        creation.set_virtual(to, b"%b.h5" if series else b"%d.h5" % i, b"x", origin)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5d.create(file.id, b"x", h5t.STD_I32LE, h5s.create_simple((3, 2), endless), creation)
    assert len(HDF5Source(tmp_path / "a.h5")) == (12 if series else 18)
    assert_as_h5py(tmp_path / "a.h5")


def test_sequences_through_a_virtual_dataset(tmp_path):
    rows = sequences([bytes([i]) * i for i in range(6)])
    layout = h5py.VirtualLayout((6,), rows.dtype)
    for i in range(2):
        layout[i::2] = h5py.VirtualSource(write(tmp_path / f"{i}.h5", x=rows[i::2]), "x", (3,))
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        file.create_virtual_dataset("x", layout)
    assert [x.tobytes() for (x,) in HDF5Source(tmp_path / "a.h5")] == [r.tobytes() for r in rows]


def test_a_file_with_an_image_of_the_cache(tmp_path):
    data, words = numbers((300, 40), "i2"), [f"word {i}" for i in range(300)]

    def fill(file):
        file.create_dataset("g/x", data=data, chunks=(1, 7), maxshape=(None, 40))
        file["words"] = words

    path = hdf5_layouts.write_with_cache_image(tmp_path / "a.h5", fill)
    assert_holds(HDF5Source(path, "g/x"), data)
    assert HDF5Source(path, "words").read(range(300))["words"] == words


@pytest.mark.parametrize("count", [10, 2500])
def test_a_group_whose_links_are_compressed(tmp_path, count):
    names = [f"{i}".ljust(400, "-") for i in range(count)] + ["long" * 3000]
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        hdf5_layouts.compressed_group(file, False, names)
    assert b"-" * 300 not in (tmp_path / "a.h5").read_bytes()
    source = HDF5Source(tmp_path / "a.h5", [f"g/{name}" for name in names[:: count // 10]])
    assert_holds(source, *[hdf5_layouts.DATA] * 11)


@pytest.mark.parametrize(
    ("stored", "virtual"),
    [
        ("i4", "f2"),
        ("f4", ">f2"),
        ("f2", "f8"),
        ("f8", "u1"),
        ("?", "i2"),
        ("c8", "c16"),
        (">c16", "c8"),
        ([("a", "i2", 2), ("b", "S2"), ("c", "f4")], [("c", "f8"), ("a", "i8", 2)]),
    ],
    ids=str,
)
def test_a_virtual_dataset_of_another_type(tmp_path, stored, virtual):
    data = np.arange(300).reshape(100, 3).astype(stored)
    layout = h5py.VirtualLayout(data.shape, virtual)
    layout[:] = h5py.VirtualSource(write(tmp_path / "part.h5", x=data), "x", data.shape)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    with h5py.File(tmp_path / "a.h5") as file:
        expected = file["x"][...]
    members = {f"x/{name}": expected[name] for name in expected.dtype.names or ()}
    members = members or {"x": expected}
    assert_holds(HDF5Source(tmp_path / "a.h5", list(members)), *members.values())


CODECS = [
    *(
        hdf5plugin.Blosc(name, shuffle=shuffle)
        for name in ("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd")
        for shuffle in range(3)
    ),
    hdf5plugin.LZ4(),
    hdf5plugin.LZ4(nbytes=1000),
    hdf5plugin.Zstd(),
    hdf5plugin.Zstd(19),
]


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: str(codec.filter_options))
def test_blosc_lz4_and_zstd_with_other_filters(tmp_path, codec):
    data = numbers((9, 1001), "i4")
    data[:3], data[5, :600] = numbers((3, 1001), "i4", most=7), 0
    options = {"chunks": (2, 999), **codec}
    others = options | {"shuffle": True, "fletcher32": True}
    assert_holds(
        HDF5Source(write(tmp_path / "a.h5", x=(data, options), y=(data, others))), data, data
    )


def test_blosc_lz4_and_zstd_need_no_plugin(tmp_path):
    data = numbers((9, 500), "i4", most=7)
    codecs = {name: (data, getattr(hdf5plugin, name)()) for name in ("Blosc", "LZ4", "Zstd")}
    result = run_python(
        """
        import sys
        sys.modules["hdf5plugin"] = None
        import safeio
        print({int(x.sum()) for x in safeio.HDF5Source(sys.argv[1]).read(range(9))})
        """,
        write(tmp_path / "a.h5", **codecs),
    )
    assert (result.stdout, result.stderr) == (f"{{{data.sum()}}}\n", "")


@pytest.mark.parametrize("name", ["H5T_VAX_F32_g", "H5T_VAX_F64_g"])
def test_the_floats_of_a_vax(tmp_path, name):
    kind = ctypes.c_int64.in_dll(ctypes.CDLL(h5p.__file__), name).value
    data = numbers((9,), "f4" if "32" in name else "f8")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        vax = h5t.typewrap(kind).copy()
        x = h5d.create(file.id, b"x", vax, h5s.create_simple(data.shape))
        # As IEEE's, but with a bias that is 2 more, and with the highest pair of bytes first.
        x.write(h5s.ALL, h5s.ALL, (4 * data).byteswap().view("u2").byteswap().view(data.dtype), vax)
    assert_holds(HDF5Source(tmp_path / "a.h5"), data)
