"""torchvision's v1 and v2 transforms, and its weights' presets.

Our class of the same name takes each of its arguments from the attribute of that name. The
exceptions are here.
"""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from safeio.errors import ConfigError
from safeio.transforms._base import Transform, Transforms, Values
from safeio.transforms._geometry import CenterCrop, Resize
from safeio.transforms._interpolation import mode_name
from safeio.transforms._learned import LEARNED
from safeio.transforms._originals.reading import attribute, refuse_other_arguments
from safeio.transforms._values import Normalize, ToTensor

_ROLES = {"Image": "image", "Tensor": "image", "Mask": "mask", "others": "others"}


def twin(original: Any, pillow: bool, **given: Any) -> Transforms | None:
    """`given` has arguments that are translated already."""
    name, ours = type(original).__name__, sys.modules["safeio.transforms"]
    if name in _PRESETS:
        refuse_other_arguments(original, _PRESET_ARGUMENTS)
        return _PRESETS[name](original)
    if name == "ToPILImage":
        refuse_other_arguments(original, ())
        return ToPILImage()
    if name == "Lambda" or name not in ours.__all__:  # Its function takes no NumPy array.
        return None
    kind: type[Transform] = getattr(ours, name)
    names = list(inspect.signature(kind).parameters)
    refuse_other_arguments(original, names)
    stored = dict(vars(original))
    if ".v2." in type(original).__module__:
        stored |= _as_given_in_v2(name, stored)
    for argument in names:
        if argument not in given:
            given[argument] = (
                stored[argument] if argument in stored else attribute(original, argument)
            )
    if isinstance(given.get("fill"), Mapping):
        given["fill"] = _by_role("fill", given["fill"])
    if isinstance(given.get("dtype"), Mapping):
        given["dtype"] = _dtype(given["dtype"])
    if "antialias" in given:
        given |= _resizing(given["interpolation"], given["antialias"], pillow)
    if name == "AutoAugment":
        _refuse_edited_policies(original)
    return kind(**given)


def _as_given_in_v2(name: str, stored: dict[str, Any]) -> dict[str, Any]:
    """The arguments that v2 keeps in another form."""
    if name == "RandomCrop" and stored["padding"]:
        left, right, top, bottom = stored["padding"]
        return {"padding": (left, top, right, bottom)}
    if name == "RandomErasing" and stored["value"] is None:
        return {"value": "random"}
    if name == "RandomIoUCrop":
        return {"sampler_options": stored["options"]}
    if name in ("MixUp", "CutMix"):
        getter = stored["_labels_getter"]
        default = getattr(getter, "__name__", "") == "_find_labels_default_heuristic"
        return {"labels_getter": "default" if default else getter}
    return {}


def _by_role(argument: str, by_class: Mapping[Any, Any]) -> dict[str, Any]:
    """Pillow's class and that of tv_tensors are both named Image."""
    by_role: dict[str, Any] = {}
    for key, value in by_class.items():
        role = _ROLES.get(getattr(key, "__name__", key))
        if role is None and argument == "fill":  # Boxes and the like have nothing to fill.
            continue
        if by_role.setdefault(role or key.__name__, value) != value:
            raise ConfigError(f"its {argument} differs between the classes of image")
    return by_role


def _dtype(by_class: Mapping[Any, Any]) -> Any:
    by_role = _by_role("dtype", by_class)
    others = by_role.pop("others", None)
    ours = {role: by_role.pop(role, others) for role in ("image", "mask")}
    if any(dtype is not None for dtype in by_role.values()):
        raise ConfigError(
            "it can convert images and masks, and nothing else",
            hint="convert other fields in map_batch",
        )
    return ours


def _resizing(interpolation: Any, antialias: bool | None, pillow: bool) -> dict[str, Any]:
    """Pillow always antialiases, and picks its nearest pixels by their centres."""
    mode = mode_name(interpolation)
    return {
        "interpolation": "nearest-exact" if pillow and mode == "nearest" else interpolation,
        # Our antialias=False would also choose OpenCV's nearest pixels, and its Lanczos.
        "antialias": pillow or antialias or mode not in ("bilinear", "bicubic"),
    }


def _refuse_edited_policies(original: Any) -> None:
    pairs = getattr(original, "_policies", None) or attribute(original, "policies")
    if list(pairs) != LEARNED.get(original.policy.value):
        raise ConfigError(f"its sub-policies are no longer those of {original.policy}")


@dataclasses.dataclass
class ToPILImage(Transform):
    """Does nothing to pixels."""

    def _values(self, before: Values) -> Values:
        if before.dtype != "uint8":
            raise ConfigError(
                "floats cannot be turned back into uint8", hint="leave out both conversions"
            )
        return before


def _resized(preset: Any) -> list[Transform]:
    if preset.resize_size is None:
        return []
    return [Resize(preset.resize_size, **_resizing(preset.interpolation, preset.antialias, False))]


def _normalized(preset: Any) -> list[Transform]:
    return [ToTensor(), Normalize(preset.mean, preset.std)]


_PRESET_ARGUMENTS = ("resize_size", "crop_size", "mean", "std", "interpolation", "antialias")
_PRESETS: dict[str, Callable[[Any], list[Transform]]] = {
    "ImageClassification": lambda p: [*_resized(p), CenterCrop(p.crop_size), *_normalized(p)],
    "SemanticSegmentation": lambda p: [*_resized(p), *_normalized(p)],
    "ObjectDetection": lambda p: [ToTensor()],
}
