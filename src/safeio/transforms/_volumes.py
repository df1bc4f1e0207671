"""Transforms of volumes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from safeio import _core
from safeio._base.arguments import one_of
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import FLOATS, Transform, Values
from safeio.transforms._checks import Integers


def crop_sides(size: Any, values: Values) -> list[int] | None:
    """A crop's three sides, or None if it is an image's."""
    sides = checks.integers("size", size, (1, 3) if values.volume else (1, 2, 3))
    if len(sides) == 3:
        _require_volume(values)
    return (sides * 3)[:3] if values.volume or len(sides) == 3 else None


def _require_volume(values: Values) -> None:
    if values.gain and not values.volume:
        raise ConfigError(
            "this is for volumes, but the field is an image",
            hint='give the field the role "volume"',
        )


@dataclasses.dataclass
class RandomFlip(Transform):
    """Reverse one axis, with probability `p`: of (D, H, W) in a volume, or (H, W) in an image."""

    _any_pixels = _volumes = True

    axis: int
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        count = 3 if values.volume or not values.gain else 2
        axis = one_of("axis", self.axis, tuple(range(-count, count))) % count
        p = checks.probability(self.p)
        if count == 3:
            return _core.targets.random_flip_volume(axis, p)
        return _core.vision.random_mirror(p) if axis else _core.vision.random_vertical_flip(p)


@dataclasses.dataclass
class RandomForegroundCrop(Transform):
    """Keep (depth, height, width) of a volume, with probability `p` around an object.

    The centre is a random voxel of a random one of the mask's labels other than 0.
    """

    _any_pixels = _volumes = _sets_size = True

    size: Integers
    p: float = 0.4

    def _step(self, values: Values, final: Values) -> _core.Step:
        _require_volume(values)
        sides = (checks.integers("size", self.size, (1, 3)) * 3)[:3]
        return _core.targets.random_crop_volume(sides, checks.probability(self.p))


def _change(
    p: float, factor: Sequence[float], deviation: float, values: Values, final: Values
) -> _core.Step:
    _require_volume(values)
    if final.gain and final.dtype not in FLOATS[:3]:
        raise ConfigError(
            f"the volumes come as {final.dtype}, but it makes float32",
            hint='pass dtype="float32", or add a Normalize',
        )
    units = list(zip(values.mean, values.gain, strict=True))
    return _core.targets.change_volume(checks.probability(p), factor, deviation, units)


@dataclasses.dataclass
class RandomGain(Transform):
    """With probability `p`, multiply a volume's values by one number from `factor`."""

    _any_pixels = _volumes = True

    factor: Sequence[float] = (0.7, 1.3)
    p: float = 0.1

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _change(self.p, checks.interval("factor", self.factor), 0, values, final)


@dataclasses.dataclass
class RandomNoise(Transform):
    """With probability `p`, add normal noise with the deviation `std` to a volume's values."""

    _any_pixels = _volumes = True

    std: float = 0.1
    p: float = 0.1

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _change(self.p, (1, 1), checks.numbers("std", self.std, (1,), 0)[0], values, final)
