"""RandomPerspective, and the filter and fill of all the warps that have torchvision's pixels."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, refuse_after_normalize
from safeio.transforms._checks import Fill
from safeio.transforms._interpolation import Interpolation, InterpolationMode, warp_filter


def brush(interpolation: Interpolation, fill: Fill, values: Values) -> _core.vision.Brush:
    refuse_after_normalize(values)
    # torchvision blends the edge once more if there is a fill, even one of 0.
    given = fill.get("image", fill.get("others")) if isinstance(fill, Mapping) else fill
    kind = _core.vision.Convention
    return _core.vision.Brush(
        warp_filter(interpolation),
        kind.TORCHVISION if given is None else kind.TORCHVISION_FILL,
        checks.fill(fill, values),
    )


@dataclasses.dataclass
class RandomPerspective(Transform):
    """With probability `p`, move each corner inwards by up to `distortion_scale` of half a side."""

    _any_pixels = True

    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: Interpolation = InterpolationMode.BILINEAR
    fill: Fill = 0

    def _step(self, values: Values, final: Values) -> _core.Step:
        if not values.plain and warp_filter(self.interpolation) != _core.Filter.NEAREST:
            raise ConfigError(
                "it blends only 8-bit grey, RGB or RGBA", hint='use interpolation="nearest"'
            )
        return _core.vision.random_perspective(
            checks.numbers("distortion_scale", self.distortion_scale, (1,), 0, 1)[0],
            checks.probability(self.p),
            brush(self.interpolation, self.fill, values),
        )
