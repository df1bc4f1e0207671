"""Recognises other packages' classes, and reads their objects."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any

from safeio.errors import ConfigError

HINT = "do it in safeio.transforms.Lambda(fn), where fn takes and returns an array of (H, W, C)"

_MODULES = {
    "torchvision.transforms.": "torchvision",
    "timm.data.": "timm",
    "torch.nn.modules.": "torch",
}


def family(thing: Any) -> str:
    """The package that defines a class or a function, if it is one that we translate."""
    module = str(getattr(thing, "__module__", ""))
    return next((name for start, name in _MODULES.items() if module.startswith(start)), "")


def known_as(thing: Any) -> tuple[str, str]:
    return family(thing), getattr(thing, "__name__", "")


def refuse_other_arguments(original: Any, read: Collection[str]) -> None:
    """Another release of its package may have given it an argument that we would drop."""
    for name, parameter in inspect.signature(type(original)).parameters.items():
        if name in read or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if repr(getattr(original, name, parameter)) != repr(parameter.default):
            raise ConfigError(f"its argument {name} has no native twin")


def attribute(original: Any, name: str) -> Any:
    if not hasattr(original, name):
        raise ConfigError(f"this release of it does not keep its {name}")
    return getattr(original, name)
