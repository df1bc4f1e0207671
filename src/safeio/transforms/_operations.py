"""What the augmentation policies are made of."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core

MOST_OPERATIONS = 1024
"""For each count that a policy has: of its picks, copies and bins."""


@dataclasses.dataclass(frozen=True)
class Operation:
    """An operation by its native name, with an amount of `offset` + `slope` * a level.

    Attributes:
        levels: One is picked evenly.
        deviation, most: Of normal noise on the level, which is then clamped from 0 to `most`. With
            an infinite deviation the level is even from 0 up.
        either_sign: Whether the slope is negated half of the time.
        whole: Whether the product loses its fraction.
    """

    kind: str
    slope: float = 1
    offset: float = 0
    either_sign: bool = False
    whole: bool = False
    bounds: tuple[float, float] = (-1e9, 1e9)
    levels: Sequence[float] = (0,)
    deviation: float = 0
    most: float = 1
    probability: float = 1

    def native(self, brushes: Sequence[_core.vision.Brush]) -> _core.vision.Operation:
        magnitude = dict(vars(self))
        kind = _core.vision.OperationKind.__members__[magnitude.pop("kind")]
        probability = magnitude.pop("probability")
        return _core.vision.Operation(
            kind, probability, _core.vision.Magnitude(**magnitude), brushes
        )
