"""MixUp and CutMix, which act on a whole batch and on its labels."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import ClassVar

from safeio import _core
from safeio._base.arguments import did_you_mean, whole_number
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import FLOATS, Fork, Transform, Values
from safeio.transforms._recipe import Mixing, Output, Role


@dataclasses.dataclass(kw_only=True)
class _Mix(Transform):
    _kind: ClassVar[_core.Mix]

    alpha: float = 1.0
    num_classes: int | None = None
    labels_getter: str = "default"

    def _values(self, before: Values) -> Values:
        if checks.numbers("alpha", self.alpha, (1,))[0] <= 0:
            raise ConfigError(f"alpha must be positive, not {self.alpha!r}")
        if self.num_classes is not None:
            whole_number("num_classes", self.num_classes, 1, 2**31 - 1)
        if not isinstance(self.labels_getter, str):
            raise ConfigError(
                f"labels_getter must be the name of the labels' field, not {self.labels_getter!r}"
            )
        return before

    def _mixes(self) -> list[tuple[float, Transform | None]]:
        return [(1, self)]


@dataclasses.dataclass(kw_only=True)
class MixUp(_Mix):
    """Blend each image of a batch with the one before it, by one share from Beta(alpha, alpha).

    It comes last, alone or in a `RandomChoice`. The label becomes float32 of (B, `num_classes`).
    `labels_getter` names the labels' field, if that is not "label".
    """

    _kind = _core.Mix.MIX_UP


@dataclasses.dataclass(kw_only=True)
class CutMix(_Mix):
    """As `MixUp`, but each image takes one rectangle from the one before it."""

    _kind = _core.Mix.CUT_MIX


@dataclasses.dataclass
class Choices:
    """What may be done to a batch, with the chance of each."""

    chances: list[float]
    mixes: list[_Mix | None]

    def settled(self, outputs: Sequence[Output], fields: list[_core.Field]) -> Mixing:
        mixes = [mix for mix in self.mixes if mix is not None]
        for mix in mixes:
            with mix._named():
                mix._values(Values((), ()))
                _check_outputs(mix, outputs)
        with mixes[0]._named():
            if len({(mix.labels_getter, mix.num_classes) for mix in mixes}) > 1:
                raise ConfigError("all the choices must have one num_classes and labels_getter")
            label = _label_field(mixes[0].labels_getter, outputs, fields)
            classes = _classes(mixes[0].num_classes, fields[label])
        return Mixing(
            kinds=[_core.Mix.NONE if mix is None else mix._kind for mix in self.mixes],
            alphas=[1 if mix is None else float(mix.alpha) for mix in self.mixes],
            weights=self.chances,
            label_field=label,
            classes=classes,
        )


def split_mixing(singles: list[Transform]) -> tuple[list[Transform], Choices | None]:
    """The transforms of each sample, and then those of the batch."""
    own, choices = (singles[:-1], singles[-1]._mixes()) if singles else ([], [])
    if not choices:
        own = singles
    if _mixes_anywhere(own):
        raise ConfigError(
            "MixUp and CutMix act on the finished batch, so one of them can only come last",
            hint="for either of the two, end the list with RandomChoice([MixUp(...), CutMix(...)])",
        )
    mixes = [mix if isinstance(mix, _Mix) else None for _, mix in choices]
    return own, Choices([chance for chance, _ in choices], mixes) if choices else None


def _mixes_anywhere(singles: list[Transform]) -> bool:
    return any(
        any(map(_mixes_anywhere, single._each())) if isinstance(single, Fork) else single._mixes()
        for single in singles
    )


def _check_outputs(mix: _Mix, outputs: Sequence[Output]) -> None:
    if any(output.role != Role.IMAGE or output.branch for output in outputs):
        raise ConfigError("it cannot go with views, masks, boxes or keypoints")
    if isinstance(mix, MixUp) and any(output.dtype not in FLOATS[:3] for output in outputs):
        raise ConfigError("it blends floats", hint="put it after ToTensor or Normalize")


def _label_field(getter: str, outputs: Sequence[Output], fields: list[_core.Field]) -> int:
    images = {output.field for output in outputs}
    others = {field.name: number for number, field in enumerate(fields) if number not in images}
    name = getter
    if getter == "default":
        likely = [name for name in others if "label" in name.lower()] or list(others)
        name = likely[0] if len(likely) == 1 else "label"
    if name not in others:
        raise ConfigError(
            f"it needs the labels' field {name!r}, but the data has "
            f"{', '.join(repr(field.name) for field in fields)}",
            hint=did_you_mean(name, others) or "name that field in labels_getter",
        )
    return others[name]


def _classes(given: int | None, label: _core.Field) -> int:
    shape = tuple(label.shape)
    if len(shape) > 1 or min(shape, default=1) < 1 or label.dtype.kind not in "iuf":
        raise ConfigError(
            f"{label.name!r} must hold a class's number, or a share for each class, for each sample"
        )
    width = math.prod(shape)
    if width == 1 and given is None:
        raise ConfigError(f"{label.name!r} holds the classes' numbers, so it needs num_classes")
    if width > 1 and given not in (None, width):
        raise ConfigError(f"{label.name!r} has {width} values a sample, but num_classes={given}")
    return int(given or width)
