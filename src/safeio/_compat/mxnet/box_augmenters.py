"""The augmenters of `mx.image` for detection.

A label has a row for each object: its class, then x1, y1, x2, y2 as fractions, then any extras.
They draw from Python's `random` as MXNet's do, so a seed gives the same choices.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._compat.mxnet import image, ndarray
from safeio._compat.mxnet.augmenters import Augmenter, Described
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError

Span = float | Sequence[float]
_Pair = tuple[Any, Any]


class DetAugmenter(Described):
    """The base of callables that take an image and its label, and return both."""

    def __call__(self, src: Any, label: Any) -> _Pair:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, src, label)")


class DetBorrowAug(DetAugmenter):
    """Applies an `Augmenter` that leaves boxes where they are, as fractions of the image."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not callable(augmenter):
            raise ConfigError(f"augmenter must be an Augmenter, not {augmenter!r}")
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return self._named(self.augmenter.dumps())

    def __call__(self, src: Any, label: Any) -> _Pair:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of `aug_list` at random or, with the probability `skip_prob`, none."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__()
        self.aug_list = list(aug_list) if isinstance(aug_list, list | tuple) else [aug_list]
        for member in self.aug_list:
            if isinstance(member, Augmenter) or not callable(member):
                hint = "DetBorrowAug makes one of an Augmenter"
                raise ConfigError(f"aug_list must hold DetAugmenters, not {member!r}", hint=hint)
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        return self._named([member.dumps() for member in self.aug_list])

    def __call__(self, src: Any, label: Any) -> _Pair:
        if random.random() >= self.skip_prob:
            random.shuffle(self.aug_list)
            src, label = self.aug_list[0](src, label)
        return src, label


class DetHorizontalFlipAug(DetAugmenter):
    """Flips the image and its boxes left and right, with the probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any, label: Any) -> _Pair:
        if random.random() >= self.p:
            return src, label
        objects = _objects(label)
        objects[:, [1, 3]] = 1 - objects[:, [3, 1]]
        return ndarray.flip(src, 1), objects


class _Reframing(DetAugmenter):
    """Tries frames of random aspect and area."""

    def __init__(self, **settings: Any) -> None:
        for name in ("aspect_ratio_range", "area_range"):
            settings[name] = _span(name, settings[name])
        super().__init__(**settings)
        self.aspect_ratio_range: tuple[float, float] = settings["aspect_ratio_range"]
        self.area_range: tuple[float, float] = settings["area_range"]
        self.max_attempts: int = settings["max_attempts"]

    def _draw_aspect(self, width: int, height: int) -> tuple[float, int, int]:
        """Also the heights at which a frame of that aspect has the least and the most area."""
        aspect = random.uniform(*self.aspect_ratio_range)
        low, high = (round(math.sqrt(share * height * width / aspect)) for share in self.area_range)
        return aspect, low, high


class DetRandomCropAug(_Reframing):
    """Cuts a random part that keeps an object, or nothing if `max_attempts` find none.

    Args:
        min_object_covered: The share of each object that the part must hold, if it touches it.
        aspect_ratio_range, area_range: The part's width over height, and its share of the image.
        min_eject_coverage: An object with no more than this share left is removed.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Span = (0.75, 1.33),
        area_range: Span = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )
        self.min_object_covered, self.min_eject_coverage = min_object_covered, min_eject_coverage

    def __call__(self, src: Any, label: Any) -> _Pair:
        objects, (height, width) = _objects(label), src.shape[:2]
        areas = _areas(objects[:, 1:5])
        visible = areas * width * height > 2
        for _ in range(self.max_attempts):
            if (size := self._draw_size(width, height)) is None:
                continue
            w, h = size
            y, x = random.randint(0, height - h), random.randint(0, width - w)
            start, sides = np.tile([[x / width, y / height], [w / width, h / height]], 2)
            inside = objects[:, 1:5].clip(start, start + sides)
            shares = _areas(inside) / np.where(areas > 0, areas, 1)
            touched = shares[visible & (shares > 0)]
            kept = shares > max(self.min_eject_coverage, 0)
            if (
                w * h > 1
                and touched.size
                and touched.min() > self.min_object_covered
                and kept.any()
            ):
                objects[:, 1:5] = ((inside - start) / sides).clip(0, 1)
                return image.fixed_crop(src, x, y, w, h), objects[kept]
        return src, label

    def _draw_size(self, width: int, height: int) -> tuple[int, int] | None:
        aspect, low, high = self._draw_aspect(width, height)
        if round(high * aspect) > width:
            high = int((width + 0.4999999) / aspect)
        h = _draw_height(low, min(high, height))
        least, most = (share * height * width for share in self.area_range)
        # Rounding the sides may have taken the area just out of its range.
        h += h * round(h * aspect) < least
        h -= h * round(h * aspect) > most
        w = round(h * aspect)
        return (w, h) if least <= w * h <= most and w <= width and h <= height else None


class DetRandomPadAug(_Reframing):
    """Puts the image at a random place on a larger one, unless `max_attempts` find none.

    Args:
        aspect_ratio_range, area_range: The result's aspect, and its area over the image's.
        pad_val: The colour around the image.
    """

    def __init__(
        self,
        aspect_ratio_range: Span = (0.75, 1.33),
        area_range: Span = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: float | Sequence[float] = (128, 128, 128),
    ) -> None:
        super().__init__(
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            max_attempts=max_attempts,
            pad_val=pad_val,
        )
        if self.area_range[1] <= 1:
            raise ConfigError(f"to pad, area_range must end above 1, but it is {area_range!r}")
        self.pad_val = pad_val

    def __call__(self, src: Any, label: Any) -> _Pair:
        objects, (height, width) = _objects(label), src.shape[:2]
        for _ in range(self.max_attempts):
            aspect, low, high = self._draw_aspect(width, height)
            if round(low * aspect) < width:
                low = int((width + 0.499999) / aspect)
            h = _draw_height(max(low, height), high)
            w = round(h * aspect)
            if min(h - height, w - width) >= 2:
                y, x = random.randint(0, h - height), random.randint(0, w - width)
                before, start, after = np.tile([[width, height], [x, y], [w, h]], 2)
                objects[:, 1:5] = (objects[:, 1:5] * before + start) / after
                colour = np.resize(self.pad_val, 4).tolist()
                sides = y, h - height - y, x, w - width - x
                return image.copyMakeBorder(src, *sides, values=colour), objects
        return src, label


def _draw_height(low: int, high: int) -> int:
    return random.randint(low, high) if low < high else high


def _areas(boxes: NDArray[Any]) -> Any:
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1)


def _objects(label: Any) -> NDArray[Any]:
    """A copy, in floats."""
    objects = to_numpy(label)
    if objects.ndim != 2 or objects.shape[1] < 5:
        raise ConfigError(f"label must have the shape (objects, 5 or more), not {objects.shape}")
    return objects.astype(np.result_type(objects, np.float32))


def _span(name: str, given: Any) -> tuple[float, float]:
    ends = (given, given) if np.ndim(given) == 0 else tuple(given)
    may_be_zero = name == "area_range"
    if len(ends) != 2 or not 0 <= ends[0] <= ends[1] < math.inf or not ends[may_be_zero]:
        raise ConfigError(f"{name} must be two positive numbers in order, not {given!r}")
    return ends[0], ends[1]
