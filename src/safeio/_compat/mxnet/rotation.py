"""`mx.image`'s rotation of float images that have their channels first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._outputs.mxnet_arrays import to_caller, to_numpy
from safeio.errors import ConfigError


def imrotate(src: Any, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> Any:
    """Rotate anticlockwise about the middle, bilinearly. What that uncovers is 0.

    Args:
        src: float32 of (C, H, W) or (N, C, H, W).
        rotation_degrees: One angle or, for a batch, one for each image.
        zoom_in: Enlarge so that nothing is uncovered.
        zoom_out: Shrink so that nothing is cut off.
    """
    images, degrees = to_numpy(src), to_numpy(rotation_degrees)
    if zoom_in and zoom_out:
        raise ConfigError("zoom_in and zoom_out cannot go together")
    # Programs written for MXNet expect a TypeError of these two.
    if images.dtype != np.float32:
        raise TypeError(f"src must be float32, not {images.dtype}; convert it with astype")
    if images.ndim == 3 and degrees.ndim:
        raise TypeError("for one image, rotation_degrees must be one number")
    if images.ndim not in (3, 4):
        raise ConfigError(f"src must have the shape (C, H, W) or (N, C, H, W), not {images.shape}")
    batch = images if images.ndim == 4 else images[None]
    if degrees.shape not in ((), (len(batch),)) or not np.isfinite(degrees).all():
        raise ConfigError(
            f"rotation_degrees must be a finite angle, or one for each of the {len(batch)} images, "
            f"not {degrees.tolist()}"
        )
    rotated = np.empty(batch.shape, np.float32)
    for i, angle in enumerate(np.radians(np.broadcast_to(degrees, len(batch)), dtype=float)):
        rotated[i] = _rotated(batch[i], angle, bool(zoom_out) - bool(zoom_in))
    return to_caller(rotated.reshape(images.shape))


def random_rotate(
    src: Any, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> Any:
    """`imrotate`, with an angle for each image that `np.random` draws between `angle_limits`."""
    least, most = angle_limits
    degrees = np.random.uniform(least, most, src.shape[0] if src.ndim == 4 else None)
    return imrotate(src, degrees, zoom_in, zoom_out)


def _rotated(image: NDArray[np.float32], angle: float, zoom: int) -> Any:
    _, height, width = image.shape
    cos, sin = np.cos(angle), np.sin(angle)
    scale = (abs(cos) + abs(sin) * max(height / width, width / height)) ** zoom
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    across, down = np.arange(width) - middle_x, np.arange(height)[:, None] - middle_y
    # Places in the image with a border of zeros, at which all that lies further out ends up.
    x = (scale * (across * cos - down * sin) + middle_x + 1).clip(0, width + 1)
    y = (scale * (across * sin + down * cos) + middle_y + 1).clip(0, height + 1)
    bordered = np.pad(image, ((0, 0), (1, 2), (1, 2)))
    left, top = x.astype(np.intp), y.astype(np.intp)
    upper, lower = (
        bordered[:, row, left] * (left + 1 - x) + bordered[:, row, left + 1] * (x - left)
        for row in (top, top + 1)
    )
    return upper * (top + 1 - y) + lower * (y - top)
