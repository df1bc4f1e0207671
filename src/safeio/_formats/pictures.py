"""Pixels as uncompressed image files, which is how images of any size enter the core."""

from __future__ import annotations

import io
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core

_CHANNELS = (1, 3, 4)
_STORED = [16, 0]  # OpenCV's option for a PNG without compression.


def is_pil_image(value: Any) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def pil_file(image: Any) -> bytes:
    """It has no EXIF tags, so the pixels stay as Pillow has them. A palette keeps its indexes."""
    if image.mode not in ("L", "P", "LA", "RGB", "RGBA", "1", "F") and image.mode[0] != "I":
        image = image.convert("RGB")
    if image.mode in ("L", "RGB"):
        return _pnm(image.width, image.height, len(image.mode), image.tobytes())
    if image.mode != "P" and looks_like_pixels(array := np.asarray(image)):
        return array_file(array * np.uint8(255) if image.mode == "1" else array)
    file = io.BytesIO()
    if image.mode in ("P", "LA"):
        image.save(file, "PNG", compress_level=0)
    else:
        sys.modules["PIL.Image"].fromarray(np.asarray(image)).save(file, "TIFF")
    return file.getvalue()


def looks_like_pixels(array: NDArray[Any]) -> bool:
    """Images of 8 or 16 bits, and masks of any whole numbers that fit those."""
    if array.size == 0:
        return False
    if array.dtype in (np.uint8, np.uint16) and array.ndim == 3:
        return array.shape[2] in _CHANNELS or array.shape[0] in _CHANNELS
    if array.ndim != 2 or array.dtype.kind not in "biu":
        return False
    return array.dtype in (np.uint8, np.uint16) or bool(array.min() >= 0 and array.max() < 2**16)


def array_file(array: NDArray[Any]) -> bytes:
    """Of an array that `looks_like_pixels`. Its channels may come first or last."""
    if array.dtype not in (np.uint8, np.uint16):
        array = array.astype(np.uint8 if array.max() < 2**8 else np.uint16)
    if array.ndim == 2:
        array = array[..., None]
    elif array.shape[2] not in _CHANNELS:
        array = array.transpose(1, 2, 0)
    height, width, channels = array.shape
    if array.dtype == np.uint8 and channels != 4:
        return _pnm(width, height, channels, np.ascontiguousarray(array).data)
    as_opencv = array if channels == 1 else array[..., [2, 1, 0, 3][:channels]]
    return _core.mxnet.encode(np.ascontiguousarray(as_opencv), ".png", _STORED)


def _pnm(width: int, height: int, channels: int, pixels: Any) -> bytes:
    return b"".join([b"P%d %d %d 255\n" % (5 if channels == 1 else 6, width, height), pixels])
