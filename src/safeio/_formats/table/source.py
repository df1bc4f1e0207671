"""Rows of a table as a source."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, as_list, byte_count, class_names, one_of
from safeio._base.limits import Limits, native_limits
from safeio._formats.forms import Form, Kind
from safeio._formats.label_field import label_among
from safeio._formats.probe import Probe
from safeio._formats.source import Blocks, Source
from safeio._formats.table import classes as naming
from safeio._formats.table.columns import OR_SKIP, Column
from safeio._formats.table.delimited import DelimitedFrame
from safeio._formats.table.files import table_files
from safeio._formats.table.frames import Frame, frame_of
from safeio._formats.table.images import Root, find_root, image_column
from safeio._formats.table.parquet import ParquetFrame
from safeio._formats.table.parquet_file import SIGNATURE
from safeio._formats.table.row_groups import Field, RowGroups, label_field
from safeio._storage.terms import Fetching
from safeio._storage.urls import StorageOptions, shown
from safeio.errors import ConfigError, DataError, SchemaError

DEFAULT_CHUNK_MEMORY = 1 << 30


class TableSource(Source):
    """A table with a row for each sample. A missing cell makes its row a bad record.

    The first field holds the images: paths, encoded bytes, Hugging Face's {bytes, path}, or arrays.
    So does any field that a loader gives the role of an image or a mask. A `label` of strings is
    numbered in sorted order, and other strings come as lists.

    Args:
        table: A dict of columns; a pandas, Polars or Arrow table; a Hugging Face Dataset; a CSV or
            TSV file; or Parquet files, as a path, a list, a folder or a pattern. Files and the
            paths in cells may be URLs.
        fields: Maps each field's name to its column, or lists columns. By default every column is
            a field, the image's first.
        root: The folder from which relative paths start. By default it is a file's own folder or
            the working directory, whichever holds the images.
        classes: The labels' names in the order of their numbers, such as another source's.
        chunk_memory: Bytes of memory for the row groups of Parquet files. They are read as they are
            needed, and shuffled within windows of which it holds two.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, but also for what opening a URL fetches.
        limits: Ceilings on what the input may claim.

    Attributes:
        classes: The classes' names, in the order of their labels. Empty if they have none.
        class_to_idx: The label of each class.
    """

    def __init__(
        self,
        table: Any,
        fields: Mapping[str, Hashable] | Sequence[Hashable] | None = None,
        *,
        root: Path | None = None,
        classes: Iterable[Any] | None = None,
        chunk_memory: int = DEFAULT_CHUNK_MEMORY,
        storage_options: StorageOptions = None,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        wanted, given = _wanted(fields), None if classes is None else class_names(classes)
        chunk_memory, ceilings = byte_count("chunk_memory", chunk_memory), native_limits(limits)
        fetching = Fetching(storage_options, cache_dir, cache_dir_size)
        self._paths = table_files(_names_files(table), storage_options)
        with fetching.opening(self._paths):
            frame = _frame_in(self._paths, wanted, ceilings) if self._paths else frame_of(table)
            path = self._paths[0] if self._paths else None
            find = functools.partial(find_root, given=root, table=path, options=storage_options)
            try:
                names, columns = _choose(frame, wanted, given)
                self._label = label_among(list(names)[1:])
                if isinstance(frame, ParquetFrame):
                    forms = self._open_groups(frame, names, columns, given, find, chunk_memory)
                else:
                    forms = self._open_columns(frame, names, columns, given, find)
            except DataError as error:
                error.path = error.path or (path and shown(path))
                if frame.linenos is not None and error.record is not None:
                    error.lineno = int(frame.linenos[error.record])
                raise
        self._terms = fetching.terms
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self._title = frame.title
        first, *others = forms
        self._text = tuple(name for name in others if forms[name].kind is Kind.TEXT)
        self._first_of_files = [0] if forms[first].kind is Kind.TEXT else []
        self._has_labels = self._label is not None and forms[self._label].kind is Kind.NUMBERS
        self._linenos = frame.linenos
        super().__init__(
            self._table.source(self._first_of_files, ceilings),
            limits,
            table=frame.kept(list(dict.fromkeys(names.values()))),
            fields=names,
            root=self._root.folder,
            classes=given,
            chunk_memory=chunk_memory,
            **fetching.arguments,
        )

    def _open_columns(
        self,
        frame: Frame,
        names: dict[str, Hashable],
        columns: dict[str, Column],
        given: list[str] | None,
        find: Callable[[Column], Root],
    ) -> dict[str, Form]:
        """For a table in memory. Returns each field's form."""
        self.classes: list[str] = given or []
        if (label := self._label) is not None:
            own = frame.class_names(names[label])
            columns[label], classes = naming.numbered(columns[label], given, own)
            self.classes = list(classes)
        first = _checked(columns)
        self._root = find(first)
        self._column: Callable[[str], Column] = {
            name: column for name, column in columns.items() if name == label
        }.__getitem__
        self._table: _core.memory.Table | RowGroups = _core.memory.Table(
            len(first),
            [column.form.native(name, first=column is first) for name, column in columns.items()],
            list(columns.values()),
            *self._root.native(),
            [(row, os.fsencode(file)) for row, file in frame.origins],
            frame.linenos,
        )
        return {name: column.form for name, column in columns.items()}

    def _open_groups(
        self,
        frame: ParquetFrame,
        names: dict[str, Hashable],
        columns: dict[str, Column],
        given: list[str] | None,
        find: Callable[[Column], Root],
        memory: int,
    ) -> dict[str, Form]:
        """As `_open_columns`, for files of which `columns` are only specimens."""
        fields = {name: Field(names[name], column.form) for name, column in columns.items()}
        self.classes = given or []
        if (label := self._label) is not None:
            fields[label], classes = label_field(frame, names[label], columns[label], given)
            self.classes = list(classes)
        name, first = next(iter(columns.items()))
        _require_images(first)
        if first.form.kind is Kind.TEXT:
            first = frame.with_rows(names[name], first)
        self._root = find(first)
        self._table = RowGroups(frame, fields, self._root, memory)
        self._column = self._table.column
        return {name: field.form for name, field in fields.items()}

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label, without reading the images.

        Labels of varying length are padded with zeros. With `on_error="skip"`, a row whose label
        is bad gets -1, so that positions still match.
        """
        one_of("on_error", on_error, ("raise", "skip"))
        if self._label is None or not self._has_labels:
            raise SchemaError(
                f"the table has no field 'label' of names or numbers; it has {self.fields}",
                hint='name its column, as in fields={"data": "file", "label": "species"}',
            )
        with self._terms.applied():
            column = self._column(self._label)
        labels, bad = column.padded(), np.flatnonzero(~column.good)
        if len(bad):
            if on_error == "raise":
                self._native.read(int(bad[0]))
            labels[bad] = np.array(-1).astype(labels.dtype)
        return labels

    def _native_for(self, pixels: Collection[int]) -> _core.Source:
        more = [field for field in pixels if self._names[field] in self._text]
        return (
            self._table.source(self._first_of_files + more, self._limits) if more else self._native
        )

    def _blocks(self) -> Blocks | None:
        return self._table.blocks if isinstance(self._table, RowGroups) else None

    def _marks(self, position: int) -> list[NDArray[Any]]:
        if isinstance(self._table, RowGroups):  # To read one row is to read its whole group.
            return self._table.marks(position)
        return super()._marks(position)

    def _reduce_with_index(self) -> tuple[Any, ...] | None:
        if not isinstance(self._table, RowGroups):
            return None
        native = ("_native", "_limits", "_stored", "_terms")
        return _revived, (type(self), {n: v for n, v in vars(self).items() if n not in native})

    def _files(self) -> list[str]:
        return self._paths

    def _is_remote(self) -> bool:
        return self._root.remote or super()._is_remote()

    def _origin(self) -> str:
        return self._title or super()._origin()


def _revived(kind: type[TableSource], attributes: dict[str, Any]) -> TableSource:
    source = kind.__new__(kind)
    vars(source).update(attributes)
    limits = native_limits(source._arguments["limits"])
    fetching = Fetching(None, *map(source._arguments.get, ("cache_dir", "cache_dir_size")))
    fetching.opening(source._paths)
    source._terms = fetching.terms
    Source.__init__(
        source, source._table.source(source._first_of_files, limits), **source._arguments
    )
    return source


def _wanted(fields: Any) -> dict[str, Hashable] | None:
    if fields is None:
        return None
    if isinstance(fields, Mapping):
        pairs = list(fields.items())
    else:
        pairs = (
            [] if isinstance(fields, set | frozenset) else [(str(c), c) for c in as_list(fields)]
        )
    if not pairs or not all(isinstance(f, str) and isinstance(c, Hashable) for f, c in pairs):
        raise ConfigError(
            f"fields must map each field's name to one column, not {fields!r:.200}",
            hint='as in fields={"data": "file", "label": "species"}',
        )
    return dict(pairs)


def _names_files(table: Any) -> list[Any]:
    """The paths that `table` is, if it is any."""
    given = list(table) if isinstance(table, list | tuple) else [table]
    return given if all(isinstance(path, str | os.PathLike) for path in given) else []


def _frame_in(paths: list[str], wanted: dict[str, Hashable] | None, limits: _core.Limits) -> Frame:
    if paths[0].lower().endswith(".parquet") or Probe(paths[0]).start.startswith(SIGNATURE):
        return ParquetFrame(paths, wanted and wanted.values(), limits.chunk_bytes)
    if len(paths) > 1:
        raise ConfigError(
            f"only Parquet files may be several, and {paths[0]} is none",
            hint='for a list of images, pass {"data": paths}; for several CSV files, join their '
            "sources with safeio.ConcatSource",
        )
    return DelimitedFrame(paths[0], list((wanted or {}).values()))


def _choose(
    frame: Frame, wanted: dict[str, Hashable] | None, classes: list[str] | None
) -> tuple[dict[str, Hashable], dict[str, Column]]:
    """Each field's column, by the table's name for it and as values, with the image's first."""
    names = {
        field: frame.find(name)
        for field, name in (wanted or {str(name): name for name in frame.names}).items()
    }
    if not names:
        raise SchemaError("the table has no column")
    label, image = label_among(names), next(iter(names)) if wanted else None
    columns = {
        field: frame.label_column(name, classes)
        if field == label and field != image
        else frame.column(name, first=field == image)
        for field, name in names.items()
    }
    if image is None:
        image = str(image_column(dict(columns.items())))
        if columns[image].form.kind is Kind.NUMBERS and columns[image].form.shape:
            columns[image] = frame.column(names[image], first=True)
    order = [image, *(field for field in names if field != image)]
    return {field: names[field] for field in order}, {field: columns[field] for field in order}


def _checked(columns: dict[str, Column]) -> Column:
    """The first column, if the table can be loaded at all."""
    first, *others = columns.values()
    for column in others:
        if len(column) != len(first):
            raise SchemaError(
                f"the column {column.name!r} has {len(column):,} rows, but {first.name!r} has "
                f"{len(first):,}",
                dataset=column.name,
                hint="give every column a value for each sample",
            )
    for column in columns.values():
        if column.faults is not None and len(column) > 1 and not column.good.any():
            cause, hint = list(column.complaints)[column.faults[0] - 1]
            raise SchemaError(
                f"no row can be loaded: row 0 {cause}",
                record=0,
                dataset=column.name,
                hint=f"{hint.removesuffix(OR_SKIP)}, or leave the column out of fields=",
            )
    if len(first):
        _require_images(first)
    return first


def _require_images(first: Column) -> None:
    if not first.form.shape:
        raise SchemaError(
            f"the first field takes paths, encoded images or arrays, but its column "
            f"{first.name!r} holds {first.form} a row",
            dataset=first.name,
            hint='name the images\' column first, as in fields={"data": "file", "label": "kind"}',
        )
