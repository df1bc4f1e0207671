"""Turns transforms into a recipe."""

from __future__ import annotations

from safeio._recipe import Recipe
from safeio.transforms._base import Transforms
from safeio.transforms._values import Normalize


def compile_transforms(transforms: Transforms, *, channels: int, dtype: str | None) -> Recipe:
    steps, mean, gain = [], [0.0] * channels, [1 / 255] * channels
    for transform in transforms:
        if isinstance(transform, Normalize):
            mean = [255 * value for value in transform.mean]
            gain = [1 / (255 * value) for value in transform.std]
            dtype = dtype or "float32"
        else:
            steps.append(transform._step())
    return Recipe(steps=steps, channels=channels, dtype=dtype or "uint8", mean=mean, gain=gain)
