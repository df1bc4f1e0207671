"""Parquet files as one table, of which only the footers are read on opening."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from safeio._base.optional import import_extra
from safeio._formats.forms import VARYING, Form, Kind
from safeio._formats.table.arrow import from_arrow, is_file_struct
from safeio._formats.table.columns import Column, joined, numbered_runs
from safeio._formats.table.frames import Frame
from safeio._formats.table.parquet_file import Files, Groups, ParquetFile
from safeio._storage.files import at_once
from safeio._storage.urls import is_url
from safeio.errors import FormatError, LimitError, SchemaError

_T = TypeVar("_T")
_R = TypeVar("_R")

_AT_ONCE = 128  # Files or groups whose results are held together.
_MOST_SPECIMENS = 8  # Row groups that are tried, if the first ones are damaged.


class ParquetFrame(Frame):
    """Its row groups are numbered through all files. Only the `wanted` columns can be read.

    Attributes:
        starts: Each group's first row, and then the number of rows.
        sizes: The memory that each group takes.
    """

    def __init__(self, paths: list[str], wanted: Iterable[Hashable] | None, most: int) -> None:
        """No group may take more than `most` bytes."""
        import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        self.remote = any(map(is_url, paths))
        self._wanted = None if wanted is None else set(wanted)
        self._files: list[ParquetFile] = []
        self._schemas: list[tuple[str, Any]] = []  # Those that differ, each with its first file.
        groups = self._open(paths)
        names = [
            name for name in self._schemas[0][1].names if not name.startswith("__index_level_")
        ]
        super().__init__(paths, names, "")
        self._file_of = numbered_runs([own.rows for own in groups])
        self._numbers = joined([own.numbers for own in groups])
        self.sizes = joined([own.sizes for own in groups])
        if self.sizes.max(initial=0) > most:
            self._too_large(int(self.sizes.argmax()), most)
        self.starts = np.append(0, joined([own.rows for own in groups]).cumsum())
        self._values = {
            name: joined([own.values.get(name, own.rows) for own in groups])
            for name in {name for own in groups for name in own.values}
        }
        firsts = self.starts[np.searchsorted(self._file_of, np.arange(len(paths)))]
        self.origins = list(zip(firsts.tolist(), paths, strict=True))
        self._types: dict[Hashable, Any] = {}

    def column(self, name: Hashable, *, first: bool = False) -> Column:
        """The whole column's form, with one group's rows, or none if the type tells all."""
        import pyarrow as pa

        kind = self.type_of(name)
        column = from_arrow(str(name), pa.chunked_array([], kind), first=first)
        if name in self._values:
            column = from_arrow(str(name), self._specimen(name), first=first)
            column.form = self._form_of_lists(name, column.form)
        elif self._wanted is None and column.form.shape and not self._has_file_struct():
            column = self.with_rows(name, column)  # Only their cells tell which holds the images.
        return column

    def with_rows(self, name: Hashable, column: Column) -> Column:
        return column if len(column) else from_arrow(column.name, self._specimen(name), first=False)

    def class_names(self, name: Hashable) -> list[str] | None:
        names = _hugging_face_names(self._schemas[0][1], name)
        for path, schema in self._schemas[1:]:
            if _hugging_face_names(schema, name) != names:
                self._disagree(name, path, "has other class names in this file")
        return names

    def kept(self, names: Sequence[Hashable]) -> Any:
        return self.table

    def type_of(self, name: Hashable) -> Any:
        """The Arrow type that holds the column's values in all files."""
        import pyarrow as pa

        if name not in self._types:
            common = pa.schema([])
            for path, schema in self._schemas:
                if schema.names.count(name) != 1:
                    self._disagree(name, path, "is not in this file, or not just once")
                kind = schema.field(name).type
                own = pa.schema(
                    {"values": kind.value_type if pa.types.is_dictionary(kind) else kind}
                )
                try:
                    common = pa.unify_schemas([common, own], promote_options="permissive")
                except pa.ArrowException:
                    self._disagree(name, path, f"is {kind} in this file")
            self._types[name] = common.types[0]
        return self._types[name]

    def file_of(self, group: int) -> ParquetFile:
        return self._files[int(self._file_of[group])]

    def read(self, group: int, names: Iterable[Hashable]) -> dict[Hashable, Any]:
        """Columns of one group, whose strings may be dictionaries. Damage is a FormatError."""
        import pyarrow as pa

        file, unique = self.file_of(group), list(map(str, dict.fromkeys(names)))
        table = file.read(int(self._numbers[group]), unique, int(self.sizes[group]))
        columns: dict[Hashable, Any] = {name: table[name] for name in unique}
        for name, values in columns.items():
            kind = self.type_of(name)
            if values.type not in (kind, pa.dictionary(pa.int32(), kind)) and not is_file_struct(
                values.type
            ):
                columns[name] = values.cast(kind, safe=False)
        return columns

    def each(self, name: Hashable) -> Iterator[Any]:
        """A small column, group after group. That of a damaged group is null."""
        import pyarrow as pa

        kind, rows = self.type_of(name), np.diff(self.starts)

        def one(group: int) -> Any:
            try:
                return self.read(group, [name])[name].cast(kind).combine_chunks()
            except FormatError:
                return pa.nulls(int(rows[group]), kind)

        return self._map(one, range(len(rows)))

    def _open(self, paths: list[str]) -> list[Groups]:
        def one(path: str) -> tuple[ParquetFile, Any, Groups]:
            file = ParquetFile(files, path)
            return file, *file.survey(self._wanted)

        files, groups, seen = Files(), [], set()
        for file, schema, own in self._map(one, paths):
            self._files.append(file)
            groups.append(own)
            if (key := schema.serialize().to_pybytes()) not in seen:
                seen.add(key)
                self._schemas.append((file.path, schema))
        return groups

    def _map(self, function: Callable[[_T], _R], items: Sequence[_T]) -> Iterator[_R]:
        for start in range(0, len(items), _AT_ONCE):
            yield from (at_once if self.remote else map)(function, items[start : start + _AT_ONCE])

    def _has_file_struct(self) -> bool:
        return any(map(is_file_struct, self._schemas[0][1].types))

    def _specimen(self, name: Hashable) -> Any:
        """The column of the first group that is whole and, if it holds lists, has some numbers."""
        import pyarrow as pa

        rows = np.diff(self.starts)
        empty = self._values.get(str(name), rows) <= rows
        for group in np.argsort(empty, kind="stable")[:_MOST_SPECIMENS].tolist():
            with contextlib.suppress(FormatError):
                return self.read(group, [name])[name]
        return pa.chunked_array([], self.type_of(name))

    def _form_of_lists(self, name: Hashable, form: Form) -> Form:
        """Lists keep the length that one group's have only if all groups count as many numbers."""
        import pyarrow as pa

        kind = self.type_of(name)
        fixed = pa.types.is_fixed_size_list(kind) or isinstance(kind, pa.BaseExtensionType)
        if form.kind is not Kind.NUMBERS or fixed or VARYING in form.shape:
            return form
        if np.array_equal(self._values[str(name)], np.diff(self.starts) * math.prod(form.shape)):
            return form
        return Form(Kind.NUMBERS, form.dtype, (VARYING, *form.shape[1:]))

    def _too_large(self, group: int, most: int) -> NoReturn:
        raise LimitError(
            f"row group {self._numbers[group]} takes {self.sizes[group]:,} bytes of memory, past "
            f"the limit of {most:,}",
            path=self.file_of(group).path,
            hint="write the file with a smaller row_group_size, or raise "
            "limits=safeio.Limits(chunk_bytes=...)",
        )

    def _disagree(self, name: Hashable, path: str, how: str) -> NoReturn:
        first, schema = self._schemas[0]
        raise SchemaError(
            f"the files disagree: the column {name!r}, of {schema.field(name).type} in {first}, "
            f"{how}",
            path=path,
            dataset=str(name),
            hint="pass only the files of one table",
        )


def _hugging_face_names(schema: Any, name: Hashable) -> list[str] | None:
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][name]
        return [str(each) for each in feature["names"]]
    except (TypeError, LookupError, ValueError):
        return None
