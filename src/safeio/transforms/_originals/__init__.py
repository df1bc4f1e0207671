"""Translates torchvision's and timm's transforms into ours, and imports neither package.

An object is known by the module and the name of its exact class, so a subclass has no twin.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from safeio.errors import ConfigError
from safeio.transforms._base import Transform, Transforms, flatten, is_list
from safeio.transforms._originals import timm, torchvision
from safeio.transforms._originals.reading import HINT, family, known_as

_SEQUENCES = {("torchvision", "Compose"), ("torch", "Sequential")}
_CONTAINERS = {("torchvision", name) for name in ("RandomApply", "RandomChoice", "RandomOrder")}
_FROM_PILLOW = {
    *(("torchvision", name) for name in ("ToTensor", "PILToTensor")),
    *(("timm", name) for name in ("ToTensor", "MaybeToTensor", "MaybePILToTensor", "ToNumpy")),
}


def translate(thing: Any, pillow: bool = False) -> Transforms:
    """`pillow` says that the original would be given Pillow's images, and not tensors."""
    known = known_as(type(thing))
    if known in _SEQUENCES:
        entries = _entries(thing)
        return [
            single
            for place, entry in enumerate(entries)
            for single in _inner(entry, _sees_pillow(entries[place + 1 :], pillow))
        ]
    twin = None
    try:
        if known in _CONTAINERS:
            parts = [_inner(entry, pillow) for entry in thing.transforms]
            twin = torchvision.twin(thing, pillow, transforms=parts)
        elif known[0] == "torchvision":
            twin = torchvision.twin(thing, pillow)
        elif known[0] == "timm":
            twin = timm.twin(thing)
    except ConfigError as error:
        if known in _CONTAINERS:
            raise
        cause = error.cause.removeprefix(f"{known[1]}: ")
        hint = f"{error.hint}; or {HINT}" if error.hint else HINT
        raise ConfigError(f"{known[0]}'s {known[1]}: {cause}", hint=hint) from None
    if twin is None:
        raise _refusal(thing)
    return twin


def _entries(sequence: Any) -> list[Any]:
    return list(sequence.transforms if type(sequence).__name__ == "Compose" else sequence)


def _inner(entry: Any, pillow: bool) -> list[Transform]:
    ours = isinstance(entry, Transform) or is_list(entry)
    return flatten(entry if ours else translate(entry, pillow))


def _sees_pillow(later: Iterable[Any], otherwise: bool) -> bool:
    """The next conversion shows what comes before it."""
    for entry in later:
        known = known_as(type(entry))
        if known in _FROM_PILLOW or known == ("torchvision", "ToPILImage"):
            return known in _FROM_PILLOW
        if known in _SEQUENCES and _sees_pillow(_entries(entry), False):
            return True
    return otherwise


def _refusal(thing: Any) -> ConfigError:
    made = thing.func if isinstance(thing, functools.partial) else thing
    if isinstance(made, type) and (issubclass(made, Transform) or family(made)):
        name = made.__name__
        call = f"{name}(...)" if made is thing else "weights.transforms(), with the brackets"
        return ConfigError(f"{name} is a class, not a transform", hint=f"write {call}")
    if not callable(thing):
        return ConfigError(f"transforms must be a list of safeio.transforms, not {thing!r}")
    kind = type(thing)
    name = getattr(made, "__name__", kind.__name__)
    if package := family(kind):
        return ConfigError(f"{package}'s {name} has no native twin", hint=HINT)
    parent = kind.__mro__[1]
    if family(parent) in ("torchvision", "timm") and parent.__name__ != "Transform":
        name += f", a subclass of {family(parent)}'s {parent.__name__} that may do anything,"
    return ConfigError(f"{name} has no native twin", hint=HINT)
