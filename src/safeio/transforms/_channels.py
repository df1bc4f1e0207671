"""Transforms that change the number of channels."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio._base.arguments import one_of
from safeio.transforms._base import Transform, Values, refuse_after_normalize


def _with_channels(values: Values, count: int) -> Values:
    return dataclasses.replace(
        values, mean=[*values.mean[:1]] * count, gain=[*values.gain[:1]] * count
    )


@dataclasses.dataclass
class Grayscale(Transform):
    """Make the image grey, with 1 or 3 channels."""

    num_output_channels: int = 1

    def _values(self, before: Values) -> Values:
        refuse_after_normalize(before)
        count = one_of("num_output_channels", self.num_output_channels, (1, 3))
        return _with_channels(before, count)

    def _step(self, values: Values, final: Values) -> _core.Step:
        steps = [_core.vision.random_grey(1), _core.to_channels(self.num_output_channels)]
        return _core.one_of_lists([steps], [1])


@dataclasses.dataclass
class RGB(Transform):
    """Repeat a grey image's channel three times. Other images stay as they are."""

    _any_pixels = True

    def _values(self, before: Values) -> Values:
        return _with_channels(before, 3) if len(before.gain) == 1 else before

    def _step(self, values: Values, final: Values) -> _core.Step | None:
        return _core.to_channels(3) if len(values.gain) == 3 else None
