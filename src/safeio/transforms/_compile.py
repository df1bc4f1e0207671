"""Turns transforms into a recipe."""

from __future__ import annotations

from collections.abc import Mapping

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms._base import Transform, Transforms, Values, Views, flatten
from safeio.transforms._recipe import Branch, Output, Recipe, Role
from safeio.transforms._values import as_floats

_MOST_VIEWS = 1024


def compile_transforms(
    transforms: Transforms,
    *,
    channels: int,
    dtype: str | None,
    roles: Mapping[int, Role] | None = None,
) -> Recipe:
    """`dtype`, the loader's, is a last conversion. `roles` go by the fields' numbers."""
    tree = _Tree(dtype)
    tree.grow(flatten(transforms), 0, Values([0] * channels, [1] * channels))
    outputs = [
        Output(field=field, role=role, branch=branch, dtype=v.dtype, mean=v.mean, gain=v.gain)
        for field, role in sorted((roles or {0: Role.IMAGE}).items())
        for branch, v in tree.ends.items()
    ]
    return Recipe(branches=tree.branches, outputs=outputs, channels=channels)


class _Tree:
    """The branches of a recipe, and the values that each one without followers ends in."""

    def __init__(self, dtype: str | None) -> None:
        self._dtype = dtype
        self.branches: list[Branch] = []
        self.ends: dict[int, Values] = {}

    def grow(self, singles: list[Transform], parent: int, values: Values) -> None:
        """Add a branch up to the first `Views`, then one for each view and all that follows."""
        fork = next((i for i, single in enumerate(singles) if isinstance(single, Views)), None)
        own, number = singles[:fork], len(self.branches)
        seen = [values := self._values_after(transform, values) for transform in own]
        if fork is None and self._dtype not in (None, "uint8"):
            values = as_floats(values, self._dtype)
        steps = _steps(own, seen, values)
        self.branches.append(Branch(steps, parent))
        if fork is None:
            self.ends[number] = values
            if len(self.ends) > _MOST_VIEWS:
                raise ConfigError(f"the transforms make more than {_MOST_VIEWS:,} views")
            return
        views = singles[fork]
        assert isinstance(views, Views)
        with views._named():
            _refuse_after_erasing(steps)
            each = views._each()
        for view in each:
            self.grow(view + singles[fork + 1 :], number, values)

    def _values_after(self, transform: Transform, before: Values) -> Values:
        with transform._named():
            values = transform._values(before)
        if self._dtype == "uint8" != values.dtype:
            raise ConfigError(
                f"{type(transform).__name__} makes floats, but the loader has dtype='uint8'",
                hint="leave out one of the two",
            )
        return values


def _steps(singles: list[Transform], seen: list[Values], final: Values) -> list[_core.Step]:
    steps: list[_core.Step] = []
    for transform, values in zip(singles, seen, strict=True):
        with transform._named():
            if (step := transform._step(values, final)) is None:
                continue
            if not step.touches_values:
                _refuse_after_erasing(steps)
            steps.append(step)
    return steps


def _refuse_after_erasing(steps: list[_core.Step]) -> None:
    if steps and steps[-1].touches_values:
        raise ConfigError(
            "it cannot follow a RandomErasing of floats",
            hint="move RandomErasing to the end, or before ToTensor and Normalize",
        )
