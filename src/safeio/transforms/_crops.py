"""The fixed crops that validation averages over."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio._base.arguments import flag
from safeio.transforms import _checks as checks
from safeio.transforms._base import Fork, Transform, Values
from safeio.transforms._checks import Integers
from safeio.transforms._geometry import CenterCrop, RandomHorizontalFlip, RandomVerticalFlip


@dataclasses.dataclass
class _Corner(Transform):
    _any_pixels = True

    sides: list[int]
    right: bool
    bottom: bool

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.corner_crop(_core.Size(self.sides[-1], self.sides[0]), self.right, self.bottom)


def _five(size: Integers) -> list[list[Transform]]:
    sides = checks.integers("size", size, (1, 2))
    corners = [_Corner(sides, right, bottom) for bottom in (False, True) for right in (False, True)]
    return [[crop] for crop in (*corners, CenterCrop(sides))]


@dataclasses.dataclass
class FiveCrop(Fork):
    """A list of five batches: top left, top right, bottom left, bottom right and centre."""

    size: Integers

    def _each(self) -> list[list[Transform]]:
        return _five(self.size)


@dataclasses.dataclass
class TenCrop(Fork):
    """`FiveCrop`'s batches, and then those five of the flipped image."""

    size: Integers
    vertical_flip: bool = False

    def _each(self) -> list[list[Transform]]:
        vertical = flag("vertical_flip", self.vertical_flip)
        flip = RandomVerticalFlip(1) if vertical else RandomHorizontalFlip(1)
        five = _five(self.size)
        return five + [[flip, *crop] for crop in five]
