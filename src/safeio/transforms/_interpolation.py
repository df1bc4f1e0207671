"""torchvision's interpolation modes, and the native filters that they stand for."""

from __future__ import annotations

import enum

from safeio import _core
from safeio._base.arguments import flag, one_of
from safeio.errors import ConfigError


class InterpolationMode(enum.Enum):
    """Transforms also take these values as strings, torchvision's enum, and Pillow's integers."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"

    def __repr__(self) -> str:
        return str(self)


Interpolation = enum.Enum | str | int

_PILLOW = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))
_WARPS = {
    "nearest": _core.Filter.NEAREST,
    "bilinear": _core.Filter.LINEAR,
    "bicubic": _core.Filter.CUBIC,
}
_OPENCV = {**_WARPS, "nearest-exact": _core.Filter.NEAREST_EXACT, "lanczos": _core.Filter.LANCZOS}
_TORCHVISION = {
    "nearest": _core.Filter.NEAREST,
    "nearest-exact": _core.Filter.NEAREST_EXACT,
    "bilinear": _core.Filter.ANTIALIASED_LINEAR,
    "bicubic": _core.Filter.ANTIALIASED_CUBIC,
}


def resizing(interpolation: Interpolation, antialias: bool | None) -> _core.vision.Resizing:
    mode = mode_name(interpolation)
    antialias = antialias is not None and flag("antialias", antialias)
    if antialias and mode == "lanczos":
        raise ConfigError(
            "there is no antialiased Lanczos filter",
            hint="use BICUBIC, or pass antialias=False for OpenCV's Lanczos",
        )
    filters = _TORCHVISION if antialias else _OPENCV
    return _core.vision.Resizing(filters[one_of("interpolation", mode, filters)], antialias)


def warp_filter(interpolation: Interpolation) -> _core.Filter:
    return _WARPS[one_of("interpolation", mode_name(interpolation), _WARPS)]


def mode_name(interpolation: Interpolation) -> object:
    value = interpolation.value if isinstance(interpolation, enum.Enum) else interpolation
    return _PILLOW.get(value, value) if type(value) is int else value
