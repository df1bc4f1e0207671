"""A small HDF5 file of every layout, for sweeps and for the fuzzer's seeds."""

import ctypes
import itertools
from functools import partial

import h5py
import hdf5plugin
import numpy as np

from support.hdf5 import numbers, sequences, write_sparse

ROWS = 12
DATA = numbers((ROWS, 6), "i4", most=50)
RECORD = np.dtype([("pt", ">f4"), ("at", [("xy", "f8", (2,))]), ("name", h5py.string_dtype())])
WORDS = [f"café {i}" * (i % 4) for i in range(ROWS)]


def stored(data=DATA, **options):
    def fill(file, summed):
        checksum = {"fletcher32": True} if summed else {}
        file.create_dataset("x", data=data, **options, **checksum)

    return fill


def squeezed(codec):
    return stored(np.tile(DATA // 10, 20), chunks=(6, 120), **getattr(hdf5plugin, codec)())


def configured(configure, kind=h5py.h5t.STD_I32LE):
    def fill(file, summed):
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        configure(creation)
        space = h5py.h5s.create_simple(DATA.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, creation))[...] = DATA

    return fill


def early(creation):
    creation.set_chunk((4, 3))
    creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)


def nbit(creation):
    creation.set_chunk((4, 6))
    creation.set_filter(h5py.h5z.FILTER_NBIT)


def some_bits():
    kind = h5py.h5t.STD_I32BE.copy()
    kind.set_precision(19)
    kind.set_offset(6)
    return kind


def records(file, summed):
    table = np.zeros(ROWS, RECORD)
    table["pt"], table["at"]["xy"], table["name"] = DATA[:, 0], DATA[:, 1:3], WORDS
    file["type"] = RECORD
    file.create_dataset("x", data=table, dtype=file["type"])


def groups(file, summed):
    for i in range(ROWS):
        file[f"case{i:02}/x"], file[f"case{i:02}/label"] = DATA[i], i


def links(file, summed):
    file["a/b"] = DATA
    file["x"] = h5py.SoftLink("/a/b")
    file["y"] = h5py.ExternalLink("a.h5", "a/b")


def attributes(file, summed):
    file["x"] = DATA.astype("i2")
    marks = {"scale_factor": np.float32(0.5), "add_offset": 3.0, "_FillValue": np.int16(7)}
    file["x"].attrs.update(marks, **{f"note{i}": word for i, word in enumerate(WORDS[:8])})


def virtual(file, summed):
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    for i in range(2):
        part = file.create_dataset(f"part{i}", data=DATA[i::2], chunks=(3, 6), fletcher32=summed)
        layout[i::2] = h5py.VirtualSource(".", part.name, part.shape)
    file.create_virtual_dataset("x", layout)


def external(file, summed):
    raw = file.filename + ".raw"
    file.create_dataset("x", data=DATA, external=[(raw, 8, DATA.nbytes)])


def call_library(name, properties, *arguments):
    """For what h5py does not wrap."""
    function = getattr(ctypes.CDLL(h5py.h5p.__file__), name)
    assert function(ctypes.c_int64(properties.id), *arguments) >= 0


def write_with_cache_image(path, fill):
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    call_library("H5Pset_mdc_image_config", access, (ctypes.c_int * 3)(1, 1, -1))
    with h5py.File(h5py.h5f.create(bytes(path), fapl=access)) as file:
        fill(file)
    assert b"MDCI" in path.read_bytes()
    return path


def compressed_group(file, summed, names=tuple("abcdefghi")):
    creation = h5py.h5p.create(h5py.h5p.GROUP_CREATE)
    creation.set_link_creation_order(h5py.h5p.CRT_ORDER_TRACKED)
    call_library("H5Pset_deflate", creation, 6)
    group = h5py.Group(h5py.h5g.create(file.id, b"g", gcpl=creation))
    data = group.create_dataset("x", data=DATA)
    for name in names:
        group[name] = data


RAGGED = sequences([row[: i % 5] for i, row in enumerate(DATA)], "i4")
CHUNKS = {"chunks": (4, 3)}

# With libver="latest" and Fletcher-32, a checksum covers every byte of these.
SUMMED = {
    "compact": configured(lambda creation: creation.set_layout(h5py.h5d.COMPACT)),
    "one chunk": stored(chunks=DATA.shape),
    "chunks": stored(**CHUNKS),
    "one endless axis": stored(chunks=(1, 2), maxshape=(None, 6)),
    "two endless axes": stored(chunks=(1, 1), maxshape=(None, None)),
    "gzip": stored(**CHUNKS, compression="gzip", shuffle=True),
    "lzf": stored(DATA // 40, chunks=(6, 6), compression="lzf"),
    **{codec: squeezed(codec) for codec in ("Blosc", "Zstd", "LZ4")},
    "virtual": virtual,
}
OTHERS = {
    "contiguous": stored(),
    "implicit chunks": configured(early),
    "external": external,
    "szip": stored(chunks=(6, 6), compression="szip"),
    "nbit": configured(nbit, some_bits()),
    "scaleoffset": stored(**CHUNKS, scaleoffset=0),
    "floats": stored(DATA.astype(">c8")),
    "enum": stored(DATA > 20),
    "sequences": stored(RAGGED),
    "gzip sequences": stored(RAGGED, chunks=(4,), compression="gzip"),
    "strings": stored(np.array(WORDS, h5py.string_dtype())),
    "fixed strings": stored(np.char.encode(WORDS, "utf-8")),
    "records": records,
    "groups": groups,
    "links": links,
    "attributes": attributes,
    "chunked sequences": stored(RAGGED, chunks=(4,)),
    "compressed group": compressed_group,
    "sparse": lambda file, summed: write_sparse(file, "x", DATA.T * (DATA.T > 30)),
    "bzip2": squeezed("BZip2"),
}
FIELDS = {"virtual": ["x"], "compressed group": ["g/x"]}


def plugin_layouts():
    return {name: squeezed(name) for name in ("Blosc2", "Bitshuffle")}


def write_all(folder, others=OTHERS, summed=SUMMED):
    """Yields each file's title, path and fields, and whether checksums cover all of it."""
    every = (summed | others).items()
    for (name, fill), libver in itertools.product(every, ("earliest", "latest")):
        title, checked = f"{name}, {libver}", name in summed and libver == "latest"
        (folder / title).mkdir()
        if title == "chunked sequences, latest":
            write_with_cache_image(folder / title / "a.h5", partial(fill, summed=False))
        else:
            with h5py.File(folder / title / "a.h5", "w", libver=libver) as file:
                fill(file, checked)
        yield title, folder / title / "a.h5", FIELDS.get(name), checked
