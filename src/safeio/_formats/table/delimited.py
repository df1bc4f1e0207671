"""CSV and TSV files, as people and spreadsheets write them."""

from __future__ import annotations

import codecs
import collections
import csv
import io
import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from safeio import _core
from safeio._formats.folder.class_folders import has_image_name
from safeio._formats.probe import Probe
from safeio._formats.table import cell_text
from safeio._formats.table.columns import Column, from_texts
from safeio._formats.table.frames import Frame
from safeio._storage import files
from safeio._storage.paths import storage_error
from safeio.errors import FormatError

_SEPARATORS = ",\t;|"
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")
_FIRST_ROWS = 100  # That show the separator and the header.

_Row = tuple[int, list[str]]


class DelimitedFrame(Frame):
    """`wanted` are the columns that the user named, which show where the header is."""

    def __init__(self, path: str, wanted: Sequence[Hashable]) -> None:
        text = _text_of(path)
        self._separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
        rows = list(_rows(text, self._separator, path))
        top = _header_place(rows[:_FIRST_ROWS], wanted, path)
        self._header = header = rows[top][1]
        rows = [row for row in rows[top + 1 :] if row[1] != header]  # Joined files repeat it.
        self._rows = [cells for _, cells in rows]
        super().__init__(path, [name for name in header if name], "")
        self.origins = [(0, path)]
        self.linenos = np.array([lineno for lineno, _ in rows], np.int64)

    def find(self, wanted: Hashable) -> Hashable:
        alike = [name for name in self.names if _folded(name) == _folded(wanted)]
        return super().find(alike[0] if len(alike) == 1 else wanted)

    def column(self, name: Hashable, *, first: bool = False) -> Column:
        cells = self._cells(name)
        if first or any(map(has_image_name, cells[:_FIRST_ROWS])):
            return self._text(name, [cell.replace("\\", "/") for cell in cells])
        column = cell_text.numbers(str(name), cells, self._separator, is_label=False)
        return self._text(name, cells) if column is None else self._checked(column)

    def label_column(self, name: Hashable, classes: list[str] | None) -> Column:
        cells, column = self._cells(name), None
        if not set(classes or ()).intersection(cells):
            column = cell_text.numbers(str(name), cells, self._separator, is_label=True)
        return self._text(name, cells) if column is None else self._checked(column)

    def kept(self, names: Sequence[Hashable]) -> Any:
        return self.table

    def _cells(self, name: Hashable) -> list[str]:
        at = self._header.index(str(name))
        return [row[at] if at < len(row) else "" for row in self._rows]

    def _text(self, name: Hashable, cells: list[str]) -> Column:
        empty = np.array([not cell for cell in cells], bool)
        return self._checked(from_texts(str(name), cells).lacks(empty))

    def _checked(self, column: Column) -> Column:
        """In a row that is too long, any cell may be in the wrong column."""
        width = len(self._header)
        if long := [i for i, row in enumerate(self._rows) if len(row) > width]:
            column.blame(
                long,
                f"has more cells than the header's {width}",
                f"put quotes around a cell that holds {self._separator!r}, or name every column",
            )
        return column


def _text_of(path: str) -> str:
    file = Probe(path)
    starts_as_text = file.is_plain_text or _core.is_text(file.start.partition(b"\n")[0])
    if file.content != _core.Content.UNKNOWN or not starts_as_text or not file.text.strip():
        raise FormatError(
            f"expected a CSV, TSV or Parquet file, but found {file}",
            path=path,
            hint="read it with pandas, and pass the DataFrame" if file.start else None,
        )
    try:
        with files.open(path) as stream:
            data = stream.read()
    except OSError as error:
        raise storage_error("read it", path, error) from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(
            f"the text is not {error.encoding.upper()}: {error.reason}",
            path=path,
            lineno=error.object.count(b"\n", 0, error.start) + 1,
            hint='save it as "CSV UTF-8"',
        ) from None
    if control := _CONTROL.search(text := text.removesuffix("\x1a")):
        raise FormatError(
            f"the text has the control character {control[0]!r}",
            path=path,
            lineno=text.count("\n", 0, control.start()) + 1,
            hint="remove it; if the file is damaged, copy or write it again",
        )
    return text


def _rows(text: str, separator: str, path: str | None) -> Iterator[_Row]:
    """Each row that isn't empty, with its line, and without blank cells at its end.

    Without a `path` to blame, it ends at a fault.
    """
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    lineno = 1
    try:
        for row in reader:
            cells = [cell.strip().lstrip("\ufeff") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield lineno, cells
            lineno = reader.line_num + 1
    except csv.Error as error:
        if path is not None:
            raise FormatError(
                f"the row cannot be split into cells: {error}",
                path=path,
                lineno=lineno,
                hint="close each quote at its cell's end, and double one that is inside a cell",
            ) from None


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows it splits. In a tie, commas are more likely to be within the cells."""
    rows = itertools.islice(_rows(text[: 1 << 20], separator, None), _FIRST_ROWS)
    split = [len(cells) > 1 for _, cells in rows]
    if not any(split[:1]) and 4 * sum(split) <= len(split):
        return 0, False
    return sum(split), separator != ","


def _header_place(rows: Sequence[_Row], wanted: Sequence[Hashable], path: str) -> int:
    """Rows above the header are titles and comments."""
    if not rows:
        raise FormatError("the table has no header, and no rows", path=path)
    names, widths = set(map(_folded, wanted)), collections.Counter(len(row[1]) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    for place, (_, cells) in enumerate(rows):
        if names and names <= set(map(_folded, cells)):
            return place
    for place, (lineno, cells) in enumerate(rows):
        if any(map(has_image_name, cells)):
            raise FormatError(
                f"the table has no header above its first row, {', '.join(cells)!r:.80}",
                path=path,
                lineno=lineno,
                hint="add a first line that names the columns, such as: file,label",
            )
        if len(cells) >= width and not re.match(r"#.", cells[0]):
            return place
    return 0


def _folded(name: Hashable) -> str:
    return str(name).strip().casefold()
