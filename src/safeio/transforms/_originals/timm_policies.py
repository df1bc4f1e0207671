"""timm's RandAugment, AutoAugment and AugMix, read from its objects, with Pillow's warps."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any

from safeio import _core
from safeio._base.arguments import whole_number
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values, is_list
from safeio.transforms._color import require_levels
from safeio.transforms._interpolation import warp_filter
from safeio.transforms._operations import MOST_OPERATIONS, Operation
from safeio.transforms._originals.reading import known_as
from safeio.transforms._policies import mixing

_FULL_LEVEL = 10

# timm's functions on images.
_KINDS = {
    "auto_contrast": "AutoContrast",
    "equalize": "Equalize",
    "invert": "Invert",
    "rotate": "Rotate",
    "posterize": "Posterize",
    "solarize": "Solarize",
    "solarize_add": "SolarizeAdd",
    "color": "Color",
    "contrast": "Contrast",
    "brightness": "Brightness",
    "sharpness": "Sharpness",
    "shear_x": "ShearX",
    "shear_y": "ShearY",
    "translate_x_abs": "TranslateX",
    "translate_y_abs": "TranslateY",
    "translate_x_rel": "TranslateXShare",
    "translate_y_rel": "TranslateYShare",
    "desaturate": "Color",
    "gaussian_blur": "Blur",
    "gaussian_blur_rand": "BlurUpTo",
}

# Its functions _NAME_level_to_arg, from a level of 0 to 1 to an amount.
_AMOUNTS: dict[str, dict[str, Any]] = {
    "rotate": {"slope": 30, "either_sign": True},
    "shear": {"slope": 0.3, "either_sign": True},
    "enhance": {"slope": 1.8, "offset": 0.1},
    "enhance_increasing": {"slope": 0.9, "offset": 1, "either_sign": True, "bounds": (0.1, 1e9)},
    "posterize": {"slope": 4, "whole": True},
    "posterize_increasing": {"slope": -4, "offset": 4, "whole": True},
    "posterize_original": {"slope": 4, "offset": 4, "whole": True},
    "solarize": {"slope": 256, "whole": True},
    "solarize_increasing": {"slope": -256, "offset": 256, "whole": True},
    "solarize_add": {"slope": 110, "whole": True, "bounds": (0, 128)},
}


def _function_name(function: Any) -> str:
    package, name = known_as(function)
    return name if package == "timm" else ""


def _amount(op: Any, action: str) -> dict[str, Any] | None:
    if op.level_fn is None:
        return {}
    partial = functools.partial(op.level_fn)  # It may be one already.
    name = _function_name(partial.func).removeprefix("_").removesuffix("_level_to_arg")
    if name in ("translate_abs", "translate_rel"):
        reach = (
            op.hparams.get("translate_pct", 0.45)
            if "rel" in name
            else op.hparams.get("translate_const")
        )
        return {"slope": checks.numbers("its translation", reach, (1,))[0], "either_sign": True}
    if not action.startswith(("desaturate", "gaussian_blur")):
        return _AMOUNTS.get(name)
    keywords = partial.keywords
    ends = [keywords.get("min_val", 0), keywords.get("max_val", 1)]
    if action == "desaturate":
        ends = [1 - end for end in ends]
    if action == "gaussian_blur_rand":
        ends = [2 * end for end in ends]
    if name != "minmax" or not keywords.get("clamp", True) or not 0 <= min(ends) <= max(ends) <= 2:
        return None
    return {"offset": ends[0], "slope": ends[1] - ends[0], "bounds": (min(ends), max(ends))}


def _native(op: Any, values: Values) -> _core.vision.Operation:
    require_levels(values)
    action = _function_name(op.aug_fn) if known_as(type(op)) == ("timm", "AugmentOp") else ""
    if action not in _KINDS or (amount := _amount(op, action)) is None:
        raise ConfigError(f"its operation {getattr(op, 'name', op)} has no native twin")
    most = checks.numbers("magnitude_max", op.magnitude_max or _FULL_LEVEL, (1,), 0)[0]
    (level,) = checks.numbers("magnitude", op.magnitude, (1,))
    deviation = op.magnitude_std
    if deviation != math.inf:
        (deviation,) = checks.numbers("magnitude_std", deviation, (1,), 0)
    operation = Operation(
        _KINDS[action],
        levels=[(level if deviation else min(max(level, 0), most)) / _FULL_LEVEL],
        deviation=deviation / _FULL_LEVEL,
        most=most / _FULL_LEVEL,
        probability=checks.numbers("prob", op.prob, (1,))[0],
        **amount,
    )
    modes, fill = op.kwargs["resample"], checks.fill({"image": op.kwargs["fillcolor"]}, values)
    brushes = [
        _core.vision.Brush(warp_filter(mode), _core.vision.Convention.PILLOW, fill)
        for mode in (modes if is_list(modes) and modes else [modes])
    ]
    return operation.native(brushes)


def _each(ops: Any, values: Values) -> list[_core.vision.Operation]:
    return [_native(op, values) for op in _some(ops)]


def _some(entries: Any) -> Any:
    if not len(entries):
        raise ConfigError("it has no operations")
    return entries


@dataclasses.dataclass
class RandAugment(Transform):
    original: Any

    def _step(self, values: Values, final: Values) -> _core.Step:
        choices = [[operation] for operation in _each(self.original.ops, values)]
        weights, most = [], MOST_OPERATIONS
        if self.original.choice_weights is not None:
            weights = checks.numbers(
                "choice_weights", self.original.choice_weights, (len(choices),), 0
            )
            most = sum(weight > 0 for weight in weights)
        count = whole_number("num_layers", self.original.num_layers, 0, most)
        return _core.vision.policy(choices, count, weights)


@dataclasses.dataclass
class AutoAugment(Transform):
    original: Any

    def _step(self, values: Values, final: Values) -> _core.Step:
        choices = [[_native(op, values) for op in ops] for ops in _some(self.original.policy)]
        return _core.vision.policy(choices, 1, [])


@dataclasses.dataclass
class AugMixAugment(Transform):
    """`blended` reaches the same weights by another order of blending."""

    original: Any

    def _step(self, values: Values, final: Values) -> _core.Step:
        mix = self.original
        return mixing(_each(mix.ops, values), mix.width, mix.depth, mix.alpha)
