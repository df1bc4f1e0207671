"""`read_mean`, on files that the real protobuf package wrote."""

import fsspec
import numpy as np
import pytest

import safeio
from safeio.caffe import read_mean
from support.caffe import BlobProto, raw_datum, write_lmdb
from support.data import encode, picture

MEAN = np.random.default_rng(0).uniform(0, 255, (3, 4, 5)).astype(np.float32)
SIDES = {"num": 1, "channels": 3, "height": 4, "width": 5}


def blob(**fields):
    return BlobProto(**fields).SerializeToString()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "mean.binaryproto").write_bytes(content)
        return tmp_path / "mean.binaryproto"

    return save


@pytest.mark.parametrize("values", ["data", "double_data"])
@pytest.mark.parametrize(
    "sides", [SIDES, {"shape": {"dim": [1, 3, 4, 5]}}, {"shape": {"dim": [3, 4, 5]}}]
)
def test_every_way_to_store_it(saved, sides, values):
    path = saved(blob(**sides, **{values: MEAN.ravel()}, diff=[1]))
    np.testing.assert_array_equal(read_mean(path), MEAN[::-1], strict=True)
    np.testing.assert_array_equal(read_mean(path, bgr=False), MEAN, strict=True)
    assert read_mean(path).flags.c_contiguous and read_mean(path).flags.writeable


@pytest.mark.parametrize(("dims", "shape"), [([6, 10], (1, 6, 10)), ([1, 2, 6, 5], (2, 6, 5))])
def test_other_channels_are_not_swapped(saved, dims, shape):
    path = saved(blob(shape={"dim": dims}, data=MEAN.ravel()))
    np.testing.assert_array_equal(read_mean(path), MEAN.reshape(shape), strict=True)


def test_from_a_url():
    fsspec.filesystem("memory").pipe("caffe/mean", blob(**SIDES, data=MEAN.ravel()))
    np.testing.assert_array_equal(read_mean("memory://caffe/mean"), MEAN[::-1])


def test_it_centres_its_database(tmp_path, saved):
    images = np.array([picture(5, 4, seed) for seed in range(4)])
    source = safeio.LMDBSource(write_lmdb(tmp_path / "db", map(raw_datum, images)))
    mean = read_mean(saved(blob(**SIDES, data=images.mean(0).transpose(2, 0, 1)[::-1].ravel())))
    assert not (next(iter(safeio.Loader(source, 4)))["data"] - mean).sum(0).any()


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (b"", safeio.FormatError, "shape is missing"),
        (blob(**SIDES, data=[1] * 59), safeio.FormatError, "59 numbers.* is 1 x 3 x 4 x 5"),
        (blob(**SIDES, data=[1] * 60)[:-9], safeio.FormatError, "runs past the end"),
        (blob(**SIDES, data=[np.nan] * 60), safeio.FormatError, "not finite"),
        (blob(shape={"dim": [2**32] * 2}), safeio.FormatError, "has 0 numbers"),
        (blob(**SIDES | {"num": 2}, data=[1] * 120), safeio.SchemaError, "no one image"),
        (encode(picture(4, 4), ".png"), safeio.FormatError, "found a PNG"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(saved, content, kind, cause):
    with pytest.raises(kind, match=rf"(?s){cause}.*mean\.binaryproto"):
        read_mean(saved(content))


def test_no_flipped_bit_changes_the_shape(saved):
    whole, refused = blob(**SIDES | {"width": 1}, data=range(12)), 0
    for bit in range(8 * len(whole)):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            assert read_mean(saved(damaged)).shape == (3, 4, 1)
        except safeio.DataError:
            refused += 1
    assert refused > 50
