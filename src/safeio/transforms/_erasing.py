"""Random erasing, of pixels or of finished values."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core
from safeio._base.arguments import one_of
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values
from safeio.transforms._checks import Numbers


@dataclasses.dataclass
class RandomErasing(Transform):
    """With probability `p`, set a rectangle with a share `scale` of the area to `value`.

    `value` is in the image's units at that place in the list. "random" is standard normal noise.
    """

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: Numbers | str = 0.0
    inplace: bool = False

    def _step(self, values: Values, final: Values) -> _core.Step:
        noise = isinstance(self.value, str) and bool(one_of("value", self.value, ("random",)))
        return self._erasing(noise, values, final)

    def _erasing(
        self,
        noise: bool,
        values: Values,
        final: Values,
        count: Sequence[int] = (1, 1),
        flat: bool = False,
    ) -> _core.Step:
        """`count` rectangles share the area, and `flat` noise is one draw for each channel."""
        patch = _core.vision.Patch(
            checks.probability(self.p),
            checks.interval("scale", self.scale, 0, 1),
            checks.positive_interval("ratio", self.ratio),
            count,
        )
        constant = checks.per_channel("value", 0 if noise else self.value, values)
        if values.dtype == "uint8" and values.gain:
            if noise:
                raise ConfigError(
                    "8-bit pixels cannot hold the noise of value='random'",
                    hint="put it after ToTensor or Normalize",
                )
            return _core.vision.erase_pixels(patch, checks.pixel("value", self.value, values))

        # The rectangle is written last, so it is given what later transforms would make of it.
        means, deviations = [0.0] * 4, [0.0] * 4
        for c, value in enumerate(constant):
            gain = final.gain[c] / values.gain[c]
            means[c] = value * gain + (values.mean[c] - final.mean[c]) * final.gain[c]
            deviations[c] = gain * noise
        return _core.vision.erase_values(patch, means, deviations, flat)
