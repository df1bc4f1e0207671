"""Checks of users' arguments. Each failure is a `ConfigError` that names the argument."""

from __future__ import annotations

import collections
import difflib
import operator
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from safeio._base.wording import quoted
from safeio.errors import ConfigError

Path = str | os.PathLike[str]
_T = TypeVar("_T")


def nearest(name: object, candidates: Iterable[object]) -> str | None:
    """The candidate that `name` may be a misspelling of."""
    by_lower = {str(candidate).lower(): str(candidate) for candidate in candidates}
    matches = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def did_you_mean(name: object, candidates: Iterable[object]) -> str | None:
    """A hint that names the nearest candidate, if one is near."""
    near = nearest(name, candidates)
    return f"did you mean {near!r}?" if near else None


def one_of(name: str, value: Any, choices: Collection[_T]) -> _T:
    for choice in choices:
        if getattr(value, "ndim", 0) == 0 and value == choice:
            return choice
    listed = ", ".join(map(repr, choices))
    hint = did_you_mean(value, choices) if isinstance(value, str) else None
    raise ConfigError(f"{name} must be one of {listed}, not {quoted(value)}", hint=hint)


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < least:
        raise ConfigError(f"{name} must be a whole number of at least {least}, not {quoted(value)}")
    if number > most:
        raise ConfigError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def byte_count(name: str, value: Any) -> int:
    whole_float = isinstance(value, float) and value.is_integer()  # As in 8e9.
    return whole_number(f"{name}, a number of bytes,", int(value) if whole_float else value)


def as_list(value: Any) -> list[Any]:
    """One path or several, as a list."""
    single = isinstance(value, str | bytes) or not hasattr(value, "__iter__")
    return [value] if single else list(value)


def flag(name: str, value: Any) -> bool:
    return one_of(name, value, (False, True))


def dtype_name(name: str, value: Any, choices: Collection[str]) -> str:
    """The name of a type that is given as a string, or as NumPy's or torch's."""
    text = value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")
    return one_of(name, {"float": "float64", "int": "int64"}.get(text, text), choices)


def path_text(name: str, value: Any) -> str:
    try:
        text = os.fsdecode(value)
    except TypeError:
        text = ""
    if not text or "\0" in text:
        raise ConfigError(f"{name} must be a path, not {quoted(value)}")
    return text


def refuse_unknown(
    function: str,
    given: Iterable[str],
    known: Iterable[str],
    hints: Mapping[str, str] | None = None,
) -> None:
    """`hints` are for the keywords of another library, which are no misspellings."""
    for keyword in given:
        hint = (hints or {}).get(keyword) or did_you_mean(keyword, known)
        raise ConfigError(f"{function} has no argument {keyword!r}", hint=hint)


def class_names(classes: Any) -> list[str]:
    """From a list in the order of the labels, or a mapping such as `class_to_idx`."""
    if isinstance(classes, Mapping):
        by_label = {label: name for name, label in classes.items()}
        if by_label.keys() != set(range(len(classes))):
            raise ConfigError("classes must give each name its own number, counting from 0")
        classes = [by_label[label] for label in range(len(classes))]
    unordered = isinstance(classes, str | bytes | set | frozenset)
    listed = [] if unordered or not hasattr(classes, "__iter__") else as_list(classes)
    names = list(map(str, listed))
    if not names:
        raise ConfigError(
            f"classes must be a list of names in the order of their labels, not {classes!r:.80}",
            hint="as in classes=train.classes",
        )
    name, count = collections.Counter(names).most_common(1)[0]
    if count > 1:
        raise ConfigError(f"classes has {name!r} {count} times, but a class has one number")
    return names
