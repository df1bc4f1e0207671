"""Rows of a table as a source."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, as_list, one_of
from safeio._base.limits import Limits, native_limits
from safeio._formats.forms import Kind
from safeio._formats.label_field import label_among
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._formats.table import classes as naming
from safeio._formats.table.columns import OR_SKIP, Column
from safeio._formats.table.delimited import DelimitedFrame
from safeio._formats.table.frames import Frame, frame_of
from safeio._formats.table.images import find_root, image_column
from safeio._formats.table.parquet import SIGNATURE, ParquetFrame
from safeio._storage.paths import existing_path
from safeio.errors import ConfigError, DataError, FormatError, SchemaError


class TableSource(Source):
    """A table with a row for each sample. A missing cell makes its row a bad record.

    The first field holds the images: paths, encoded bytes, Hugging Face's {bytes, path}, or arrays.
    So does any field that a loader gives the role of an image or a mask. A `label` of strings is
    numbered in sorted order, and other strings come as lists.

    Args:
        table: A dict of columns; a pandas, Polars or Arrow table; a Hugging Face Dataset; a CSV or
            TSV file; or Parquet files, as a path, a list, a folder or a pattern.
        fields: Maps each field's name to its column, or lists columns. By default every column is
            a field, the image's first.
        root: The folder from which relative paths start. By default it is a file's own folder or
            the working directory, whichever holds the images.
        classes: The labels' names in the order of their numbers, such as another source's.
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
        limits: Limits | None = None,
    ) -> None:
        wanted, given = _wanted(fields), naming.given_classes(classes)
        frame = _frame(table, wanted)
        path = frame.origins[0][1] if frame.origins else None
        try:
            names, columns = _choose(frame, wanted, given)
            self._label, self.classes = _number_labels(frame, names, columns, given)
            first = _checked(columns)
            root = find_root(first, root, path)
        except DataError as error:
            error.path = error.path or path
            if frame.linenos is not None and error.record is not None:
                error.lineno = int(frame.linenos[error.record])
            raise
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self._title = frame.title
        self._text = tuple(n for n in list(columns)[1:] if columns[n].form.kind is Kind.TEXT)
        self._first_of_files = [0] if first.form.kind is Kind.TEXT else []
        self._table = _core.memory.Table(
            len(first),
            [column.form.native(name, first=column is first) for name, column in columns.items()],
            list(columns.values()),
            os.fsencode(os.path.join(root, "")),
            [(row, os.fsencode(file)) for row, file in frame.origins],
            frame.linenos,
        )
        self._paths = [file for _, file in frame.origins]
        self._linenos = frame.linenos
        super().__init__(
            self._table.source(self._first_of_files, native_limits(limits)),
            limits,
            table=frame.kept(list(dict.fromkeys(names.values()))),
            fields=names,
            root=root,
            classes=given,
        )

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label, without reading the images.

        Labels of varying length are padded with zeros. With `on_error="skip"`, a row whose label
        is bad gets -1, so that positions still match.
        """
        one_of("on_error", on_error, ("raise", "skip"))
        column = self._label
        if column is None or column.form.kind is not Kind.NUMBERS:
            raise SchemaError(
                f"the table has no field 'label' of names or numbers; it has {self.fields}",
                hint='name its column, as in fields={"data": "file", "label": "species"}',
            )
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

    def _files(self) -> list[str]:
        return self._paths

    def _origin(self) -> str:
        return self._title or super()._origin()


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


def _frame(table: Any, wanted: dict[str, Hashable] | None) -> Frame:
    given = table if isinstance(table, list | tuple) else [table]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        return frame_of(table)
    paths = [file for path in given for file in _files_at(os.fspath(path))]
    start = Probe(paths[0]).start
    if start.startswith(SIGNATURE) or paths[0].lower().endswith(".parquet"):
        return ParquetFrame(paths)
    if len(paths) > 1:
        raise ConfigError(
            f"only Parquet files may be several, and {paths[0]} is none",
            hint='for a list of images, pass {"data": paths}; for several CSV files, join their '
            "sources with safeio.ConcatSource",
        )
    return DelimitedFrame(paths[0], list((wanted or {}).values()))


def _files_at(path: str) -> list[str]:
    if not os.path.exists(path) and (matches := glob.glob(path)):
        return [existing_path("table", match) for match in sorted(matches)]
    path = existing_path("table", path)
    if not os.path.isdir(path):
        return [path]
    if files := glob.glob(os.path.join(glob.escape(path), "*.parquet")):
        return sorted(files)
    raise FormatError(
        "the folder holds no .parquet file", path=path, hint="for images, use safeio.FolderSource"
    )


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


def _number_labels(
    frame: Frame, names: dict[str, Hashable], columns: dict[str, Column], given: list[str] | None
) -> tuple[Column | None, list[str]]:
    """Replaces the label's column, and returns it with the classes' names."""
    if (label := label_among(list(names)[1:])) is None:
        return None, given or []
    columns[label], classes = naming.numbered(
        columns[label], given, frame.class_names(names[label])
    )
    return columns[label], list(classes)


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
    if len(first) and not first.form.shape:
        raise SchemaError(
            f"the first field takes paths, encoded images or arrays, but its column "
            f"{first.name!r} holds {first.form} a row",
            dataset=first.name,
            hint='name the images\' column first, as in fields={"data": "file", "label": "kind"}',
        )
    return first
