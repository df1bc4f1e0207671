"""`safeio.image`, against cv2."""

import pickle

import cv2
import numpy as np
import pytest

import safeio
from safeio import image
from support.data import cv2_decode, encode, picture

PIXELS = picture(61, 47)
FILE = encode(PIXELS)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, lambda b: np.frombuffer(b, "u1")])
def test_imdecode(kind):
    np.testing.assert_array_equal(image.imdecode(kind(FILE)).asnumpy(), cv2_decode(FILE))
    np.testing.assert_array_equal(image.imdecode(kind(FILE), 0).asnumpy(), cv2_decode(FILE, 1))
    bgr = image.imdecode(kind(FILE), to_rgb=False).asnumpy()
    np.testing.assert_array_equal(bgr, cv2_decode(FILE)[..., ::-1])


def test_bad_files(tmp_path, capfd):
    for content in (b"", b"<html>", FILE[:-200]):
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(safeio.DecodeError, match=r"a\.jpg"):
            image.imread(tmp_path / "a.jpg")
    with pytest.raises(safeio.LimitError, match="record_bytes"):
        image.imread(tmp_path / "a.jpg", limits=safeio.Limits(record_bytes=50))
    with pytest.raises(safeio.LimitError, match="pixels"):
        image.imdecode(FILE, limits=safeio.Limits(pixels=100))
    with pytest.raises(safeio.MissingFileError):
        image.imread(tmp_path / "b.jpg")
    with pytest.raises(safeio.StorageError):
        image.imread(tmp_path)
    with pytest.raises(safeio.ConfigError, match="imread takes a path"):
        image.imdecode("a.jpg")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("shape", [(0,), (0, 0), (0, 0, 3), (5, 0, 3), (4, 4, 0)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_resizing_nothing_is_opencvs_error(shape, dtype):
    with pytest.raises(safeio.OpenCVError) as caught:
        image.imresize(np.zeros(shape, dtype), 10, 10)
    assert (caught.value.code, caught.value.func) == (-215, "resize")


@pytest.mark.parametrize(
    "source",
    [
        PIXELS,
        PIXELS[::-1, ::2],
        PIXELS[3:9, 5:40],
        PIXELS[:1, :, :1],
        PIXELS[..., 0],
        PIXELS.transpose(1, 0, 2),
        np.broadcast_to(PIXELS[:1], PIXELS.shape),
        PIXELS.astype(">u2"),
        PIXELS.astype(np.float32),
    ],
)
def test_any_memory_layout(source):
    plain = source.astype(source.dtype.newbyteorder("="), order="C")
    resized = image.imresize(source, 25, 70, interp=0).asnumpy()
    expected = cv2.resize(plain, (25, 70), interpolation=cv2.INTER_NEAREST)
    np.testing.assert_array_equal(resized, np.atleast_3d(expected))
    bordered = image.copyMakeBorder(source, 1, 2, 3, 4, type=1).asnumpy()
    expected = np.pad(np.atleast_3d(plain), [(1, 2), (3, 4), (0, 0)], "edge")
    np.testing.assert_array_equal(bordered, expected)


def test_crops():
    short = image.resize_short(PIXELS, 30, 1).asnumpy()
    np.testing.assert_array_equal(short, cv2.resize(PIXELS, (38, 30)))
    assert image.center_crop(PIXELS, (20, 10))[1] == (20, 18, 20, 10)
    for crop, (x, y, w, h) in [
        image.center_crop(PIXELS, (80, 80), 1),
        image.random_crop(PIXELS, (20, 10), 1),
        image.random_size_crop(PIXELS, (20, 10), 0.2, (0.5, 2), 1),
    ]:
        expected = cv2.resize(PIXELS[y : y + h, x : x + w], crop.shape[1::-1])
        np.testing.assert_array_equal(crop.asnumpy(), expected)


def test_normalising_integers_does_not_wrap():
    result = image.color_normalize(PIXELS, [200, 0, 1], np.array([2, 4, 8])).asnumpy()
    np.testing.assert_array_equal(result, (PIXELS - np.float32([200, 0, 1])) / [2, 4, 8])


def test_results_behave_as_numpy_arrays():
    from safeio._outputs.mxnet_arrays import Array

    array = PIXELS.view(Array)
    assert type(array.asnumpy()) is np.ndarray
    assert type(array.mean()) is np.float64
    assert type(array.max()) is np.uint8
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(array[1:] / 2)).asnumpy(), PIXELS[1:] / 2
    )


@pytest.mark.parametrize(
    ("call", "kind", "complaint"),
    [
        (lambda: image.imresize(PIXELS, 0, 5), safeio.OpenCVError, "resize"),
        (lambda: image.imresize(PIXELS, -1, 5), safeio.ConfigError, "w must"),
        (lambda: image.imresize(PIXELS, 5, 5, 7), safeio.ConfigError, "interp"),
        (lambda: image.imresize(PIXELS[None], 5, 5), safeio.ConfigError, "shape"),
        (lambda: image.imresize(PIXELS.astype("i8"), 5, 5), safeio.ConfigError, "type"),
        (lambda: image.imresize(np.ones((2, 2, 600)), 5, 5), safeio.ConfigError, "channels"),
        (lambda: image.copyMakeBorder(PIXELS[:0], 1, 1, 1, 1, 3), safeio.ConfigError, "empty"),
        (lambda: image.fixed_crop(PIXELS, 70, 0, 5, 5), safeio.SchemaError, "61x47"),
        (lambda: image.center_crop(PIXELS, 5), safeio.ConfigError, "width, height"),
        (lambda: image.color_normalize(PIXELS, [1, 2]), safeio.ConfigError, "normalise"),
    ],
)
def test_bad_arguments(call, kind, complaint):
    with pytest.raises(kind, match=complaint):
        call()
