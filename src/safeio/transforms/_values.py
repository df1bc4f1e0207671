"""Transforms that the output pass carries out."""

from __future__ import annotations

import dataclasses
from typing import Any

from safeio._base.arguments import dtype_name, flag
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values
from safeio.transforms._checks import Numbers


def as_floats(values: Values, dtype: str | None = None, scale: bool = True) -> Values:
    """`values` as `dtype`, or as any float. With `scale`, 8-bit pixels go to 0..1."""
    if values.dtype != "uint8":
        return dataclasses.replace(values, dtype=dtype or values.dtype)
    return Values(values.mean, [1 / 255 if scale else 1] * len(values.gain), dtype or "float32")


@dataclasses.dataclass
class ToImage(Transform):
    """Does nothing: the loader's `layout` and `output` say how images are delivered."""


@dataclasses.dataclass
class ToTensor(Transform):
    """Turn pixels into float32 from 0 to 1."""

    def _values(self, before: Values) -> Values:
        return as_floats(before)


@dataclasses.dataclass
class ToDtype(Transform):
    """Convert to uint8, float32, float16 or bfloat16. With `scale`, pixels go to 0..1."""

    dtype: Any
    scale: bool = False

    def _values(self, before: Values) -> Values:
        scale = flag("scale", self.scale)
        dtype = dtype_name("dtype", self.dtype, ("uint8", "float32", "float16", "bfloat16"))
        if dtype != "uint8":
            return as_floats(before, dtype, scale)
        if before.dtype != "uint8":
            raise ConfigError(
                "floats cannot be turned back into uint8", hint="leave out both conversions"
            )
        return before


@dataclasses.dataclass
class Normalize(Transform):
    """(value - mean) / std for each channel. 8-bit pixels are first scaled to 0..1."""

    mean: Numbers
    std: Numbers
    inplace: bool = False

    def _values(self, before: Values) -> Values:
        means = checks.per_channel("mean", self.mean, before)
        stds = checks.per_channel("std", self.std, before)
        if min(map(abs, checks.numbers("std", self.std, None))) < 1e-30:
            raise ConfigError(f"std must not be 0, but is {self.std!r}")
        if before.dtype == "uint8" and min(means + stds, default=0) > 1:
            raise ConfigError(
                f"mean={self.mean!r} and std={self.std!r} suit values of 0..255, but it takes 0..1",
                hint="divide both by 255, or put ToDtype('float32', scale=False) before it",
            )
        old = as_floats(before)
        return Values(
            [m + mean / gain for m, gain, mean in zip(old.mean, old.gain, means, strict=True)],
            [gain / std for gain, std in zip(old.gain, stds, strict=True)],
            old.dtype,
            normalized=True,
        )
