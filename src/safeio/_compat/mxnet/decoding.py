"""Decodes an image that is held in memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError

_notices = Notices()


def decode(
    buf: Any, channels: int, *, exif: bool, bgr: bool, limits: Limits | None
) -> NDArray[np.uint8]:
    """(H, W, C) pixels. With `channels` of 0, they have as many as the file."""
    if not isinstance(buf, bytes):
        array = to_numpy(buf)
        if array.dtype.itemsize != 1 or array.ndim == 0:
            raise ConfigError(
                f"buf must be the bytes of an image file, not {type(buf).__name__}",
                hint="imread takes a path" if isinstance(buf, str) else None,
            )
        buf = np.ascontiguousarray(array)
    pixels, notices = _core.decode(buf, channels, exif, bgr, native_limits(limits))
    if notices:
        _notices.give(notices)
    return pixels
