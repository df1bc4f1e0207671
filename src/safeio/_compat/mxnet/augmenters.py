"""The augmenters of `mx.image` that move pixels or hold other augmenters.

They draw from Python's `random` as MXNet's do, so a seed gives the same choices.
"""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from safeio._compat.mxnet import image, ndarray
from safeio._outputs.mxnet_arrays import to_caller, to_numpy
from safeio.errors import ConfigError


class Described:
    """Remembers its settings, for `dumps`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def dumps(self) -> Any:
        """The class's name and its settings, as JSON. One that holds others gives a list."""
        return json.dumps(self._named(self._kwargs), default=lambda v: to_numpy(v).tolist())

    def _named(self, content: Any) -> list[Any]:
        return [type(self).__name__.lower(), content]


class Augmenter(Described):
    """The base of callables that take an RGB image of (H, W, C), and return one."""

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, src)")


class _Several(Augmenter):
    def __init__(self, ts: Iterable[Any]) -> None:
        super().__init__()
        self.ts = list(ts)

    def dumps(self) -> Any:
        return self._named([member.dumps() for member in self.ts])

    def __call__(self, src: Any) -> Any:
        for member in self.ts:
            src = member(src)
        return src


class SequentialAug(_Several):
    """Applies the augmenters `ts` in turn."""


class RandomOrderAug(_Several):
    """Applies the augmenters `ts` in a new random order each time."""

    def __call__(self, src: Any) -> Any:
        random.shuffle(self.ts)
        return super().__call__(src)


class _Sized(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_Sized):
    """Resizes so that the shorter side is `size`."""

    def __call__(self, src: Any) -> Any:
        return image.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """Stretches to `size`, which is (width, height)."""

    def __call__(self, src: Any) -> Any:
        width, height = self.size
        return image.imresize(src, width, height, self.interp)


class RandomCropAug(_Sized):
    """Cuts `size`, which is (width, height), at a random place."""

    def __call__(self, src: Any) -> Any:
        return image.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """Cuts `size`, which is (width, height), from the middle."""

    def __call__(self, src: Any) -> Any:
        return image.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Cuts a part as `random_size_crop` does. `min_area` is an older name of `area`."""

    def __init__(
        self,
        size: Sequence[int],
        area: float | Sequence[float],
        ratio: Sequence[float],
        interp: int = 2,
        *,
        min_area: float | None = None,
    ) -> None:
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.ratio, self.interp = size, ratio, interp
        self.area = area if min_area is None else min_area

    def __call__(self, src: Any) -> Any:
        return image.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class HorizontalFlipAug(Augmenter):
    """Flips left and right, with the probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any) -> Any:
        return ndarray.flip(src, 1) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts the pixels to the type `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: Any) -> Any:
        return to_caller(to_numpy(src).astype(self.typ))


def callables(name: str, given: Any) -> list[Callable[..., Any]]:
    """The list itself, which its owner may go on changing."""
    if not isinstance(given, list | tuple) or not all(map(callable, given)):
        raise ConfigError(f"{name} must be a list of augmenters or functions, not {given!r}")
    return given if isinstance(given, list) else list(given)
