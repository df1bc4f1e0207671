"""The form that Python's values have in common, and their bytes in that form."""

from __future__ import annotations

import collections
import dataclasses
import enum
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.pictures import array_file, is_pil_image, looks_like_pixels, pil_file

VARYING = -1
_MOST_COORDINATES = 5  # Rows of so few whole numbers are boxes, and no mask.


class Kind(enum.Enum):
    FILE = "an image"
    TEXT = "text"
    NUMBERS = "numbers"


class Misfit(Exception):
    """A value that cannot have its field's form. Its argument says what it is instead."""


@dataclasses.dataclass(frozen=True)
class Form:
    kind: Kind
    dtype: np.dtype[Any] = dataclasses.field(default_factory=lambda: np.dtype(np.uint8))
    shape: tuple[int, ...] = (VARYING,)

    def native(self, name: str, *, first: bool) -> tuple[bytes, str, tuple[int, ...], bool]:
        encoded = first and self.kind is not Kind.NUMBERS
        return os.fsencode(name), self.dtype.name, self.shape, encoded

    def __str__(self) -> str:
        if self.kind is not Kind.NUMBERS:
            return str(self.kind.value)
        return _numbers_text(self.dtype, self.shape).replace(str(VARYING), "any")


_WHOLE_NUMBER = Form(Kind.NUMBERS, np.dtype(np.int64), ())


def is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return value != value
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def is_file_struct(value: Any) -> bool:
    """Whether it is Hugging Face's {bytes, path}."""
    return isinstance(value, Mapping) and bool(value) and value.keys() <= {"bytes", "path"}


def common_form(values: Sequence[Any], *, first: bool) -> Form:
    """The form of most of the values that are there. If none has any, it is a `Misfit`."""
    present = [value for value in values if not is_missing(value)]
    kinds = [_kind(value) for value in present]
    votes = collections.Counter(kind for kind in kinds if kind is not None)
    if not votes:
        raise Misfit(described(present[0]) if present else "no value")
    kind = votes.most_common(1)[0][0]
    if kind is Kind.TEXT and votes[Kind.FILE]:  # Paths among images.
        return Form(Kind.FILE)
    if kind is not Kind.NUMBERS:
        return Form(kind)
    arrays = [as_array(value) for value, own in zip(present, kinds, strict=True) if own is kind]
    return _form_of_arrays([array for array in arrays if array.size] or arrays, arrays, first)


def to_buffer(value: Any, form: Form) -> Any:
    """The value's bytes, as an object with the buffer protocol. It copies only to convert."""
    # The usual two come first, since a dataset's every item passes here with the GIL held.
    if type(value) is bytes and form.kind is Kind.FILE:
        return value
    if type(value) is int and form == _WHOLE_NUMBER and abs(value) < 2**63:
        return np.array([value], np.int64)
    if is_missing(value) and not (isinstance(value, float) and form.dtype.kind == "f"):
        raise Misfit("no value")
    if form.kind is Kind.NUMBERS:
        return _fitted(as_array(value), form)
    if form.kind is Kind.TEXT:
        return text_bytes(value)
    if is_file_struct(value):
        return to_buffer(value.get("bytes"), form)
    if isinstance(value, bytes | bytearray | memoryview):
        return value if memoryview(value).c_contiguous else bytes(value)
    if is_pil_image(value):
        return pil_file(value)
    array = as_array(value)
    if array.ndim == 1 and array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if not looks_like_pixels(array):
        raise Misfit(_numbers_text(array.dtype, array.shape))
    return array_file(array)


def path_in(value: Any) -> Any:
    """The path, if a value of an image field is one."""
    if is_file_struct(value) and is_missing(value.get("bytes")):
        value = value.get("path")
    return value if isinstance(value, str | os.PathLike) else None


def text_bytes(value: Any) -> bytes:
    try:
        if isinstance(value, str | os.PathLike):
            return os.fsdecode(value).encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        pass
    raise Misfit(described(value))


def as_array(value: Any) -> NDArray[Any]:
    """Numbers in the machine's byte order, or a `Misfit`."""
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        if array.dtype == object and array.ndim > 0:  # As pandas holds lists of lists.
            array = np.asarray([np.asarray(part).tolist() for part in array])
    except (TypeError, ValueError, OverflowError):
        raise Misfit(described(value)) from None
    if array.dtype.kind not in "biufc":
        raise Misfit(described(value))
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def described(value: Any) -> str:
    return f"the {type(value).__name__} {value!r:.50}"


def _kind(value: Any) -> Kind | None:
    if isinstance(value, str | os.PathLike):
        return Kind.TEXT
    if isinstance(value, bytes | bytearray | memoryview):
        return Kind.FILE
    if is_file_struct(value) or is_pil_image(value):
        return Kind.FILE
    try:
        as_array(value)
    except Misfit:
        return None
    return Kind.NUMBERS


def _form_of_arrays(filled: list[NDArray[Any]], arrays: list[NDArray[Any]], first: bool) -> Form:
    """An empty list has no type or shape of its own, so `filled` leaves those out."""
    one, dtype = filled[0], np.result_type(*{array.dtype for array in filled})
    is_bytes = dtype == np.uint8
    may_be_file = first and is_bytes and one.ndim == 1
    if may_be_file and _core.identify(one[:4096].tobytes()) == _core.Content.IMAGE:
        return Form(Kind.FILE)
    shapes = collections.Counter(array.shape for array in arrays)
    if len(shapes) == 1:
        return Form(Kind.NUMBERS, dtype, one.shape)
    rank = collections.Counter(array.ndim for array in filled).most_common(1)[0][0]
    if rank == 0:
        return Form(Kind.NUMBERS, dtype, ())
    tails = collections.Counter(array.shape[1:] for array in filled if array.ndim == rank)
    is_wide = is_bytes or one.shape[-1:] > (_MOST_COORDINATES,)
    if ((len(tails) > 1 and is_wide) or (first and is_bytes)) and looks_like_pixels(one):
        return Form(Kind.FILE)
    return Form(Kind.NUMBERS, dtype, (VARYING, *tails.most_common(1)[0][0]))


def _fitted(array: NDArray[Any], form: Form) -> NDArray[Any]:
    varies = form.shape[:1] == (VARYING,)
    if varies:
        fits = array.ndim > 0 and (array.shape[1:] == form.shape[1:] or len(array) == 0)
    else:
        fits = array.shape == form.shape
    if fits and array.dtype == form.dtype:
        return np.ascontiguousarray(array)
    if fits and (array.dtype.kind != "c" or form.dtype.kind == "c"):
        with np.errstate(invalid="ignore", over="ignore"):
            cast = np.ascontiguousarray(array, form.dtype)
        if form.dtype.kind in "fc" or np.array_equal(cast.reshape(array.shape), array):
            return cast
    raise Misfit(_numbers_text(array.dtype, array.shape) if array.ndim else f"the number {array}")


def _numbers_text(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    return f"{dtype} of the shape {shape}" if shape else f"one {dtype}"
