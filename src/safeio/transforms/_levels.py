"""Transforms that give each level another, and sharpness. Alpha is left alone."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio._base.arguments import whole_number
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values
from safeio.transforms._color import require_levels

_Change = _core.vision.LevelChange


def _changing(values: Values, p: float, change: _Change, amount: float = 0) -> _core.Step:
    require_levels(values)
    return _core.vision.random_levels(checks.probability(p), change, amount)


@dataclasses.dataclass
class RandomInvert(Transform):
    """Make the image's negative, with probability `p`."""

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _changing(values, self.p, _Change.INVERT)


@dataclasses.dataclass
class RandomSolarize(Transform):
    """With probability `p`, invert the values from `threshold` up.

    `threshold` is in the image's units at that place in the list: up to 255, or to 1 for floats.
    """

    threshold: float
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        require_levels(values)
        top = 255 if values.dtype == "uint8" else 1
        (threshold,) = checks.numbers("threshold", self.threshold, (1,))
        if threshold > top:
            raise ConfigError(
                f"threshold must be at most {top}, which is white at its place in the list, "
                f"not {self.threshold!r}"
            )
        return _changing(values, self.p, _Change.SOLARIZE, threshold * 255 / top)


@dataclasses.dataclass
class RandomPosterize(Transform):
    """Keep the highest `bits` of each value's 8, with probability `p`."""

    bits: int
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _changing(values, self.p, _Change.POSTERIZE, whole_number("bits", self.bits, 0, 8))


@dataclasses.dataclass
class RandomAutocontrast(Transform):
    """Stretch each channel to the whole range, with probability `p`."""

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _changing(values, self.p, _Change.AUTOCONTRAST)


@dataclasses.dataclass
class RandomEqualize(Transform):
    """Level each channel's histogram, with probability `p`."""

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _changing(values, self.p, _Change.EQUALIZE)


@dataclasses.dataclass
class RandomAdjustSharpness(Transform):
    """With probability `p`, sharpen by a factor above 1, or blur by one from 0 to 1."""

    sharpness_factor: float
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        require_levels(values)
        (factor,) = checks.numbers("sharpness_factor", self.sharpness_factor, (1,), 0)
        return _core.vision.random_sharpness(checks.probability(self.p), factor)
