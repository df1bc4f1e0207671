"""Checks on opening that the data has what the model needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from safeio._base.arguments import did_you_mean, whole_number
from safeio._formats.source import Shape
from safeio.errors import ConfigError, SchemaError

_Given = Sequence[int | None] | int | None
_Shapes = Shape | list[Shape]  # A list is for a field with views.

Expectation = Mapping[str, _Given | Sequence[_Given]]


def check_expected(expect: Expectation, shapes: Mapping[str, _Shapes], path: str | None) -> None:
    """Raise a `SchemaError` for every field in `expect` that `shapes` lacks or contradicts."""
    if not isinstance(expect, Mapping):
        raise ConfigError(f"expect must map field names to sample shapes, not {expect!r}")
    causes, names, hints = [], [], []
    for name, given in expect.items():
        wanted = _as_shape(name, given)
        need = f"the model needs {name!r}" + (
            "" if wanted is None else f" of shape {_show(wanted)}"
        )
        if name not in shapes:
            has = ", ".join(f"{other!r} {_show(shape)}" for other, shape in shapes.items())
            causes.append(f"{need}, but the data has only {has}")
            hints.append(did_you_mean(name, set(shapes) - set(expect)))
        elif wanted is not None and not _fits(wanted, shapes[name]):
            causes.append(f"{need}, but the data has {name!r} of shape {_show(shapes[name])}")
            hints.append("shapes are those of one sample, and None stands for any size")
        else:
            continue
        names.append(name)
    if causes:
        raise SchemaError("\n".join(causes), path=path, dataset=names[0], hint=hints[0])


def _as_shape(name: str, given: Any) -> _Shapes | None:
    if given is None:
        return None
    sides = given if isinstance(given, Sequence) else [given]
    if sides and all(isinstance(view, list | tuple) for view in sides):
        return [_sides(name, view) for view in sides]
    return _sides(name, sides)


def _sides(name: str, sides: Sequence[Any]) -> Shape:
    return tuple(
        None if s is None else whole_number(f"a size in expect[{name!r}]", s) for s in sides
    )


def _fits(wanted: _Shapes, actual: _Shapes) -> bool:
    """One shape stands for all the views."""
    if isinstance(actual, list):
        views = wanted if isinstance(wanted, list) else [wanted] * len(actual)
        return len(views) == len(actual) and all(map(_fits, views, actual))
    return len(wanted) == len(actual) and all(
        w in (None, a) for w, a in zip(wanted, actual, strict=True)
    )


def _show(shape: _Shapes) -> str:
    return str(shape).replace("None", "any")
