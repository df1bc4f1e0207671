"""Transforms that resize, crop, pad and flip."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio import _core
from safeio._base.arguments import flag, one_of
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, refuse_after_normalize
from safeio.transforms._checks import Fill, Integers
from safeio.transforms._interpolation import Interpolation, InterpolationMode, resizing
from safeio.transforms._volumes import crop_sides

_PAD_MODES = {
    "constant": _core.PadMode.CONSTANT,
    "edge": _core.PadMode.EDGE,
    "reflect": _core.PadMode.REFLECT,
    "symmetric": _core.PadMode.SYMMETRIC,
}


@dataclasses.dataclass
class Resize(Transform):
    """Resize to (height, width), or the shorter side to `size` with the longer within `max_size`.

    `antialias=True` gives torchvision's pixels, and False gives those of cv2.resize.
    """

    _any_pixels = True
    _sets_size = True

    size: Integers | None
    interpolation: Interpolation = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def _step(self, values: Values, final: Values) -> _core.Step:
        how = resizing(self.interpolation, self.antialias)
        longest = None
        if self.max_size is not None:
            (longest,) = checks.integers("max_size", self.max_size, (1,))
        if self.size is None:
            if longest is None:
                raise ConfigError("max_size must be given when size is None")
            return _core.vision.resize_shorter(None, longest, how)
        sides = checks.integers("size", self.size, (1, 2))
        if longest is not None and (len(sides) == 2 or longest <= sides[0]):
            raise ConfigError(f"max_size={longest} needs one smaller size, not {self.size!r}")
        if len(sides) == 2:
            return _core.vision.resize_to(native_size(sides), how)
        return _core.vision.resize_shorter(sides[0], longest, how)


@dataclasses.dataclass
class CenterCrop(Transform):
    """Keep the middle (height, width). A smaller image is padded with black.

    A volume takes (depth, height, width), and is not padded.
    """

    _any_pixels = _volumes = True
    _sets_size = True

    size: Integers

    def _step(self, values: Values, final: Values) -> _core.Step:
        if sides := crop_sides(self.size, values):
            return _core.targets.center_crop_volume(sides)
        # torchvision pads with 0, which is no longer black after Normalize.
        return _core.vision.center_crop(native_size(self.size), not values.normalized)


@dataclasses.dataclass
class RandomCrop(Transform):
    """Keep (height, width) at a random place, after padding as `Pad` does.

    A volume takes (depth, height, width), and is not padded.
    """

    _any_pixels = _volumes = True
    _sets_size = True

    size: Integers
    padding: Integers | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"

    def _step(self, values: Values, final: Values) -> _core.Step:
        if_needed = flag("pad_if_needed", self.pad_if_needed)
        if box := crop_sides(self.size, values):
            if if_needed or self.padding is not None:
                raise ConfigError("volumes are not padded", hint="store them padded")
            return _core.targets.random_crop_volume(box, 0)
        sides = 0 if self.padding is None else self.padding
        padding = native_padding(sides, self.fill, self.padding_mode, values, if_needed)
        return _core.vision.random_crop(native_size(self.size), padding, if_needed)


@dataclasses.dataclass
class RandomResizedCrop(Transform):
    """Keep a random share `scale` of the area, with a random aspect `ratio`, and resize it."""

    _any_pixels = True
    _sets_size = True

    size: Integers
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.vision.random_resized_crop(
            native_size(self.size),
            checks.interval("scale", self.scale, 0),
            checks.positive_interval("ratio", self.ratio),
            resizing(self.interpolation, self.antialias),
        )


@dataclasses.dataclass
class RandomHorizontalFlip(Transform):
    """Swap left and right, with probability `p`."""

    _any_pixels = True

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.vision.random_mirror(checks.probability(self.p))


@dataclasses.dataclass
class RandomVerticalFlip(Transform):
    """Swap top and bottom, with probability `p`."""

    _any_pixels = True

    p: float = 0.5

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.vision.random_vertical_flip(checks.probability(self.p))


@dataclasses.dataclass
class Pad(Transform):
    """Add a border: all round, (across, down) or (left, top, right, bottom). A negative one crops.

    `padding_mode` is "constant", "edge", "reflect" or "symmetric".
    """

    _any_pixels = True

    padding: Integers
    fill: Fill = 0
    padding_mode: str = "constant"

    def _step(self, values: Values, final: Values) -> _core.Step:
        return _core.vision.border(
            native_padding(self.padding, self.fill, self.padding_mode, values)
        )


def native_size(size: Integers) -> _core.Size:
    sides = checks.integers("size", size, (1, 2))
    return _core.Size(sides[-1], sides[0])


def native_padding(
    padding: Integers, fill: Fill, mode: str, values: Values, if_needed: bool = False
) -> _core.Padding:
    sides = checks.integers("padding", padding, (1, 2, 4), -checks.LONGEST_SIDE)
    left, top, right, bottom = (sides * 4)[:4]
    colour = _core.Fill([0] * 4, 0)
    if one_of("padding_mode", mode, _PAD_MODES) == "constant" and (if_needed or max(sides) > 0):
        refuse_after_normalize(values)
        colour = checks.fill(fill, values)
    return _core.Padding(left, top, right, bottom, _PAD_MODES[mode], colour)
