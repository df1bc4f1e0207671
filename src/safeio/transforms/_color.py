"""Transforms that change colours and sharpness."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, refuse_after_normalize
from safeio.transforms._checks import Integers, Numbers


def require_levels(values: Values) -> None:
    """For steps that take white to be 255 in pixels, and 1 in floats."""
    refuse_after_normalize(values)
    if values.dtype != values.stored and max(values.gain, default=0) == 1:
        raise ConfigError(
            "it cannot follow a ToDtype without scale=True", hint="move it before ToDtype"
        )


@dataclasses.dataclass
class ColorJitter(Transform):
    """Change four properties by random amounts, in a random order.

    Each is (min, max), or a reach to both sides of no change. The first three are factors, and
    `hue` is a share of the colour wheel, from -0.5 to 0.5.
    """

    brightness: Numbers | None = None
    contrast: Numbers | None = None
    saturation: Numbers | None = None
    hue: Numbers | None = None

    def _step(self, values: Values, final: Values) -> _core.Step:
        require_levels(values)
        given = {name: 0 if value is None else value for name, value in vars(self).items()}
        return _core.vision.colour_jitter(
            checks.spread("brightness", given["brightness"], 1, 0),
            checks.spread("contrast", given["contrast"], 1, 0),
            checks.spread("saturation", given["saturation"], 1, 0),
            checks.spread("hue", given["hue"], 0, -0.5, 0.5),
        )


@dataclasses.dataclass
class RandomGrayscale(Transform):
    """Make the image grey with probability `p`. It keeps its channels."""

    p: float = 0.1

    def _step(self, values: Values, final: Values) -> _core.Step:
        refuse_after_normalize(values)
        return _core.vision.random_grey(checks.probability(self.p))


@dataclasses.dataclass
class GaussianBlur(Transform):
    """Blur with a kernel of odd (width, height), and a `sigma` that is fixed or (min, max)."""

    kernel_size: Integers
    sigma: Numbers = (0.1, 2.0)

    def _step(self, values: Values, final: Values) -> _core.Step:
        sides = checks.integers("kernel_size", self.kernel_size, (1, 2))
        if any(side % 2 == 0 for side in sides):
            raise ConfigError(f"kernel_size must be odd, not {self.kernel_size!r}")
        sigma = checks.numbers("sigma", self.sigma, (1, 2))
        return _core.vision.gaussian_blur(
            _core.Size(sides[0], sides[-1]),
            checks.positive_interval("sigma", (sigma[0], sigma[-1])),
        )
