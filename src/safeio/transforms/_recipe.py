"""What the engine is to do with a source's first field."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from safeio import _core

DEFAULT_SEEK_MEMORY = 2**30


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """Native steps, and the output pass that follows them.

    Attributes:
        dtype: uint8 takes the pixels as they are. int8, float32, float16 and bfloat16 take
            (pixel - mean) * gain, with one `mean` and one `gain` for each channel, in float32.
        mean_image: In place of `mean`, with the shape and layout of an output sample.
        seek_memory, cache: Budgets in bytes, for entry points into JPEGs and for decoded images.
    """

    steps: Sequence[_core.Step] = ()
    channels: int = 3
    exif: bool = True
    dtype: str = "uint8"
    channels_last: bool = False
    mean: Sequence[float] = ()
    gain: Sequence[float] = ()
    mean_image: NDArray[np.float32] | None = None
    reduced_decode: bool = False
    seek_memory: int = DEFAULT_SEEK_MEMORY
    cache: int = 0

    def native(self) -> _core.ImageRecipe:
        return _core.ImageRecipe(
            steps=list(self.steps),
            channels=self.channels,
            exif=self.exif,
            dtype=self.dtype,
            channels_last=self.channels_last,
            mean=[*self.mean, 0, 0, 0, 0][:4],
            gain=[*self.gain, 1, 1, 1, 1][:4],
            mean_image=np.empty(0, np.float32) if self.mean_image is None else self.mean_image,
            reduced_decode=self.reduced_decode,
            seek_bytes=self.seek_memory,
            cache_bytes=self.cache,
        )
