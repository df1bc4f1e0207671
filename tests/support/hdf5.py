"""Writes HDF5 test files with h5py, and reads a source back in every way there is."""

import h5py
import numpy as np

import safeio

MAT_HEADER = b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(116) + bytes(8) + b"\x00\x02IM"


def numbers(shape, dtype="f4", seed=0, most=None):
    """Random values; with `most`, so few different ones that they compress."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if most or dtype.kind == "b":
        return random.integers(0, most or 2, shape).astype(dtype)
    if dtype.kind in "iu":
        return random.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    values = random.normal(size=shape)
    return (values + 1j * random.normal(size=shape) if dtype.kind == "c" else values).astype(dtype)


def write(path, file_options=None, **datasets):
    """Each dataset is an array, or (array, options of create_dataset). Returns `path`."""
    with h5py.File(path, "w", **(file_options or {})) as file:
        for name, value in datasets.items():
            data, options = value if isinstance(value, tuple) else (value, {})
            file.create_dataset(name, data=data, **options)
    return path


def write_mat(path, **variables):
    """As MATLAB's `save -v7.3` does, given arrays in the shapes that MATLAB shows."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            dataset = file.create_dataset(name, data=value.T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(MAT_HEADER)
    return path


def write_sparse(file, name, matrix):
    """As MATLAB stores a sparse matrix: by columns, and with no values at all if it has none."""
    group = file.create_group(name)
    group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(len(matrix)))
    places = np.argwhere(matrix.T).astype("u8")
    group["jc"] = np.searchsorted(places[:, 0], np.arange(matrix.shape[1] + 1)).astype("u8")
    if len(places):
        group["ir"], group["data"] = places[:, 1], matrix.T[matrix.T != 0]


def sequences(rows, dtype=np.uint8):
    """What `write` takes for a dataset of varying length."""
    data = np.empty(len(rows), h5py.vlen_dtype(dtype))
    for i, row in enumerate(rows):
        data[i] = np.frombuffer(row, dtype) if isinstance(row, bytes) else row
    return data


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def assert_same(got, expected):
    expected = np.asarray(expected)
    assert got.dtype == expected.dtype.newbyteorder("=") and got.dtype.isnative
    assert got.shape == expected.shape
    np.testing.assert_array_equal(got, expected)


def assert_holds(source, *fields, seed=0):
    """The source gives these arrays' rows: singly, by `read`, and by loaders in either order."""
    rows = len(fields[0])
    assert len(source) == rows and len(source.fields) == len(fields)
    indices = np.random.default_rng(seed).integers(-rows, rows, 9) if rows else np.empty(0, int)
    for got, expected in zip(source.read(indices), fields, strict=True):
        assert_same(got, expected[indices])
    for index in indices[:2]:
        for got, expected in zip(source[index], fields, strict=True):
            assert_same(np.asarray(got), expected[index])
    for shuffle in False, True:
        seen = []
        for batch in safeio.Loader(
            source, max(7, rows // 9), shuffle=shuffle, seed=seed, threads=3
        ):
            seen += batch.index.tolist()
            for got, expected in zip(batch, fields, strict=True):
                assert_same(got, expected[batch.index])
        assert sorted(seen) == list(range(rows))
