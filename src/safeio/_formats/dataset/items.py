"""A dataset's items: the fields that they have in common, and each one's bytes or failure."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from safeio import _core
from safeio._formats import forms
from safeio._formats.folder.class_folders import EXTENSIONS
from safeio._formats.forms import VARYING, Form, Kind, Misfit
from safeio._formats.pictures import is_pil_image
from safeio._outputs.batch import Sample
from safeio.errors import ConfigError, SchemaError

if TYPE_CHECKING:
    from safeio._core.memory import _Failed

_Failure = _core.memory.Failure
_FLATTEN = "return a flat dict or tuple of encoded bytes, PIL images, arrays, numbers and strings"


def by_field(item: Any) -> dict[str, Any]:
    if type(item) is tuple and len(item) == 2:
        return {"data": item[0], "label": item[1]}
    if isinstance(item, Sample):
        return dict(zip(item.fields, item, strict=True))
    if isinstance(item, Mapping) and not forms.is_file_struct(item):
        return {str(name): value for name, value in item.items()}
    if not isinstance(item, tuple | list):
        return {"data": item}
    usual = ["data", "label", *(f"field{i}" for i in range(2, len(item)))]
    return dict(zip(getattr(item, "_fields", usual), item, strict=False))


def forms_of(items: Sequence[dict[str, Any]], shapes: Mapping[str, Any]) -> dict[str, Form]:
    """The fields of most of the items, with the image's first."""
    keys = [tuple(item) for item in items]
    names = list(max(keys, key=keys.count))
    if not names:
        raise SchemaError("the dataset's items are empty", hint=_FLATTEN)
    if unknown := shapes.keys() - names:
        raise ConfigError(f"shapes names {min(unknown)!r}, but the items' fields are {names}")

    def form(name: str, first: bool) -> Form:
        try:
            return forms.common_form([item.get(name) for item in items], first=first)
        except Misfit as misfit:
            raise SchemaError(
                f"the items' field {name!r} holds {misfit}", dataset=name, hint=_FLATTEN
            ) from None

    def likelihood(name: str) -> tuple[bool, ...]:
        found = form(name, True)
        is_image = found.kind is Kind.FILE or len(found.shape) == 3
        if found.kind is Kind.TEXT:
            is_image = any(str(item.get(name)).lower().endswith(EXTENSIONS) for item in items)
        return name == "data", is_image, found.kind is Kind.NUMBERS and bool(found.shape)

    names.insert(0, names.pop(names.index(max(names, key=likelihood))))
    found = {name: form(name, name == names[0]) for name in names}
    if found[names[0]].kind is Kind.TEXT:  # Paths.
        found[names[0]] = Form(Kind.FILE)
    return found | {name: _with_shape(name, found[name], shape) for name, shape in shapes.items()}


def _with_shape(name: str, form: Form, shape: Any) -> Form:
    sides = list(shape) if isinstance(shape, tuple | list) else [-1]
    if not all(side is None or (isinstance(side, int) and side >= 0) for side in sides):
        raise ConfigError(
            f"shapes[{name!r}] must be sizes and None, as in (None, 4), not {shape!r}"
        )
    if form.kind is not Kind.NUMBERS:
        return form
    if None in sides[1:]:
        return Form(Kind.FILE)
    return Form(form.kind, form.dtype, tuple(VARYING if side is None else side for side in sides))


class Gate:
    """Lets only so many threads in at once. A forked child starts with none inside."""

    def __init__(self, width: int | None) -> None:
        self._width = width
        self._gates: dict[int, threading.Semaphore] = {}

    def __call__(self) -> contextlib.AbstractContextManager[Any]:
        if self._width is None:
            return contextlib.nullcontext()
        if (process := os.getpid()) not in self._gates:
            self._gates.setdefault(process, threading.Semaphore(self._width))
        return self._gates[process]


@dataclasses.dataclass(frozen=True)
class Supply:
    """What the core calls. It must not refer to the source, a cycle that no collector could see."""

    dataset: Any
    forms: dict[str, Form]
    gate: Callable[[], contextlib.AbstractContextManager[Any]]

    def __call__(self, position: int) -> list[bytes] | _Failed:
        try:
            with self.gate():
                values = by_field(self.dataset[position])
                for value in filter(is_pil_image, values.values()):
                    value.load()  # It may read from a file that the dataset shares.
            return self._fields(position, values)
        except MemoryError:
            raise
        except Exception as error:
            return failure(position, error)

    def _fields(self, position: int, values: dict[str, Any]) -> list[bytes] | _Failed:
        if values.keys() != self.forms.keys():
            cause = f"has the fields {list(values)}, but the other items have {list(self.forms)}"
            return _failed(
                _Failure.SCHEMA, f"dataset[{position}] {cause}", "give all the same ones"
            )
        fields = []
        for name, form in self.forms.items():
            value = values[name]
            if form.kind is Kind.FILE and (path := forms.path_in(value)) is not None:
                with open(path, "rb") as file:
                    value = file.read()
            try:
                fields.append(bytes(forms.to_buffer(value, form)))
            except Misfit as misfit:
                return _failed(
                    _Failure.SCHEMA,
                    f"dataset[{position}] has {misfit} in the field {name!r}, where the other "
                    f"items have {form}",
                    f"if its size varies, say so, as in shapes={{{name!r}: {_open_shape(form)}}}"
                    if form.kind is Kind.NUMBERS and form.shape
                    else "give it one type in all the items",
                )
        return fields


def failure(position: int, error: Exception) -> _Failed:
    said = traceback.format_exception_only(error)[0].strip()
    cause = f"dataset[{position}] raised {said:.1000}"
    if not isinstance(error, OSError) or _is_pillows(error):
        return _failed(_Failure.DATA, cause, origin=error)
    path = error.filename if isinstance(error.filename, str | bytes | os.PathLike) else None
    if isinstance(error, FileNotFoundError):
        return _failed(_Failure.MISSING_FILE, cause, path=path, origin=error)
    number = error.errno if isinstance(error.errno, int) and 0 < error.errno < 2**31 else 0
    hint = "check the disk or the network; if only the item is bad, raise another kind of exception"
    return _failed(_Failure.STORAGE, cause, hint, path, number, error)


def _is_pillows(error: OSError) -> bool:
    """Pillow calls a damaged image an OSError, though the storage is sound."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return error.errno is None and frame.f_globals.get("__name__", "").startswith("PIL.")


def _open_shape(form: Form) -> tuple[int | None, ...]:
    if form.dtype == "uint8" and len(form.shape) > 1:
        return (None,) * len(form.shape)
    return None, *form.shape[1:]


def _failed(
    kind: _core.memory.Failure,
    cause: str,
    hint: str = "",
    path: Any = None,
    errno: int = 0,
    origin: BaseException | None = None,
) -> _Failed:
    cause_bytes, hint_bytes = (text.encode("utf-8", "backslashreplace") for text in (cause, hint))
    return kind, cause_bytes, hint_bytes, None if path is None else os.fsencode(path), errno, origin
