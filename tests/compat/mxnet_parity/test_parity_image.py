"""`safeio.image` beside `mx.image`."""

import random

import numpy as np
import pytest
from parity import mx

import safeio
from support.data import encode, picture

IMAGE = picture(83, 59)


def outcomes(name, first, *arguments, **keywords):
    for library in (mx, safeio):
        random.seed(5)
        given = mx.nd.array(first, dtype=first.dtype) if isinstance(first, np.ndarray) else first
        result = getattr(library.image, name)(given, *arguments, **keywords)
        array, box = result if isinstance(result, tuple) else (result, None)
        assert type(array) is mx.nd.NDArray
        yield array.asnumpy(), array.dtype, box


@pytest.mark.parametrize("extension", [".jpg", ".png"])
@pytest.mark.parametrize("options", [{}, {"flag": 0}, {"to_rgb": False}], ids=str)
def test_decoding(tmp_path, extension, options):
    file = encode(IMAGE, extension)
    path = tmp_path / f"a{extension}"
    path.write_bytes(file)
    np.testing.assert_equal(*outcomes("imdecode", file, **options))
    np.testing.assert_equal(*outcomes("imdecode", np.frombuffer(file, np.uint8), **options))
    np.testing.assert_equal(*outcomes("imread", str(path), **options))


@pytest.mark.parametrize(
    ("name", "arguments", "exact"),
    [
        ("imresize", (40, 100), True),
        ("imresize", (40, 100, 0), True),
        *(("resize_short", (size, m), False) for size in (30, 70) for m in (2, 3, 4, 9, 10)),
        ("copyMakeBorder", (1, 2, 3, 4), True),
        *(("copyMakeBorder", (1, 2, 3, 4, kind), True) for kind in range(1, 5)),
        ("fixed_crop", (3, 5, 20, 30), True),
        ("fixed_crop", (3, 5, 20, 30, (11, 40), 1), True),
        ("center_crop", ((30, 20),), True),
        ("center_crop", ((100, 120),), False),
        ("random_crop", ((30, 20),), True),
        ("random_crop", ((200, 20), 1), True),
        ("random_size_crop", ((30, 20), 0.1, (0.75, 1.33), 1), True),
        ("random_size_crop", ((30, 20), (3, 4), (0.75, 1.33)), True),
    ],
    ids=str,
)
def test_geometry(name, arguments, exact):
    (theirs, *their_rest), (ours, *our_rest) = outcomes(name, IMAGE, *arguments)
    assert (ours.shape, our_rest) == (theirs.shape, their_rest)
    assert np.abs(ours.astype(int) - theirs).mean() <= (0 if exact else 0.5)


@pytest.mark.parametrize("constant", [{"value": 9}, {"values": (1, 2, 3, 4)}], ids=str)
def test_border_constants(constant):
    image = picture(9, 8, channels=4)
    np.testing.assert_equal(*outcomes("copyMakeBorder", image, 1, 0, 2, 2, **constant))


def test_floats():
    floats = IMAGE.astype(np.float32)
    mean, std = mx.nd.array([120, 110.5, 100]), mx.nd.array([58, 57.1, 3])
    np.testing.assert_equal(*outcomes("color_normalize", floats, mean, std))
    theirs, ours = outcomes("imresize", floats, 50, 70)
    np.testing.assert_allclose(ours[0], theirs[0], atol=0.01)
    changed = mx.nd.array(floats)
    assert safeio.image.color_normalize(changed, 1) is changed
    np.testing.assert_array_equal(changed.asnumpy(), floats - 1)
