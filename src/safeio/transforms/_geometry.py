"""Transforms that move pixels."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio.transforms._base import Transform

Size = int | tuple[int, int]


def _size(size: Size) -> _core.Size:
    height, width = (size, size) if isinstance(size, int) else size
    return _core.Size(width, height)


def _filter(antialias: bool) -> _core.Filter:
    return _core.Filter.ANTIALIASED_LINEAR if antialias else _core.Filter.LINEAR


@dataclasses.dataclass
class Resize(Transform):
    size: Size
    antialias: bool = True

    def _step(self) -> _core.Step:
        if isinstance(self.size, int):
            return _core.vision.resize_shorter(self.size, None, _filter(self.antialias))
        return _core.vision.resize_to(_size(self.size), _filter(self.antialias))


@dataclasses.dataclass
class CenterCrop(Transform):
    size: Size

    def _step(self) -> _core.Step:
        return _core.vision.center_crop(_size(self.size))


@dataclasses.dataclass
class RandomCrop(Transform):
    size: Size
    padding: int = 0

    def _step(self) -> _core.Step:
        side = self.padding
        padding = _core.Padding(side, side, side, side, _core.PadMode.CONSTANT, [0] * 4)
        return _core.vision.random_crop(_size(self.size), padding, False)


@dataclasses.dataclass
class RandomResizedCrop(Transform):
    size: Size
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    antialias: bool = True

    def _step(self) -> _core.Step:
        size, kind = _size(self.size), _filter(self.antialias)
        return _core.vision.random_resized_crop(size, self.scale, self.ratio, kind)


@dataclasses.dataclass
class RandomHorizontalFlip(Transform):
    p: float = 0.5

    def _step(self) -> _core.Step:
        return _core.vision.random_mirror(self.p)
