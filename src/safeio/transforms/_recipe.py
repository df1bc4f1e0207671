"""What the engine is to make of a source's fields."""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core

DEFAULT_SEEK_MEMORY = 2**30


Role = _core.Role
ROLES = {
    "image": Role.IMAGE,
    "mask": Role.MASK,
    "boxes": Role.BOXES,
    "keypoints": Role.KEYPOINTS,
    "per_box": Role.PER_BOX,
    "volume": Role.VOLUME,
    "volume_mask": Role.VOLUME_MASK,
}


@dataclasses.dataclass(frozen=True)
class Branch:
    """Steps that follow those of the branch `parent`. The first branch has none before it."""

    steps: Sequence[_core.Step] = ()
    parent: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Output:
    """One array of a batch: a field, by its number, after the steps up to the end of a branch.

    Attributes:
        dtype: For an image, uint8 takes the pixels as they are. int8, float32, float16 and bfloat16
            take (pixel - mean) * gain, with one `mean` and one `gain` for each channel, in float32.
        mean_image: In place of `mean`, with the shape and layout of an output sample.
        stored_dtype, stored_channels: What an image's steps start from. `channels` is what they end
            in. A count of 0 stands for the recipe's.
    """

    field: int = 0
    role: Role = Role.IMAGE
    branch: int = 0
    dtype: str = "uint8"
    mean: Sequence[float] = ()
    gain: Sequence[float] = ()
    mean_image: NDArray[np.float32] | None = None
    stored_dtype: str = "uint8"
    stored_channels: int = 0
    channels: int = 0
    mask_dtype: str | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mixing:
    """One of the `kinds` is drawn for each batch. The label becomes a share for each class."""

    kinds: Sequence[_core.Mix]
    alphas: Sequence[float]
    weights: Sequence[float]
    label_field: int
    classes: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """Outputs, in the order of the fields and then of the views, and the steps that lead to them.

    Attributes:
        seek_memory, cache: Budgets in bytes, for entry points into JPEGs and for decoded images.
    """

    branches: Sequence[Branch] = (Branch(),)
    outputs: Sequence[Output] = (Output(),)
    channels: int = 3
    exif: bool = True
    channels_last: bool = False
    reduced_decode: bool = False
    seek_memory: int = DEFAULT_SEEK_MEMORY
    cache: int = 0
    keep_depth: bool = False
    keep_channels: bool = False
    fill_truncated: bool = False
    mixing: Mixing | None = None
    pad_to: int = 0

    def by_field(self, columns: list[Any]) -> list[Any]:
        """Gather what the engine has for each array of a batch: a list for a field with views,
        unless it has None for them."""
        if len(self.branches) == 1:
            return columns
        views, rest = Counter(output.field for output in self.outputs), iter(columns)
        gathered = []
        for field, first in enumerate(rest):
            own = [first, *itertools.islice(rest, max(views[field] - 1, 0))]
            gathered.append(own if field in views and first is not None else first)
        return gathered

    def lengths_by_field(self, lengths: list[Any]) -> list[Any]:
        """As `by_field`. The lengths of padded images become rows of height and width."""
        gathered = self.by_field(lengths)
        pixels = {o.field for o in self.outputs if o.role in (Role.IMAGE, Role.MASK)}
        for field in pixels if self.pad_to else ():
            own = gathered[field]
            many = isinstance(own, list)
            gathered[field] = [view.reshape(-1, 2) for view in own] if many else own.reshape(-1, 2)
        return gathered

    def native(self) -> _core.Recipe:
        return _core.Recipe(
            branches=[_core.Branch(list(branch.steps), branch.parent) for branch in self.branches],
            outputs=[self._native_output(output) for output in self.outputs],
            channels=self.channels,
            exif=self.exif,
            reduced_decode=self.reduced_decode,
            seek_bytes=self.seek_memory,
            cache_bytes=self.cache,
            pad_to=self.pad_to,
            keep_depth=self.keep_depth,
            keep_channels=self.keep_channels,
            fill_truncated=self.fill_truncated,
            mixing=_core.Mixing(**vars(self.mixing)) if self.mixing else None,
        )

    def _native_output(self, output: Output) -> _core.Output:
        return _core.Output(
            field=output.field,
            role=output.role,
            branch=output.branch,
            dtype=output.mask_dtype or output.dtype,
            converts_mask=output.mask_dtype is not None,
            channels_last=self.channels_last,
            mean=output.mean,
            gain=output.gain,
            stored_dtype=output.stored_dtype,
            stored_channels=output.stored_channels,
            channels=output.channels,
            mean_image=np.empty(0, np.float32) if output.mean_image is None else output.mean_image,
        )
