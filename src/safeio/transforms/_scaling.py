"""The transforms with which detection, segmentation and super-resolution vary their images."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, refuse_after_normalize
from safeio.transforms._checks import Fill, Integers
from safeio.transforms._color import ColorJitter
from safeio.transforms._geometry import native_size
from safeio.transforms._interpolation import Interpolation, InterpolationMode, resizing


@dataclasses.dataclass
class ScaleJitter(Transform):
    """Resize to fit `target_size`, which is (width, height), times a factor from `scale_range`."""

    _any_pixels = True

    target_size: Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.targets.scale_jitter(
            _core.Size(*checks.integers("target_size", self.target_size, (2,))),
            checks.positive_interval("scale_range", self.scale_range),
            resizing(self.interpolation, self.antialias),
        )


@dataclasses.dataclass
class RandomShortestSize(Transform):
    """Resize the shorter side to one of `min_size`, with the longer within `max_size`."""

    _any_pixels = True

    min_size: Integers
    max_size: int | None = None
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _step(self, values: Values, final: Values) -> _core.Step:
        count = len(checks.numbers("min_size", self.min_size, None))
        longest = self.max_size
        return _core.targets.random_shortest_size(
            checks.integers("min_size", self.min_size, (count,)),
            None if longest is None else checks.integers("max_size", longest, (1,))[0],
            resizing(self.interpolation, self.antialias),
        )


@dataclasses.dataclass
class RandomResize(Transform):
    """Resize the shorter side to a length from `min_size` up to, but not including, `max_size`."""

    _any_pixels = True

    min_size: int
    max_size: int
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _step(self, values: Values, final: Values) -> _core.Step:
        (least,) = checks.integers("min_size", self.min_size, (1,))
        (end,) = checks.integers("max_size", self.max_size, (1,), least + 1)
        return _core.targets.random_resize(least, end, resizing(self.interpolation, self.antialias))


@dataclasses.dataclass
class RandomZoomOut(Transform):
    """With probability `p`, put the image on a canvas that is `side_range` times as large."""

    _any_pixels = True

    fill: Fill = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        refuse_after_normalize(values)
        return _core.targets.random_zoom_out(
            checks.probability(self.p),
            checks.interval("side_range", self.side_range, 1),
            checks.fill(self.fill, values),
        )


@dataclasses.dataclass
class PadTo(Transform):
    """Pad below and to the right, as far as the image is smaller than (height, width)."""

    _any_pixels = True

    size: Integers
    fill: Fill = 0

    def _step(self, values: Values, final: Values) -> _core.Step:
        refuse_after_normalize(values)
        return _core.targets.pad_up_to(native_size(self.size), checks.fill(self.fill, values))


@dataclasses.dataclass
class RandomTranspose(Transform):
    """Swap rows and columns, with probability `p`."""

    _any_pixels = True

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.targets.random_transpose(checks.probability(self.p))


@dataclasses.dataclass
class RandomPhotometricDistort(Transform):
    """SSD's changes of colour, and a new order of the channels, each with probability `p`."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        p = checks.probability(self.p)

        def maybe(step: _core.Step) -> _core.Step:
            return _core.one_of_lists([[step], []], [p, 1 - p])

        def change(name: str) -> _core.Step:
            span = checks.interval(name, getattr(self, name))
            try:
                jitter = ColorJitter(**{name: span})
            except ConfigError as error:
                raise ConfigError(error.cause.removeprefix("ColorJitter: ")) from None
            return maybe(jitter._step(values, final))

        light, contrast, *colour = map(change, ("brightness", "contrast", "saturation", "hue"))
        shuffle = maybe(_core.targets.shuffle_channels())
        orders = [[light, contrast, *colour, shuffle], [light, *colour, contrast, shuffle]]
        return _core.one_of_lists(orders, [1, 1])
