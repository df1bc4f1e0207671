"""Translates other packages' transforms into ours."""

from __future__ import annotations

from safeio.errors import ConfigError
from safeio.transforms._base import Transform, Transforms


def translate(thing: object) -> Transforms:
    if isinstance(thing, type) and issubclass(thing, Transform):
        name = thing.__name__
        raise ConfigError(f"{name} is a class, not a transform", hint=f"write {name}(...)")
    if not callable(thing):
        raise ConfigError(f"transforms must be a list of safeio.transforms, not {thing!r}")
    name = getattr(thing, "__name__", type(thing).__name__)
    raise ConfigError(
        f"{name} has no native twin",
        hint="wrap a function of a NumPy image in safeio.transforms.Lambda",
    )
