"""Reads the files of numbers that MXNet's iterators take: CSV, LibSVM and IDX."""

from __future__ import annotations

import decimal
import gzip
import math
import os
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import warn
from safeio._outputs.csr import CSR, from_counts
from safeio._storage.paths import existing_path, storage_error
from safeio.errors import DataError, FormatError, SchemaError

_Line = tuple[int, str]
_CHUNK = 2**20  # Numbers that are parsed at once.
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.A)
_PAIRS = re.compile(r"(\s+\d+:[^\s:_]+)*", re.A)
_QUERY = re.compile(r"\s+qid:\d+")


def read_csv(name: str, given: Any, width: int, dtype: str, limits: Limits | None) -> NDArray[Any]:
    """Rows of `width` numbers. `name` is the keyword that gave the path."""
    chunks = []
    for path, lines in _texts(name, given, limits):
        lines = _without_headings(path, [line for line in lines if line[1].strip(',;" \t')])
        first = lines[0][1] if lines else ""
        delimiter = next((mark for mark in ";\t," if mark in first), None)
        step = max(_CHUNK // width, 1)
        for start in range(0, len(lines), step):
            part = [
                (n, text.removesuffix(delimiter or "")) for n, text in lines[start : start + step]
            ]
            chunks.append(
                _csv_rows(path, part, delimiter, width, dtype, name.replace("csv", "shape"))
            )
        if width > 3 and first == ",".join(map(str, range(width))):
            warn(f"the first row of {path} counts from 0, as pandas's header does; it is kept")
    if not chunks:
        raise FormatError("there is no row of numbers", path=existing_path(name, given))
    return np.concatenate(chunks)


def _without_headings(path: str, lines: list[_Line]) -> list[_Line]:
    for start, (_, text) in enumerate(lines):
        if any(_NUMBER.fullmatch(cell.strip('" ')) for cell in re.split("[,;\t]", text)) or all(
            map(_NUMBER.fullmatch, text.split())
        ):
            if start:
                warn(f"{path} has text before line {lines[start][0]}, which is skipped as a header")
            return lines[start:]
    return lines


def _cells(texts: list[str], delimiter: str | None, dtype: Any) -> NDArray[Any]:
    return np.loadtxt(texts, dtype, comments=None, delimiter=delimiter, quotechar='"', ndmin=2)


def _csv_rows(
    path: str, lines: list[_Line], delimiter: str | None, width: int, dtype: str, shape_name: str
) -> NDArray[Any]:
    def cells_of(line: _Line) -> list[str]:
        return [cell.strip() for cell in _cells([line[1]], delimiter, object)[0]]

    try:
        values = _cells([text for _, text in lines], delimiter, np.float64)
    except ValueError:
        values = None
    if values is None or values.shape != (len(lines), width):
        for line in lines:
            if line[1].count('"') % 2:
                raise _at(FormatError, "a quote is not closed on its line", path, line)
            cells = cells_of(line)
            for i, cell in enumerate(cells):
                if not _NUMBER.fullmatch(cell):
                    raise _not_a_number(path, line, f"value {i + 1}", cell)
            if len(cells) != width:
                cause = f"the row has {len(cells):,} values, but {shape_name} takes {width:,}"
                raise _at(SchemaError, cause, path, line, "the file may have no other columns")
        raise _at(FormatError, "the rows from here on are no table of numbers", path, lines[0])

    converted, changed = _converted(values, dtype)
    for row, column in np.argwhere(changed):
        cell = cells_of(lines[row])[column]
        exact = decimal.Decimal(cell)
        if dtype != "int64" or not exact.is_finite() or not -(2**63) <= exact < 2**63 or exact % 1:
            cause = f"value {column + 1}, {cell[:40]}, does not fit {dtype}"
            raise _at(SchemaError, cause, path, lines[row], "choose another dtype")
        converted[row, column] = int(exact)
    return converted


def _converted(values: NDArray[np.float64], dtype: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Also where that may have done more than round a fraction to a float."""
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    if converted.dtype.kind == "f":
        return converted, np.isinf(converted) & np.isfinite(values)
    return converted, (converted != values) | (abs(values) >= 2**53)


def read_libsvm(
    name: str, given: Any, columns: int, limits: Limits | None
) -> tuple[CSR, NDArray[np.float32]]:
    """The rows, with their columns sorted, and the label that starts each line."""
    labels, indices, values = [], [], []
    for path, lines in _texts(name, given, limits):
        for line in lines:
            label, places, numbers = _libsvm_row(
                path, line, columns, name.replace("libsvm", "shape")
            )
            labels.append(label)
            indices.append(places)
            values.append(numbers)
    if not labels:
        raise FormatError("there is no row of numbers", path=existing_path(name, given))
    counts = np.array([len(places) for places in indices])
    rows = from_counts(np.concatenate(values), np.concatenate(indices), counts, columns)
    return rows, np.array(labels, np.float32)


def _libsvm_row(
    path: str, line: _Line, columns: int, shape_name: str
) -> tuple[float, NDArray[np.int64], NDArray[np.float32]]:
    text, mark, rest = line[1].partition("#")
    text = _QUERY.sub("", text if _is_remark(mark + rest) else line[1], count=1).strip()
    label = text.split(maxsplit=1)[0] if text else ""
    if not _NUMBER.fullmatch(label):
        hint = "a line is one label and then index:value pairs; several labels go in label_libsvm"
        raise _not_a_number(path, line, "the label", label, hint)
    try:
        well_formed = _PAIRS.fullmatch(text, len(label))
        numbers = np.array(text.replace(":", " ").split(), np.float64) if well_formed else None
    except ValueError:
        numbers = None
    if numbers is None:
        for word in text.split()[1:]:
            index, colon, value = word.partition(":")
            if not (colon and index.isascii() and index.isdecimal()):
                cause = f"{word[:40]!r} is not index:value, with a whole index from 0"
                raise _at(FormatError, cause, path, line)
            if not _NUMBER.fullmatch(value):
                raise _not_a_number(path, line, f"the value at index {index[:40]}", value)
        raise _at(FormatError, "the pairs must be parted by spaces or tabs", path, line)

    values, changed = _converted(numbers[::2], "float32")
    if changed.any():
        raise _at(SchemaError, f"{numbers[::2][changed][0]:g} does not fit float32", path, line)
    order = numbers[1::2].argsort()
    places = numbers[1::2][order]
    if places.size and places[-1] >= columns:
        cause = f"the index {places[-1]:.15g} is past the {columns:,} columns of {shape_name}"
        hint = f"indexes count from 0, so a file that counts from 1 needs one more in {shape_name}"
        raise _at(SchemaError, cause, path, line, hint)
    if (repeated := places[1:][places[1:] == places[:-1]]).size:
        raise _at(FormatError, f"the index {repeated[0]:.0f} comes twice", path, line)
    return values[0], places.astype(np.int64), values[1:][order]


def _texts(name: str, given: Any, limits: Limits | None) -> Iterator[tuple[str, list[_Line]]]:
    """The lines of a file, or of each in a folder, but for blank ones and comments."""
    paths = [existing_path(name, given)]
    if os.path.isdir(folder := paths[0]):
        try:
            paths = [os.path.join(folder, n) for n in sorted(os.listdir(folder)) if n[0] != "."]
        except OSError as error:
            raise storage_error("read the folder", folder, error) from None
    for path in paths:
        lines = _core.read_lines(os.fsencode(path), native_limits(limits))
        yield path, [line for line in lines if not _is_remark(line[1])]


def _is_remark(text: str) -> bool:
    return text.startswith("#") and _core.is_remark(os.fsencode(text))


def _not_a_number(
    path: str, line: _Line, what: str, cell: str, hint: str | None = None
) -> DataError:
    if hint is None and _NUMBER.fullmatch(re.sub(r"[,.'\s]", "", cell)):
        hint = "write numbers with a decimal point, and with nothing between thousands"
    cause = f"{what}, {cell[:40]!r}, is not a number" if cell else f"{what} is missing"
    return _at(FormatError, cause, path, line, hint)


def _at(
    kind: type[DataError], cause: str, path: str, line: _Line, hint: str | None = None
) -> DataError:
    excerpt = line[1] if len(line[1]) <= 80 else line[1][:77] + "..."
    return kind(cause, hint=hint, path=path, lineno=line[0], excerpt=excerpt)


def read_idx(name: str, given: Any, rank: int) -> NDArray[np.uint8]:
    """An IDX file of bytes with `rank` axes, which may be gzipped, as MNIST is published."""
    path = existing_path(name, given)
    try:
        with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
            header = file.read(4 + 4 * rank)
            if header[:4] != bytes([0, 0, 8, rank]) or len(header) < 4 + 4 * rank:
                swapped = header[:4] == bytes([0, 0, 8, 4 - rank])
                raise FormatError(
                    f"{name} must be an IDX file of bytes of rank {rank}, which starts with "
                    f"00 00 08 0{rank}, but it has {_core.describe(header + file.read(256))}",
                    path=path,
                    hint="the files of image and label may be swapped" if swapped else None,
                )
            shape = struct.unpack(f">{rank}I", header[4:])
            size, content = math.prod(shape), bytearray()
            # In pieces, so that the header's claim alone takes no memory.
            while len(content) <= size and (piece := file.read(_CHUNK)):
                content += piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"the gzip file is damaged: {error}", path=path) from None
    except OSError as error:
        raise storage_error("read the file", path, error) from None
    if len(content) != size or not size:
        has = "more" if len(content) > size else f"{len(content):,}"
        raise FormatError(f"the shape {shape} takes {size:,} bytes, but there are {has}", path=path)
    return np.frombuffer(content, np.uint8).reshape(shape)
