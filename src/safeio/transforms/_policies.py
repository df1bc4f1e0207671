"""torchvision's augmentation policies."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable

import numpy as np

from safeio import _core
from safeio._base.arguments import flag, one_of, whole_number
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values
from safeio.transforms._checks import Fill
from safeio.transforms._color import require_levels
from safeio.transforms._interpolation import Interpolation, InterpolationMode
from safeio.transforms._learned import LEARNED, AutoAugmentPolicy
from safeio.transforms._operations import MOST_OPERATIONS, Operation
from safeio.transforms._perspective import brush

_ENHANCING = ("Brightness", "Color", "Contrast", "Sharpness")


def _ramp(first: float, last: float, bins: int) -> list[float]:
    """torch.linspace in float32, whose rounding decides thresholds and ties."""
    start, end = np.float32(first), np.float32(last)
    step = float((end - start) / np.float32(bins - 1))
    exact = [
        float(start) + step * i if i < bins // 2 else float(end) - step * (bins - 1 - i)
        for i in range(bins)
    ]
    return [float(np.float32(value)) for value in exact]


@dataclasses.dataclass(frozen=True)
class _Space:
    """How far each operation goes, at the last bin. A `shift` under 1 is a share of the side."""

    shear: float = 0.3
    shift: float = 150 / 331
    degrees: float = 30
    enhancing: float = 0.9
    bits: tuple[int, int] = (8, 4)

    def operations(self, bins: int) -> dict[str, Operation]:
        """Each by torchvision's name, with a level for each bin."""

        def signed(kind: str, reach: float, offset: float = 0) -> Operation:
            return Operation(kind, offset=offset, either_sign=True, levels=_ramp(0, reach, bins))

        def shifting(axis: str) -> Operation:
            if self.shift < 1:
                kind, levels = f"Translate{axis}Share", np.linspace(0, self.shift, bins).tolist()
            else:
                kind, levels = f"Translate{axis}", _ramp(0, self.shift, bins)
            return Operation(kind, either_sign=True, whole=True, levels=levels)

        return {
            **{f"Shear{axis}": signed(f"Shear{axis}", self.shear) for axis in "XY"},
            **{f"Translate{axis}": shifting(axis) for axis in "XY"},
            "Rotate": signed("Rotate", self.degrees),
            **{kind: signed(kind, self.enhancing, 1) for kind in _ENHANCING},
            "Posterize": Operation(
                "Posterize", levels=np.linspace(*self.bits, bins).round().tolist()
            ),
            "Solarize": Operation("Solarize", 255, levels=_ramp(1, 0, bins)),
            **{kind: Operation(kind) for kind in ("AutoContrast", "Equalize")},
        }


def _in_bins(operation: Operation, start: int, stop: int) -> Operation:
    return dataclasses.replace(operation, levels=operation.levels[start:stop] or [0])


class _Policy(Transform):
    interpolation: Interpolation
    fill: Fill

    def _brushes(self, values: Values) -> list[_core.vision.Brush]:
        require_levels(values)
        return [brush(self.interpolation, self.fill, values)]

    def _picking(
        self, choices: Iterable[list[Operation]], count: int, values: Values
    ) -> _core.Step:
        brushes = self._brushes(values)
        native = [[operation.native(brushes) for operation in choice] for choice in choices]
        return _core.vision.policy(native, count, [])


def _bins(count: int) -> int:
    return whole_number("num_magnitude_bins", count, 2, MOST_OPERATIONS)


@dataclasses.dataclass
class RandAugment(_Policy):
    """Apply `num_ops` of 14 operations, picked evenly, each at the bin `magnitude`."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        bins = _bins(self.num_magnitude_bins)
        at = whole_number("magnitude", self.magnitude, 0, bins - 1)
        operations = [Operation("Identity"), *_Space().operations(bins).values()]
        return self._picking(
            ([_in_bins(operation, at, at + 1)] for operation in operations),
            whole_number("num_ops", self.num_ops, 0, MOST_OPERATIONS),
            values,
        )


@dataclasses.dataclass
class TrivialAugmentWide(_Policy):
    """Apply one of 14 operations at one of the bins, both picked evenly."""

    num_magnitude_bins: int = 31
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        space = _Space(shear=0.99, shift=32, degrees=135, enhancing=0.99, bits=(8, 2))
        operations = space.operations(_bins(self.num_magnitude_bins)).values()
        return self._picking(([one] for one in (Operation("Identity"), *operations)), 1, values)


@dataclasses.dataclass
class AutoAugment(_Policy):
    """Apply one of the 25 pairs of operations that were learned for a data set."""

    policy: enum.Enum | str = AutoAugmentPolicy.IMAGENET
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        given = self.policy.value if isinstance(self.policy, enum.Enum) else self.policy
        operations = {**_Space().operations(10), "Invert": Operation("Invert")}

        def made(name: str, probability: float, at: int | None) -> Operation:
            operation = operations[name] if at is None else _in_bins(operations[name], at, at + 1)
            return dataclasses.replace(operation, probability=probability)

        pairs = LEARNED[one_of("policy", given, LEARNED)]
        return self._picking(([made(*entry) for entry in pair] for pair in pairs), 1, values)


@dataclasses.dataclass
class AugMix(_Policy):
    """Blend the image with `mixture_width` copies, each after `chain_depth` operations.

    A depth under 1 draws from 1 to 3. Magnitudes come from the first `severity` bins of 10. Without
    `all_ops`, brightness, saturation, contrast and sharpness are left out.
    """

    severity: int = 3
    mixture_width: int = 3
    chain_depth: int = -1
    alpha: float = 1.0
    all_ops: bool = True
    interpolation: Interpolation = InterpolationMode.BILINEAR
    fill: Fill = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        severity, brushes = whole_number("severity", self.severity, 1, 10), self._brushes(values)
        operations = [
            _in_bins(operation, 0, severity).native(brushes)
            for name, operation in _Space(shift=1 / 3, bits=(4, 0)).operations(10).items()
            if flag("all_ops", self.all_ops) or name not in _ENHANCING
        ]
        return mixing(operations, self.mixture_width, self.chain_depth, self.alpha)


def mixing(
    operations: list[_core.vision.Operation], width: int, depth: int, alpha: float
) -> _core.Step:
    return _core.vision.augmix(
        operations,
        whole_number("mixture_width", width, 1, MOST_OPERATIONS),
        max(whole_number("chain_depth", depth, -MOST_OPERATIONS, MOST_OPERATIONS), 0),
        checks.numbers("alpha", alpha, (1,), 1e-30)[0],
    )
