"""The rows of Parquet files, read a group at a time and kept within a budget."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.cpus import default_threads
from safeio._formats.forms import Form, Kind
from safeio._formats.positions import Blocks
from safeio._formats.table import classes as naming
from safeio._formats.table.arrow import from_arrow, in_form
from safeio._formats.table.columns import Column
from safeio._formats.table.images import Root
from safeio._formats.table.parquet import ParquetFrame

_WINDOW_SHARE = 3 / 8  # Of the budget, which holds two windows and what is read beyond them.
_FURTHEST = 1 << 16  # Rows that are looked ahead at, since each costs a little.
_LOCAL_READERS, _REMOTE_READERS = 8, 32


@dataclasses.dataclass(frozen=True)
class Field:
    """How a group's column becomes a field. `convert` is for labels."""

    column: Hashable
    form: Form
    convert: Callable[[Any], Column] | None = None

    def of(self, values: Any, *, first: bool = False) -> Column:
        if self.convert is not None:
            return self.convert(values)
        return in_form(str(self.column), values, self.form, first=first)


def label_field(
    frame: ParquetFrame, name: Hashable, column: Column, given: list[str] | None
) -> tuple[Field, list[str]]:
    """The labels, numbered as if the whole column were in memory, and their names."""
    import pyarrow as pa
    import pyarrow.compute as pc

    own, form = frame.class_names(name), column.form

    def numbered(values: Any) -> tuple[Column, list[str]]:
        return naming.numbered(from_arrow(str(name), values, first=False), given, own)

    is_text = form.kind is Kind.TEXT
    if form.shape and not is_text:
        return Field(name, form), given or own or []
    kind = frame.type_of(name)
    distinct = pa.nulls(0, kind)  # `pa.array` would import pandas, which takes longer than opening.
    if given if is_text else (form.dtype.kind in "ib" and (own or not given)):
        labels, classes = numbered(distinct)  # No row's label depends on the other rows.
        return Field(name, labels.form, lambda values: numbered(values)[0]), classes

    found = [distinct]
    for values in frame.each(name):
        found.append(pc.unique(values))
        if not given and naming.are_no_classes(from_arrow(str(name), found[-1], first=False)):
            return Field(name, form), []
        if sum(map(len, found[1:])) > len(found[0]):
            found = [pc.unique(pa.chunked_array(found))]
    distinct = pc.unique(pa.chunked_array(found))
    labels, classes = numbered(distinct)

    def convert(values: Any) -> Column:
        return labels.take(np.asarray(pc.index_in(values.cast(kind), distinct), np.int64))

    return Field(name, labels.form, convert), classes


class RowGroups:
    """The first of the `fields` holds the images."""

    def __init__(
        self, frame: ParquetFrame, fields: dict[str, Field], root: Root, memory: int
    ) -> None:
        self._frame, self._fields, self._root, self._memory = frame, fields, root, memory
        self._forms = [
            f.form.native(name, first=not i) for i, (name, f) in enumerate(fields.items())
        ]
        window, self._reach, budget = _plan(np.diff(frame.starts), frame.sizes, memory)
        largest = int(frame.sizes.max(initial=1))
        most = _REMOTE_READERS if frame.remote else min(default_threads(), _LOCAL_READERS)
        # While it is decoded, a group takes three times its size.
        self._threads = min(most, max(budget // (4 * largest), 2))
        self.blocks: Blocks | None = Blocks(frame.starts[:-1], window)
        of_paths = next(iter(fields.values())).form.kind is Kind.TEXT
        if not len(frame.sizes) or (of_paths and frame.sizes.sum() <= budget):
            self.blocks, self._threads = None, 0  # The images are elsewhere, in any order.
        self._native = _core.memory.RowGroups(
            _Load(frame, list(fields.values()), self._forms, root.native()),
            frame.starts.tolist(),
            frame.sizes.tolist(),
            [(row, os.fsencode(path)) for row, path in frame.origins],
            budget,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return RowGroups, (self._frame, self._fields, self._root, self._memory)

    def source(self, of_files: Sequence[int], limits: _core.Limits) -> _core.Source:
        return self._native.source(self._forms, of_files, self._threads, self._reach, limits)

    def column(self, name: str) -> Column:
        """All rows of a small field."""
        import pyarrow as pa

        field = self._fields[name]
        parts = list(self._frame.each(field.column))
        return field.of(pa.chunked_array(parts, self._frame.type_of(field.column)))

    def marks(self, position: int) -> list[NDArray[Any]]:
        group = int(np.searchsorted(self._frame.starts, position, "right")) - 1
        return [np.array([self._frame.file_of(group).checksum, position], "<i8")]


@dataclasses.dataclass(frozen=True)
class _Load:
    """It runs on I/O threads. The core holds it, so it must not hold the core's object."""

    frame: ParquetFrame
    fields: list[Field]
    forms: list[Any]
    root: tuple[bytes, bytes]

    def __call__(self, group: int) -> _core.memory.Table:
        stored = self.frame.read(group, [field.column for field in self.fields])
        columns = [f.of(stored[f.column], first=not i) for i, f in enumerate(self.fields)]
        start, end = self.frame.starts[group : group + 2].tolist()
        origins = [(0, os.fsencode(self.frame.file_of(group).path))]
        return _core.memory.Table(
            end - start, self.forms, columns, *self.root, origins, None, start
        )


def _plan(rows: NDArray[np.int64], sizes: NDArray[np.int64], memory: int) -> tuple[int, int, int]:
    """How many rows are mixed at once, how many are read ahead, and the bytes that this takes.

    It reckons with the largest rows, so that no group is dropped before its window is over.
    """
    order = np.argsort(-sizes / rows, kind="stable")
    counts, costs = np.append(0, rows[order].cumsum()), np.append(0, sizes[order].cumsum())
    window = max(int(np.interp(memory * _WINDOW_SHARE, costs, counts)), int(rows.max(initial=1)))
    reach = min(window * 2 // 3 + 1, _FURTHEST)
    needed = np.interp([window, window, reach], counts, costs).sum()
    return window, reach, max(memory, int(needed), 4 * int(sizes.max(initial=0)))
