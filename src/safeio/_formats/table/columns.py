"""A column as the core takes it, and how arrays and lists of Python's values become one."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio._formats import forms
from safeio._formats.forms import Form, Kind, Misfit
from safeio.errors import SchemaError

OR_SKIP = ', or pass on_error="skip"'
_Int64s = NDArray[np.int64]


class Cells(NamedTuple):
    """For each row, a range of bytes in one of the buffers."""

    buffers: list[Any]
    which: _Int64s
    starts: _Int64s
    sizes: _Int64s

    @classmethod
    def back_to_back(cls, buffers: list[Any], sizes: Sequence[_Int64s]) -> Cells:
        """Each buffer holds the cells whose sizes go with it."""
        starts = [np.cumsum(own) - own for own in sizes]
        return cls(buffers, numbered_runs(sizes), joined(starts), joined(sizes))

    def take(self, rows: Any) -> Cells:
        return Cells(self.buffers, self.which[rows], self.starts[rows], self.sizes[rows])

    def each(self) -> Iterator[bytes]:
        views: dict[int, memoryview] = {}
        for which, start, size in zip(*(part.tolist() for part in self[1:]), strict=True):
            if size and which not in views:
                views[which] = np.frombuffer(self.buffers[which], np.uint8).data
            yield views[which][start : start + size].tobytes() if size else b""


@dataclasses.dataclass
class Column:
    """The values are an array with a row for each of the table's, or cells.

    Attributes:
        names_file: Which cells of an image are paths, and not the image's bytes.
        faults: For each row, 0 if it is good, and otherwise its complaint's number, from 1.
        complaints: Each cause, which goes on from "row 5 ", with its hint.
    """

    name: str
    form: Form
    values: NDArray[Any] | Cells
    names_file: NDArray[np.bool_] | None = None
    faults: NDArray[np.int32] | None = None
    complaints: dict[tuple[str, str], int] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values.sizes if isinstance(self.values, Cells) else self.values)

    @property
    def encoded_name(self) -> bytes:
        return self.name.encode("utf-8", "backslashreplace")

    @property
    def good(self) -> NDArray[np.bool_]:
        return np.ones(len(self), bool) if self.faults is None else np.equal(self.faults, 0)

    def blame(self, rows: Any, cause: str, hint: str) -> None:
        """Makes bad records of `rows`, a position, positions or a mask, unless they are already."""
        if self.faults is None:
            self.faults = np.zeros(len(self), np.int32)
        number = self.complaints.setdefault((cause, hint), len(self.complaints) + 1)
        self.faults[rows] = np.where(self.faults[rows] == 0, number, self.faults[rows])

    def lacks(self, missing: NDArray[np.bool_]) -> Column:
        if missing.any():
            cause = f"has no value in the column {self.name!r}"
            self.blame(missing, cause, f"fill the cell in, or drop the row{OR_SKIP}")
        return self

    def holds_other(self, rows: Any, found: str, hint: str = "") -> None:
        cause = f"has {found} in the column {self.name!r}, where the other rows have {self.form}"
        self.blame(rows, cause, hint or f"correct the cell, or drop the row{OR_SKIP}")

    def take(self, rows: _Int64s) -> Column:
        def own(values: Any) -> Any:
            return None if values is None else values[rows]

        values = self.values.take(rows) if isinstance(self.values, Cells) else self.values[rows]
        return dataclasses.replace(
            self, values=values, names_file=own(self.names_file), faults=own(self.faults)
        )

    def padded(self) -> NDArray[Any]:
        """A copy of its numbers, with zeros after the shorter rows."""
        if not isinstance(self.values, Cells):
            return self.values.copy()
        longest, dtype = int(self.values.sizes.max(initial=0)), self.form.dtype
        rows = bytearray().join(cell.ljust(longest, b"\0") for cell in self.values.each())
        return np.frombuffer(rows, dtype).reshape(len(self), *self.form.shape)

    def texts(self, rows: Any = slice(None)) -> list[str]:
        assert isinstance(self.values, Cells)
        return [cell.decode("utf-8", "surrogateescape") for cell in self.values.take(rows).each()]


def joined(parts: Sequence[Any]) -> _Int64s:
    return np.concatenate([np.empty(0, np.int64), *parts], dtype=np.int64)


def numbered_runs(runs: Sequence[Any]) -> _Int64s:
    """For each entry of each run, the run's number."""
    return np.repeat(np.arange(len(runs)), np.array([len(run) for run in runs], np.int64))


def unsupported(name: str, found: str) -> SchemaError:
    return SchemaError(
        f"the column {name!r} holds {found}, but a field takes paths, encoded images, text, "
        "numbers, or lists of numbers",
        dataset=name,
        hint="convert the column, or name the others in fields=",
    )


def from_numbers(name: str, values: Any) -> Column:
    """An array of numbers, whose first axis counts the rows. A lone NaN is a missing cell."""
    array = np.ascontiguousarray(forms.as_array(values))
    array = array.copy() if array.ndim == 1 else array  # It is small, and a DataFrame's may change.
    column = Column(name, Form(Kind.NUMBERS, array.dtype, array.shape[1:]), array)
    if isinstance(values, np.ma.MaskedArray):
        column.lacks(np.asarray(np.ma.getmaskarray(values).any(tuple(range(1, array.ndim)))))
    return column.lacks(np.isnan(array)) if array.ndim == 1 and array.dtype.kind == "f" else column


def from_texts(name: str, texts: Sequence[str]) -> Column:
    encoded = [text.encode("utf-8", "surrogateescape") for text in texts]
    sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return Column(name, Form(Kind.TEXT), Cells.back_to_back([b"".join(encoded)], [sizes]))


def from_objects(
    name: str, values: Sequence[Any], *, first: bool, form: Form | None = None
) -> Column:
    """Bytes and contiguous arrays are held, and not copied. By default the values tell the form."""
    types = set(map(type, values))
    try:
        if form is None and types <= {str}:
            return from_texts(name, values)
        if form is None and types <= {int, float, bool}:
            return from_numbers(name, values)
    except (UnicodeEncodeError, Misfit):
        pass  # The rows at fault are found below.
    missing = np.fromiter(map(forms.is_missing, values), bool, len(values))
    try:
        form = form or (
            Form(Kind.TEXT) if missing.all() else forms.common_form(values, first=first)
        )
    except Misfit as misfit:
        raise unsupported(name, f"values such as {misfit}") from None
    rows = np.arange(len(values))
    cells = Cells([b""] * len(values), rows, np.zeros_like(rows), np.zeros_like(rows))
    column = Column(
        name, form, cells, np.zeros(len(values), bool) if form.kind is Kind.FILE else None
    )
    for row in np.flatnonzero(~missing).tolist():
        try:
            _fill(column, cells, row, values[row])
        except Misfit as misfit:
            column.holds_other(row, str(misfit))
    column.lacks(missing)
    if form.kind is Kind.NUMBERS and not form.shape:
        column.values = np.zeros(len(values), form.dtype)
        column.values[column.good] = np.concatenate([b for b in cells.buffers if len(b)])
    return column


def _fill(column: Column, cells: Cells, row: int, value: Any) -> None:
    if column.names_file is not None and (path := forms.path_in(value)) is not None:
        buffer, column.names_file[row] = forms.text_bytes(path), True
    else:
        buffer = forms.to_buffer(value, column.form)
    cells.buffers[row], cells.sizes[row] = buffer, memoryview(buffer).nbytes
