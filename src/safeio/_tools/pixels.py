"""Resizes and encodes (H, W, C) arrays in OpenCV's channel order. Other threads run meanwhile."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._outputs.mxnet_arrays import to_image

Pixels = NDArray[np.uint8]
Encoding = Literal[".jpg", ".png"]

NEAREST, LINEAR, AREA = 0, 1, 3
_QUALITY_OPTION = {".jpg": 1, ".png": 16}


def resize(image: Pixels, width: int, height: int, interpolation: int) -> Pixels:
    resized = np.empty((height, width, image.shape[2]), np.uint8)
    _core.mxnet.resize(to_image("image", image), resized, interpolation)
    return resized


def encode(image: Pixels, encoding: Encoding, quality: int) -> bytes:
    """`quality` is from 0 to 100 for a JPEG, and is the compression, from 0 to 9, for a PNG."""
    options = [_QUALITY_OPTION[encoding], quality]
    return _core.mxnet.encode(to_image("image", image), encoding, options)
