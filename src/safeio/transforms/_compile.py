"""Turns transforms into a recipe."""

from __future__ import annotations

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms._base import Transforms, Values, flatten
from safeio.transforms._recipe import Recipe
from safeio.transforms._values import as_floats


def compile_transforms(transforms: Transforms, *, channels: int, dtype: str | None) -> Recipe:
    """`dtype`, the loader's, is a last conversion."""
    singles = flatten(transforms)
    final = Values([0] * channels, [1] * channels)
    seen = []
    for transform in singles:
        with transform._named():
            final = transform._values(final)
        seen.append(final)
        if dtype == "uint8" != final.dtype:
            raise ConfigError(
                f"{type(transform).__name__} makes floats, but the loader has dtype='uint8'",
                hint="leave out one of the two",
            )
    if dtype not in (None, "uint8"):
        final = as_floats(final, dtype)

    steps: list[_core.Step] = []
    for transform, values in zip(singles, seen, strict=True):
        with transform._named():
            if (step := transform._step(values, final)) is None:
                continue
            if steps and steps[-1].touches_values and not step.touches_values:
                raise ConfigError(
                    "it cannot follow a RandomErasing of floats",
                    hint="move RandomErasing to the end, or before ToTensor and Normalize",
                )
            steps.append(step)
    return Recipe(
        steps=steps, channels=channels, dtype=final.dtype, mean=final.mean, gain=final.gain
    )
