"""What timm's `create_transform` is made of. Its steps work on Pillow's images."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from safeio import _core
from safeio._base.arguments import flag, one_of, whole_number
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Transforms, Values, is_list
from safeio.transforms._checks import Fill, Integers
from safeio.transforms._containers import RandomChoice
from safeio.transforms._erasing import RandomErasing as _Erasing
from safeio.transforms._geometry import Pad, RandomResizedCrop, native_padding, native_size
from safeio.transforms._interpolation import Interpolation, mode_name, resizing
from safeio.transforms._operations import MOST_OPERATIONS
from safeio.transforms._originals import timm_policies
from safeio.transforms._originals.reading import attribute, refuse_other_arguments
from safeio.transforms._values import ToDtype, ToImage, ToTensor


@dataclasses.dataclass
class ResizeKeepRatio(Transform):
    """Resize to cover `size` if `longest` is 0, or to fit within it if that is 1."""

    _any_pixels = True

    size: Integers
    longest: float
    interpolation: Interpolation
    random_scale_prob: float
    random_scale_range: Sequence[float]
    random_scale_area: bool
    random_aspect_prob: float
    random_aspect_range: Sequence[float]

    def _step(self, values: Values, final: Values) -> _core.Step:
        stretching = _core.vision.Stretching(
            checks.probability(self.random_scale_prob),
            checks.positive_interval("random_scale_range", self.random_scale_range),
            flag("random_scale_area", self.random_scale_area),
            checks.probability(self.random_aspect_prob),
            checks.positive_interval("random_aspect_range", self.random_aspect_range),
        )
        (longest,) = checks.numbers("longest", self.longest, (1,), 0, 1)
        how = resizing(self.interpolation, True)
        return _core.vision.resize_keeping_ratio(native_size(self.size), longest, stretching, how)


@dataclasses.dataclass
class CenterCropOrPad(Transform):
    """Crop each side that is longer than `size`, and pad each that is shorter."""

    _any_pixels = True
    _at_random = False

    size: Integers
    fill: Fill
    padding_mode: str

    def _step(self, values: Values, final: Values) -> _core.Step:
        border = native_padding(0, self.fill, self.padding_mode, values, if_needed=True)
        return _core.vision.crop_or_pad(native_size(self.size), border, self._at_random)


class RandomCropOrPad(CenterCropOrPad):
    _at_random = True


@dataclasses.dataclass
class RandomErasing(_Erasing):
    """With several rectangles, and with noise for each value or for each channel."""

    mode: str = "const"
    count: Sequence[int] = (1, 1)

    def _step(self, values: Values, final: Values) -> _core.Step:
        mode = one_of("mode", self.mode, ("const", "rand", "pixel"))
        least = whole_number("min_count", self.count[0], 0, MOST_OPERATIONS)
        most = whole_number("max_count", self.count[1], least, MOST_OPERATIONS)
        return self._erasing(mode != "const", values, final, (least, most), mode == "rand")


def _erasing(original: Any) -> Transform:
    # `num_splits` concerns only whole batches, which a transform is never given.
    return RandomErasing(
        original.probability,
        (original.min_area, original.max_area),
        [math.exp(bound) for bound in original.log_aspect_ratio],
        mode="pixel" if original.per_pixel else "rand" if original.rand_color else "const",
        count=(original.min_count, original.max_count),
    )


def _by_attributes(kind: type[Any]) -> Callable[[Any], Transform]:
    """For a class whose arguments the original keeps. It may pick among several filters."""
    names = [field.name for field in dataclasses.fields(kind) if field.name != "antialias"]

    def make(original: Any) -> Transform:
        refuse_other_arguments(original, names)
        given = {name: attribute(original, name) for name in names}
        modes = given.pop("interpolation", None)
        filters = [
            {"interpolation": "nearest-exact" if mode_name(mode) == "nearest" else mode}
            for mode in (modes if is_list(modes) else [modes])
            if mode is not None
        ]
        choices: list[Transform] = [kind(**given, **one) for one in filters or [{}]]
        return choices[0] if len(choices) == 1 else RandomChoice(choices)

    return make


_TWINS: dict[str, Callable[[Any], Transform]] = {
    "RandomResizedCropAndInterpolation": _by_attributes(RandomResizedCrop),
    "ResizeKeepRatio": _by_attributes(ResizeKeepRatio),
    "CenterCropOrPad": _by_attributes(CenterCropOrPad),
    "RandomCropOrPad": _by_attributes(RandomCropOrPad),
    "TrimBorder": lambda original: Pad(-original.border_size),
    "RandAugment": timm_policies.RandAugment,
    "AutoAugment": timm_policies.AutoAugment,
    "AugMixAugment": timm_policies.AugMixAugment,
    "RandomErasing": _erasing,
    "MaybeToTensor": lambda original: ToTensor(),
    "ToTensor": lambda original: ToDtype(original.dtype),
    "MaybePILToTensor": lambda original: ToImage(),
    "ToNumpy": lambda original: ToImage(),
}


def twin(original: Any) -> Transforms | None:
    make = _TWINS.get(type(original).__name__)
    return None if make is None else make(original)
