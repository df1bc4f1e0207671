"""Transforms that the output pass carries out."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from safeio._base.arguments import dtype_name, flag, one_of
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import FLOATS, Transform, Values
from safeio.transforms._checks import Numbers


def as_floats(values: Values, dtype: str | None = None, scale: bool | None = None) -> Values:
    """`values` as `dtype`, or as any float. With `scale`, whole numbers are divided by the largest
    that their type holds; by default an image's are, and a volume's are not."""
    scale = not values.volume if scale is None else scale
    if values.dtype in FLOATS:
        kept = "float32" if values.dtype == "float64" else values.dtype
        return dataclasses.replace(values, dtype=dtype or kept)
    gain = 1 / np.iinfo(values.dtype).max if scale else 1
    return dataclasses.replace(values, gain=[gain] * len(values.gain), dtype=dtype or "float32")


@dataclasses.dataclass
class ToImage(Transform):
    """Does nothing: the loader's `layout` and `output` say how images are delivered."""


@dataclasses.dataclass
class PILToTensor(Transform):
    """Does nothing, as `ToImage`."""


@dataclasses.dataclass
class ToPureTensor(Transform):
    """Does nothing, as `ToImage`."""


@dataclasses.dataclass
class ToTensor(Transform):
    """Turn pixels into float32 from 0 to 1."""

    def _values(self, before: Values) -> Values:
        return as_floats(before)


@dataclasses.dataclass
class ToDtype(Transform):
    """Convert to uint8, float32, float16 or bfloat16. With `scale`, pixels go to 0..1.

    A dict goes by role, as in {"image": "float32", "mask": "int64"}.
    """

    dtype: Any
    scale: bool = False

    def _values(self, before: Values) -> Values:
        scale, image = flag("scale", self.scale), self.dtype
        if isinstance(image, Mapping):
            for role in image:
                one_of("a key of dtype", role, ("image", "mask"))
            mask, image = image.get("mask"), image.get("image")
            if mask is not None:
                if before.volume:
                    raise ConfigError("a volume's mask keeps its type", hint="use map_batch")
                wide = dtype_name("the mask's dtype", mask, ("int32", "int64", "float32"))
                before = dataclasses.replace(before, mask_dtype=wide)
            if image is None:
                return before
        return _converted(before, image, scale)


@dataclasses.dataclass
class ConvertImageDtype(Transform):
    """As `ToDtype` with `scale=True`."""

    dtype: Any = "float32"

    def _values(self, before: Values) -> Values:
        return _converted(before, self.dtype, True)


def _converted(before: Values, given: Any, scale: bool) -> Values:
    dtype = dtype_name("dtype", given, ("uint8", "float32", "float16", "bfloat16"))
    if dtype != "uint8":
        return as_floats(before, dtype, scale)
    if before.stored != "uint8":
        raise ConfigError(f"keep_depth keeps {before.stored}", hint="leave out one of the two")
    if before.dtype != "uint8":
        raise ConfigError(
            "floats cannot be turned back into uint8", hint="leave out both conversions"
        )
    return before


@dataclasses.dataclass
class Normalize(Transform):
    """(value - mean) / std for each channel. An image's whole numbers are first scaled to 0..1."""

    mean: Numbers
    std: Numbers
    inplace: bool = False

    def _values(self, before: Values) -> Values:
        means = checks.per_channel("mean", self.mean, before)
        stds = checks.per_channel("std", self.std, before)
        if min(map(abs, checks.numbers("std", self.std, None))) < 1e-30:
            raise ConfigError(f"std must not be 0, but is {self.std!r}")
        if before.dtype not in FLOATS and not before.volume and min(means + stds, default=0) > 1:
            top = np.iinfo(before.dtype).max
            raise ConfigError(
                f"mean={self.mean!r} and std={self.std!r} suit values of 0..{top}, "
                "but it takes 0..1",
                hint=f"divide both by {top}, or put ToDtype('float32', scale=False) before it",
            )
        old = as_floats(before)
        return dataclasses.replace(
            old,
            mean=[m + mean / gain for m, gain, mean in zip(old.mean, old.gain, means, strict=True)],
            gain=[gain / std for gain, std in zip(old.gain, stds, strict=True)],
            normalized=True,
        )
