"""Transforms that rotate and shear."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core
from safeio._base.arguments import flag
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, refuse_after_normalize
from safeio.transforms._checks import Fill, Numbers
from safeio.transforms._interpolation import Interpolation, InterpolationMode, warp_filter


@dataclasses.dataclass
class RandomRotation(Transform):
    """Turn anticlockwise about `center`, (x, y). `expand` makes the image large enough for all."""

    _any_pixels = True

    degrees: Numbers
    interpolation: Interpolation = InterpolationMode.NEAREST
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.vision.random_rotation(
            checks.spread("degrees", self.degrees),
            flag("expand", self.expand),
            _canvas(self, values),
        )


@dataclasses.dataclass
class RandomAffine(Transform):
    """Turn clockwise, shift by up to a share `translate` of (width, height), scale and shear.

    `shear` is in degrees: a reach, (min, max) along x, or that and (min, max) along y.
    """

    _any_pixels = True

    degrees: Numbers
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Numbers | None = None
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = 0
    center: Sequence[float] | None = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        translate = (0, 0) if self.translate is None else self.translate
        shear = checks.numbers("shear", 0 if self.shear is None else self.shear, (1, 2, 4))
        return _core.vision.random_affine(
            checks.spread("degrees", self.degrees),
            checks.numbers("translate", translate, (2,), 0, 1),
            checks.positive_interval("scale", (1, 1) if self.scale is None else self.scale),
            checks.spread("shear", shear[:2]),
            checks.spread("shear", shear[2:] or 0),
            _canvas(self, values),
        )


def _canvas(transform: RandomRotation | RandomAffine, values: Values) -> _core.vision.Canvas:
    refuse_after_normalize(values)
    return _core.vision.Canvas(
        warp_filter(transform.interpolation),
        checks.fill(transform.fill, values),
        None if transform.center is None else checks.numbers("center", transform.center, (2,)),
    )
