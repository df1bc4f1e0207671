"""The functions of `mx.image`."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, one_of, whole_number
from safeio._base.limits import Limits, native_limits
from safeio._compat.mxnet.decoding import decode
from safeio._outputs.mxnet_arrays import to_caller, to_image, to_numpy
from safeio._storage.paths import existing_path, read_file
from safeio.errors import ConfigError, DataError, SchemaError

_Box = tuple[int, int, int, int]
_LONGEST = 2**28


def imdecode(
    buf: Any, flag: int = 1, to_rgb: bool = True, out: Any = None, *, limits: Limits | None = None
) -> Any:
    """Decode the bytes of an image file to upright uint8 pixels. Damage is a `DecodeError`.

    Args:
        flag: 1 for colour, or 0 for grey with one channel.
        to_rgb: RGB, or with False OpenCV's BGR.
        out: An array of the result's shape, which is filled and returned.
        limits: Ceilings on what the file may claim.
    """
    if flag not in (0, 1):
        one_of("flag", flag, (0, 1))
    return _result(decode(buf, 3 if flag else 1, exif=True, bgr=not to_rgb, limits=limits), out)


def imread(
    filename: Path,
    flag: int = 1,
    to_rgb: bool = True,
    out: Any = None,
    *,
    limits: Limits | None = None,
) -> Any:
    """Read an image file, and decode it as `imdecode` does."""
    content = read_image(filename, limits)
    try:
        return imdecode(content, flag, to_rgb, out, limits=limits)
    except DataError as error:
        error.path = existing_path("filename", filename)
        raise


def read_image(filename: Path, limits: Limits | None) -> bytes:
    return read_file(existing_path("filename", filename), native_limits(limits).record_bytes)


def imresize(src: Any, w: int, h: int, interp: int = 1, out: Any = None) -> Any:
    """Resize to `w` by `h`. What OpenCV refuses, such as an empty image, is an `OpenCVError`."""
    return _result(_resized(to_image("src", src), w, h, interp), out)


def resize_short(src: Any, size: int, interp: int = 2) -> Any:
    """Resize so that the shorter side is `size`."""
    image = to_image("src", src)
    height, width, _ = image.shape
    shorter, size = max(min(height, width), 1), whole_number("size", size)
    return imresize(image, size * width // shorter, size * height // shorter, interp)


def copyMakeBorder(
    src: Any,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Sequence[float] = (),
    out: Any = None,
) -> Any:
    """Add a border.

    Args:
        type: OpenCV's code: 0 constant, 1 replicate, 2 reflect, 3 wrap, 4 reflect about the edge.
        value: The constant of the first three channels.
        values: In its place, a constant for each channel.
    """
    image = to_image("src", src)
    sides = {"top": top, "bot": bot, "left": left, "right": right}
    top, bot, left, right = (whole_number(name, n, 0, _LONGEST) for name, n in sides.items())
    height, width, channels = image.shape
    bordered = np.empty((top + height + bot, left + width + right, channels), image.dtype)
    constants = [*to_numpy(values).ravel()] or [value] * 3
    kind = one_of("type", type, range(5))
    _core.mxnet.border(image, bordered, left, top, kind, [*map(float, constants), 0, 0, 0][:4])
    return _result(bordered, out)


def fixed_crop(
    src: Any, x0: int, y0: int, w: int, h: int, size: Sequence[int] | None = None, interp: int = 2
) -> Any:
    """Cut `w` by `h` at (`x0`, `y0`), and resize that to `size` if one is given."""
    image = to_image("src", src)
    x0, y0, w, h = (whole_number(*pair) for pair in (("x0", x0), ("y0", y0), ("w", w), ("h", h)))
    part = image[y0 : y0 + h, x0 : x0 + w]
    if part.size == 0:
        raise SchemaError(
            f"a crop of {w}x{h} at ({x0}, {y0}) takes nothing from an image of "
            f"{image.shape[1]}x{image.shape[0]}"
        )
    if size is None or _size(size) == (w, h):
        return to_caller(part.copy())
    return imresize(part, *_size(size), interp)


def scale_down(src_size: Sequence[int], size: Sequence[int]) -> tuple[int, int]:
    """`size`, shrunk with its aspect kept if it doesn't fit in `src_size`."""
    most_width, most_height = src_size
    width: float
    height: float
    width, height = _size(size, least=0)
    if height > most_height:
        width, height = width * most_height / height, most_height
    if width > most_width:
        width, height = most_width, height * most_width / width
    return int(width), int(height)


