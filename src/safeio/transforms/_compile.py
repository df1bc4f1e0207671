"""Turns transforms into a recipe."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms._base import FLOATS, Fork, Transform, Transforms, Values, flatten
from safeio.transforms._mixing import split_mixing
from safeio.transforms._recipe import Branch, Output, Recipe, Role
from safeio.transforms._steps import native_steps, refuse_after_erasing, values_along
from safeio.transforms._values import as_floats

_MOST_VIEWS = 1024


class Pixels(NamedTuple):
    """What an image's steps start from."""

    dtype: str
    channels: int
    volume: bool = False


def compile_transforms(
    transforms: Transforms,
    *,
    pixels: Mapping[int, Pixels],
    roles: Mapping[int, Role],
    fields: list[_core.Field],
    dtype: str | None,
) -> Recipe:
    """`dtype`, the loader's, is a last conversion. The mappings go by the fields' numbers."""
    singles, mixing = split_mixing(flatten(transforms))
    trees = {field: _Tree(singles, start, dtype) for field, start in pixels.items()}
    first = trees[min(trees)]
    outputs = []
    for field, role in sorted(roles.items()):
        start = pixels.get(field, pixels[min(pixels)])
        outputs += [
            Output(
                field=field,
                role=role,
                branch=branch,
                dtype=end.dtype,
                mean=end.mean,
                gain=end.gain,
                stored_dtype=start.dtype,
                stored_channels=start.channels,
                channels=len(end.gain),
                mask_dtype=end.mask_dtype if role == Role.MASK else None,
            )
            for branch, end in trees.get(field, first).ends.items()
        ]
    return Recipe(
        branches=first.branches,
        outputs=outputs,
        mixing=mixing.settled(outputs, fields) if mixing else None,
    )


class _Tree:
    """The branches of a recipe, and the values that each one without followers ends in."""

    def __init__(self, singles: list[Transform], start: Pixels, dtype: str | None) -> None:
        self._dtype = dtype
        self.branches: list[Branch] = []
        self.ends: dict[int, Values] = {}
        if dtype == "uint8" != start.dtype:
            raise ConfigError(
                f"{'the volumes hold' if start.volume else 'keep_depth keeps'} {start.dtype}, "
                "but the loader has dtype='uint8'",
                hint="leave out one of the two",
            )
        mean, gain = [0] * start.channels, [1] * start.channels
        self._grow(
            singles, 0, Values(mean, gain, start.dtype, stored=start.dtype, volume=start.volume)
        )

    def _grow(self, singles: list[Transform], parent: int, first: Values) -> None:
        """Add a branch up to the first fork, then one for each view and all that follows."""
        fork = next((i for i, single in enumerate(singles) if isinstance(single, Fork)), None)
        own, number = singles[:fork], len(self.branches)
        seen = values_along(own, first)
        for transform, values in zip(own, seen[1:], strict=True):
            if self._dtype == "uint8" and values.dtype in FLOATS:
                raise ConfigError(
                    f"{type(transform).__name__} makes floats, but the loader has dtype='uint8'",
                    hint="leave out one of the two",
                )
        values = seen[-1]
        if fork is None and self._dtype not in (None, "uint8"):
            values = as_floats(values, self._dtype)
        steps = native_steps(own, first, values)
        self.branches.append(Branch(steps, parent))
        if fork is None:
            self.ends[number] = values
            if len(self.ends) > _MOST_VIEWS:
                raise ConfigError(f"the transforms make more than {_MOST_VIEWS:,} views")
            return
        views = singles[fork]
        assert isinstance(views, Fork)
        with views._named():
            refuse_after_erasing(steps)
            if values.volume:
                raise ConfigError("volumes have no views")
            each = views._each()
        for view in each:
            self._grow(view + singles[fork + 1 :], number, values)
