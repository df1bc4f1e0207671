"""Promises that hold for every kind of source, and inputs that no one source's tests reach."""

import multiprocessing
import os
import pickle
import re
import struct
import zlib

import h5py
import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.caffe import encoded_datum, write_lmdb
from support.data import encode, picture, write_rec
from support.engine import load_one
from support.tables import Writer

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

COUNT = 200
SHADES = [encode(np.full((2, 2, 3), i, np.uint8), ".png") for i in range(COUNT)]


def records(path):
    return safeio.RecordSource(write_rec(path, SHADES, index=False))


def image_list(path):
    for i, file in enumerate(SHADES):
        path.with_name(f"{i}.jpg").write_bytes(file)  # PNGs, whatever their names say.
    path.write_text("".join(f"{i}\t0\t{i}.jpg\n" for i in range(COUNT)))
    return safeio.FolderSource(path)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["x"] = np.arange(COUNT).repeat(50).reshape(COUNT, 50)
    return safeio.HDF5Source(path)


def ctf(path):
    path.write_text("".join(f"|x {i} {i}\n" for i in range(COUNT)))
    return safeio.CTFSource(path, {"x": 2})


def ark(path):
    Writer().ark(path, {f"u{i}": Writer().array(np.full((2, 2), i, "f4")) for i in range(COUNT)})
    return safeio.KaldiSource(path)


def database(path):
    return safeio.LMDBSource(write_lmdb(path, map(encoded_datum, SHADES), subdir=False))


def values(batches):
    """The one value of each sample's first field."""
    return [np.unique(row).item() for batch in batches for row in batch[0]]


every_source = pytest.mark.parametrize("make", [records, image_list, hdf5, ctf, ark, database])


@every_source
def test_a_path_outside_ascii_in_a_fork_and_a_pickle(tmp_path, make):
    (tmp_path / "données 数据").mkdir()
    source = make(tmp_path / "données 数据" / "größe")

    def load(source):
        assert values(safeio.Loader(source, 16, threads=2)) == list(range(COUNT))

    load(source)
    child = multiprocessing.get_context("fork").Process(target=load, args=(source,))
    child.start()
    load(pickle.loads(pickle.dumps(source)))
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize("change", ["shrunk", "replaced"])
@every_source
def test_a_change_in_mid_epoch_gives_the_old_data_or_an_error(tmp_path, make, change):
    path = tmp_path / "data"
    batches = iter(safeio.Loader(make(path), 4, threads=1, prefetch=1, on_error="skip"))
    taken = [next(batches)]
    if change == "shrunk":
        os.truncate(path, path.stat().st_size // 3)
    else:
        (tmp_path / "new").write_bytes(path.read_bytes()[::-1])
        (tmp_path / "new").replace(path)
    try:
        for batch in batches:
            taken += [batch]
    except safeio.StorageError as error:
        assert error.path == str(path)
        assert values(taken) == list(range(4 * len(taken)))
    else:
        assert values(taken) == list(range(COUNT))


@pytest.mark.parametrize(
    "open_source",
    [
        safeio.RecordSource,
        safeio.FolderSource,
        safeio.HDF5Source,
        safeio.KaldiSource,
        safeio.LMDBSource,
        lambda path: safeio.CTFSource(path, {"x": 1}),
    ],
)
@pytest.mark.parametrize(
    ("content", "found"), [(b"", "empty|no bytes|no entries"), (SHADES[0], "PNG")], ids=["", "PNG"]
)
def test_the_wrong_kind_of_file_is_named(tmp_path, open_source, content, found):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(safeio.FormatError) as caught:
        open_source(tmp_path / "data")
    assert re.search(found, caught.value.cause)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_scp_saved_on_windows(tmp_path, encoding):
    arrays = {key: Writer().array(np.full(2, i, "f4")) for i, key in enumerate("ab")}
    offsets = Writer().ark(tmp_path / "my feats.ark", arrays)
    text = "\r\n\r\n".join(f"{key}\tmy feats.ark:{at}" for key, at in offsets.items())
    (tmp_path / "a.scp").write_bytes(text.encode(encoding))
    assert values(safeio.Loader(safeio.KaldiSource(tmp_path / "a.scp"), 2)) == [0, 1]


def test_a_whole_image_of_200_megapixels_loads(tmp_path):
    image = np.zeros((12240, 16320), np.uint8)
    image[6112:6128, 8152:8168] = 200
    crop = load_one(tmp_path, encode(image), [T.CenterCrop(32)], channels=1)
    np.testing.assert_array_equal(crop[..., 0], image[6104:6136, 8144:8176])


def test_a_tiled_tiff(tmp_path):
    image = picture(48, 32, channels=1)[..., 0]
    tiles = [
        zlib.compress(image[y : y + 16, x : x + 16].tobytes()) for y in (0, 16) for x in (0, 16, 32)
    ]
    sizes = np.array([len(tile) for tile in tiles], "<u4")
    starts = (56 + sizes.cumsum() - sizes).astype("<u4")
    tags = {256: 41, 257: 27, 258: 8, 259: 8, 262: 1, 322: 16, 323: 16, 324: 8, 325: 32}
    entries = [struct.pack("<HHII", t, 4, 6 if t > 323 else 1, value) for t, value in tags.items()]
    file = b"II*\0" + struct.pack("<I", 56 + sizes.sum()) + starts.tobytes() + sizes.tobytes()
    file += b"".join(tiles) + struct.pack("<H", len(tags)) + b"".join(entries) + bytes(4)
    np.testing.assert_array_equal(load_one(tmp_path, file, channels=1)[..., 0], image[:27, :41])