def center_crop(src: Any, size: Sequence[int], interp: int = 2) -> tuple[Any, _Box]:
    """Cut `size` from the middle, enlarging a smaller image. Also returns (x0, y0, w, h)."""
    image = to_image("src", src)
    height, width, _ = image.shape
    w, h = scale_down((width, height), _size(size))
    box = (width - w) // 2, (height - h) // 2, w, h
    return fixed_crop(image, *box, size, interp), box


def random_crop(src: Any, size: Sequence[int], interp: int = 2) -> tuple[Any, _Box]:
    """Cut `size` at a random place, enlarging a smaller image. Also returns (x0, y0, w, h)."""
    image = to_image("src", src)
    return _cut_anywhere(image, *scale_down(image.shape[1::-1], _size(size)), size, interp)


def random_size_crop(
    src: Any,
    size: Sequence[int],
    area: float | Sequence[float],
    ratio: Sequence[float],
    interp: int = 2,
    *,
    min_area: float | None = None,
) -> tuple[Any, _Box]:
    """Cut a random part and resize it to `size`. Also returns (x0, y0, w, h).

    Args:
        area: The least fraction of the image's area, or the least and the most.
        ratio: The least and the most of width over height.
        min_area: An older name of `area`, which it replaces.
    """
    area = area if min_area is None else min_area
    image = to_image("src", src)
    height, width, _ = image.shape
    areas = _positive_range("area", (area, 1) if np.ndim(area) == 0 else area)
    aspects = [math.log(end) for end in _positive_range("ratio", ratio)]
    for _ in range(10):
        pixels = random.uniform(*areas) * (height * width)
        aspect = math.exp(random.uniform(*aspects))
        w, h = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < w <= width and 0 < h <= height:
            return _cut_anywhere(image, w, h, size, interp)
    return center_crop(image, size, interp)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """(src - mean) / std. An array of floats is changed in place; any other gives float32."""
    given = to_numpy(src)
    values = given if given.dtype.kind == "f" else given.astype(np.float32)
    try:
        if mean is not None:
            values -= to_numpy(mean).astype(values.dtype)
        if std is not None:
            values /= to_numpy(std).astype(values.dtype)
    except ValueError as error:
        raise ConfigError(f"cannot normalise an array of {values.shape}: {error}") from None
    if values is given and hasattr(src, "wait_to_read"):  # Then `given` is a copy.
        src[:] = values
        return src
    return to_caller(values)


def _result(pixels: NDArray[Any], out: Any) -> Any:
    if out is None:
        return to_caller(pixels)
    if (found := getattr(out, "shape", None)) != pixels.shape:
        raise ConfigError(f"out must be an array of the shape {pixels.shape}, not of {found}")
    out[:] = pixels
    return out


def _resized(image: NDArray[Any], w: int, h: int, interp: int) -> NDArray[Any]:
    w, h = whole_number("w", w, 0, _LONGEST), whole_number("h", h, 0, _LONGEST)
    height, width, channels = image.shape
    if one_of("interp", interp, (0, 1, 2, 3, 4, 9, 10)) == 10:
        interp = random.randint(0, 4)
    elif interp == 9:
        interp = 2 if w > width and h > height else 3 if w < width and h < height else 1
    out = np.empty((h, w, channels or 1), image.dtype)
    _core.mxnet.resize(image if channels else image.reshape(0, 0, 1), out, int(interp))
    return out


def _cut_anywhere(
    image: NDArray[Any], w: int, h: int, size: Sequence[int], interp: int
) -> tuple[Any, _Box]:
    box = random.randint(0, image.shape[1] - w), random.randint(0, image.shape[0] - h), w, h
    return fixed_crop(image, *box, size, interp), box


def _size(size: Any, least: int = 1) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise ConfigError(f"size must be (width, height), not {size!r}")
    width, height = size
    return whole_number("size's width", width, least), whole_number("size's height", height, least)


def _positive_range(name: str, ends: Any) -> tuple[float, float]:
    if np.shape(ends) != (2,) or min(ends) < 0 or (name == "ratio" and min(ends) == 0):
        raise ConfigError(f"{name} must be a pair of positive numbers, not {ends!r}")
    return float(ends[0]), float(ends[1])
