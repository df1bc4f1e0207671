"""Short ways to write an image file with other libraries, and to decode it with safeio."""

import io

import numpy as np
import tifffile
from PIL import Image, ImageOps

from safeio import _core
from safeio._base.limits import native_limits


def save(image, kind, **options):
    out = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(out, kind, **options)
    return out.getvalue()


def tiff(values, **options):
    """A TIFF of (H, W, bands)."""
    if values.shape[2] == 1:
        values = values[..., 0]
        options.pop("planarconfig", None)
    elif options.setdefault("planarconfig", "contig") == "separate":
        values = np.moveaxis(values, 2, 0)
    out = io.BytesIO()
    tifffile.imwrite(out, values, **{"photometric": "minisblack", "metadata": None, **options})
    return out.getvalue()


def retagged(file, tags):
    """A TIFF with other values in some tags of its first page."""
    out = io.BytesIO(file)
    with tifffile.TiffFile(out) as opened:
        for code, value in tags.items():
            opened.pages[0].tags[code].overwrite(value)
    return out.getvalue()


def noise(shape, dtype=np.uint8, bits=None, seed=0):
    """Values from all of a type's range, or of that many bits."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(0, 1000, shape).astype(dtype)
    top = np.iinfo(dtype).max if bits is None else 2**bits - 1
    return random.integers(np.iinfo(dtype).min, top, shape, dtype, endpoint=True)


def pillow_decode(file, mode="RGB"):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert(mode))


def decode(file, channels=3, limits=None):
    return _core.decode(file, channels, True, False, native_limits(limits))[0]


def decode_deep(file, limits=None):
    return _core.decode_deep(file, True, native_limits(limits))[0]


def warnings_of(file, deep=False):
    """The messages that a source would warn with."""
    limits = native_limits(None)
    result = (
        _core.decode_deep(file, True, limits)
        if deep
        else _core.decode(file, 3, True, False, limits)
    )
    return " ".join(message for _, message in result[1])


def assert_same(ours, expected, within=0):
    expected = np.atleast_3d(expected)
    assert ours.shape == expected.shape
    if within:
        assert np.abs(ours.astype(float) - expected).max() <= within
    else:
        np.testing.assert_array_equal(ours, expected)
