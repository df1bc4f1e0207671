"""Transforms that choose among others, or among their orders."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Fork, Transform, Transforms, Values, flatten, is_list
from safeio.transforms._steps import native_steps, values_along


@dataclasses.dataclass
class _Container(Transform):
    _any_pixels = _volumes = True  # Its parts answer for themselves.

    transforms: Sequence[Transforms]

    def _entries(self) -> list[list[Transform]]:
        if not is_list(self.transforms) or not self.transforms:
            raise ConfigError(f"it takes a list of transforms, not {self.transforms!r}")
        entries = [flatten(entry) for entry in self.transforms]
        for single in (single for entry in entries for single in entry):
            if isinstance(single, Fork):
                raise ConfigError(
                    f"{type(single).__name__} cannot be inside it, since all samples need the "
                    "same views"
                )
        return entries

    def _choices(self) -> list[tuple[float, list[Transform]]]:
        """Lists of transforms, with their weights."""
        return [(1, entry) for entry in self._entries()]

    def _values(self, before: Values) -> Values:
        for _, singles in self._choices():
            for single, after in zip(singles, values_along(singles, before)[1:], strict=True):
                if before.gain and after != before:
                    raise ConfigError(
                        f"{type(single).__name__} would give some samples other values or "
                        "channels than the rest",
                        hint=f"move it after {type(self).__name__}",
                    )
        return before

    def _lists(self, values: Values, final: Values) -> list[list[_core.Step]]:
        return [native_steps(singles, values, final) for _, singles in self._choices()]

    def _step(self, values: Values, final: Values) -> _core.Step:
        weights = [weight for weight, _ in self._choices()]
        return _core.one_of_lists(self._lists(values, final), weights)

    def _mixes(self) -> list[tuple[float, Transform | None]]:
        choices = self._choices()
        if not any(single._mixes() for _, singles in choices for single in singles):
            return []
        total, mixes = sum(weight for weight, _ in choices), []
        for weight, singles in choices:
            acting = [single for single in singles if not isinstance(single, Identity)]
            if len(acting) > 1 or (acting and not acting[0]._mixes()):
                raise ConfigError(
                    "MixUp and CutMix act on a whole batch, so they cannot share a choice with "
                    "other transforms, nor follow each other",
                    hint="end the list with RandomChoice([MixUp(...), CutMix(...)])",
                )
            inner = acting[0]._mixes() if acting else [(1, None)]
            mixes += [(weight / total * chance, mix) for chance, mix in inner]
        return mixes


@dataclasses.dataclass
class Identity(Transform):
    """Does nothing, as one of the choices in a `RandomChoice`."""


@dataclasses.dataclass
class RandomApply(_Container):
    """Run all the `transforms` with probability `p`, and otherwise none."""

    p: float = 0.5

    def _choices(self) -> list[tuple[float, list[Transform]]]:
        p = checks.probability(self.p)
        return [(p, [single for entry in self._entries() for single in entry]), (1 - p, [])]


@dataclasses.dataclass
class RandomChoice(_Container):
    """Run one of the `transforms`. `p` has their weights, which need not add up to 1."""

    p: Sequence[float] | None = None

    def _choices(self) -> list[tuple[float, list[Transform]]]:
        entries = self._entries()
        given = [1] * len(entries) if self.p is None else self.p
        weights = checks.numbers("p", given, (len(entries),), 0)
        if not any(weights):
            raise ConfigError(f"some weight in p must be positive, unlike {self.p!r}")
        return list(zip(weights, entries, strict=True))


@dataclasses.dataclass
class RandomOrder(_Container):
    """Run all the `transforms`, in a random order."""

    def _step(self, values: Values, final: Values) -> _core.Step:
        lists = self._lists(values, final)
        if len({step.touches_values for steps in lists for step in steps}) > 1:
            raise ConfigError(
                "nothing can follow a RandomErasing of floats", hint="move it after RandomOrder"
            )
        return _core.shuffled_lists(lists)

    def _mixes(self) -> list[tuple[float, Transform | None]]:
        if any(single._mixes() for entry in self._entries() for single in entry):
            raise ConfigError("MixUp and CutMix must come last, and so cannot be in a RandomOrder")
        return []
