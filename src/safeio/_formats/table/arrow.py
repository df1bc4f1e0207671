"""Arrow's columns, read in place. Whoever has one has imported pyarrow."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._formats.forms import VARYING, Form, Kind
from safeio._formats.table import columns
from safeio._formats.table.columns import Cells, Column, joined

_LONGEST_INLINE = 12  # Of the values that a binary view holds in itself.


def from_arrow(name: str, values: Any, *, first: bool) -> Column:
    import pyarrow as pa

    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    kind, is_a = values.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(name, values, first)
    if is_a.is_dictionary(kind) and not _has_bytes(kind):
        decoded = [chunk.dictionary.take(chunk.indices) for chunk in values.chunks]
        return from_arrow(name, pa.chunked_array(decoded, kind.value_type), first=first)
    if is_a.is_null(kind):
        return from_arrow(name, values.cast(pa.string()), first=first)
    if is_a.is_decimal(kind):
        return from_arrow(name, values.cast(pa.float64()), first=first)
    if _is_number(kind):
        return columns.from_numbers(name, _numbers(values)).lacks(_nulls(values))
    if _has_bytes(kind):
        form = Form(Kind.TEXT if _is_text(getattr(kind, "value_type", kind)) else Kind.FILE)
        return Column(name, form, _cells(values)).lacks(_nulls(values))
    if is_file_struct(kind):
        return _from_struct(name, values)
    leaf = kind
    while _is_list(leaf):
        leaf = leaf.value_type
    if not _is_number(leaf):
        raise columns.unsupported(name, f"values of the type {kind!s:.80}")
    return _from_lists(name, values, first) or columns.from_objects(
        name, values.to_pylist(), first=first
    )


def in_form(name: str, values: Any, form: Form, *, first: bool) -> Column:
    """A part of a column whose form is known. A row that cannot have it is a bad record."""
    column = from_arrow(name, values, first=first)
    own = column.form
    if own == form:
        return column
    alike = own.kind is Kind.NUMBERS and (own.dtype, own.shape[1:]) == (form.dtype, form.shape[1:])
    if alike and form.shape[:1] == (VARYING,) and isinstance(column.values, Cells):
        return dataclasses.replace(column, form=form)  # Its lists happen to have one length.
    return columns.from_objects(name, values.to_pylist(), first=first, form=form)


def is_file_struct(kind: Any) -> bool:
    """Whether it is Hugging Face's {bytes, path}."""
    return _is(kind, "struct") and {field.name for field in kind} == {"bytes", "path"}


def _is(kind: Any, *names: str) -> bool:
    """Older versions of pyarrow lack some of the types."""
    import pyarrow as pa

    return any(getattr(pa.types, f"is_{name}", lambda _: False)(kind) for name in names)


def _is_number(kind: Any) -> bool:
    return _is(kind, "integer", "floating", "boolean")


def _is_text(kind: Any) -> bool:
    return _is(kind, "string", "large_string", "string_view")


def _is_binary(kind: Any) -> bool:
    return _is(kind, "binary", "large_binary", "binary_view", "fixed_size_binary")


def _has_bytes(kind: Any) -> bool:
    kind = kind.value_type if _is(kind, "dictionary") else kind
    return _is_text(kind) or _is_binary(kind)


def _is_list(kind: Any) -> bool:
    return _is(kind, "list", "large_list", "fixed_size_list")


def _nulls(values: Any) -> NDArray[np.bool_]:
    may_have = values.null_count or _is(values.type, "dictionary")  # Whose entries may be null too.
    return _numbers(values.is_null()) if may_have else np.zeros(len(values), bool)


def _numbers(values: Any) -> NDArray[Any]:
    """With 0 for a null. Arrow's own conversion imports pandas, which takes longer than opening."""
    dtype = np.dtype(values.type.to_pandas_dtype())
    parts = [np.empty(0, dtype)]
    for chunk in filter(len, getattr(values, "chunks", [values])):
        data, end = chunk.buffers()[1], chunk.offset + len(chunk)
        if dtype.kind == "b":
            data = np.unpackbits(np.frombuffer(data, np.uint8), count=end, bitorder="little")
        parts.append(np.frombuffer(data, dtype, end)[chunk.offset :])
    numbers = np.concatenate(parts)
    if values.null_count:
        numbers[_nulls(values)] = 0
    return numbers


def _cells(values: Any) -> Cells:
    buffers: list[Any] = []
    which, starts, sizes = [], [], []
    for chunk in filter(len, values.chunks if not _is(values.type, "null") else ()):
        own = _chunk_cells(chunk)
        which.append(own.which + len(buffers))
        starts.append(own.starts)
        sizes.append(np.where(_nulls(chunk), 0, own.sizes))
        buffers += own.buffers
    if not buffers:
        return Cells([], *np.zeros((3, len(values)), np.int64))
    return Cells(buffers, joined(which), joined(starts), joined(sizes))


def _chunk_cells(chunk: Any) -> Cells:
    if _is(chunk.type, "dictionary"):
        if not len(chunk.dictionary):
            return Cells([b""], *np.zeros((3, len(chunk)), np.int64))
        return _chunk_cells(chunk.dictionary).take(_numbers(chunk.indices))
    rows = np.arange(chunk.offset, chunk.offset + len(chunk))
    own = [b"" if buffer is None else buffer for buffer in chunk.buffers()[1:]]
    if _is(chunk.type, "fixed_size_binary"):
        number, size = np.zeros_like(rows), np.full_like(rows, chunk.type.byte_width)
        start = rows * size
    elif _is(chunk.type, "binary_view", "string_view"):
        views = np.frombuffer(own[0], np.int32, 4 * (rows[-1] + 1)).reshape(-1, 4)[rows[0] :]
        size, inline = views[:, 0], views[:, 0] <= _LONGEST_INLINE
        number = np.where(inline, 0, views[:, 2] + 1)
        start = np.where(inline, 16 * rows + 4, views[:, 3])
    else:
        width = np.int64 if _is(chunk.type, "large_binary", "large_string") else np.int32
        offsets = np.frombuffer(own[0], width, rows[-1] + 2)[rows[0] :]
        number, start, size = np.ones_like(rows), offsets[:-1], np.diff(offsets)
    return Cells(own, number, start, size)


def _from_struct(name: str, values: Any) -> Column:
    parts = dict(zip((field.name for field in values.type), values.flatten(), strict=True))
    for part in parts.values():
        if not (_has_bytes(part.type) or _is(part.type, "null")):
            raise columns.unsupported(name, f"values of the type {values.type}")
    files, paths, named = _cells(parts["bytes"]), _cells(parts["path"]), _nulls(parts["bytes"])
    cells = Cells(
        files.buffers + paths.buffers,
        np.where(named, paths.which + len(files.buffers), files.which),
        np.where(named, paths.starts, files.starts),
        np.where(named, paths.sizes, files.sizes),
    )
    return Column(name, Form(Kind.FILE), cells, named).lacks(named & _nulls(parts["path"]))


def _from_extension(name: str, values: Any, first: bool) -> Column:
    import pyarrow as pa

    kind = values.type
    storage = pa.chunked_array([chunk.storage for chunk in values.chunks], kind.storage_type)
    column = from_arrow(name, storage, first=first)
    if kind.extension_name == "arrow.fixed_shape_tensor":
        if kind.permutation and list(kind.permutation) != sorted(kind.permutation):
            raise columns.unsupported(name, "tensors whose axes are permuted")
        column.form = Form(Kind.NUMBERS, column.form.dtype, tuple(kind.shape))
    elif kind.extension_name.startswith("pandas."):
        raise columns.unsupported(name, f"values of the type {kind.extension_name}")
    return column


def _from_lists(name: str, values: Any, first: bool) -> Column | None:
    """None if the inner lists differ in length, or have gaps."""
    import pyarrow.compute as pc

    counts, inner, tail = _numbers(pc.list_value_length(values)), pc.list_flatten(values), []
    while not inner.null_count and _is_list(inner.type):
        lengths = np.unique(_numbers(pc.list_value_length(inner)))
        if len(lengths) != 1:
            return None
        inner = pc.list_flatten(inner)
        tail.append(int(lengths[0]))
    if inner.null_count:
        return None
    missing, dtype = _nulls(values), np.dtype(inner.type.to_pandas_dtype())
    sizes = counts.astype(np.int64) * math.prod(tail) * dtype.itemsize
    buffers = [np.ascontiguousarray(chunk) for chunk in inner.chunks if len(chunk)]
    ends, starts = (
        np.cumsum([buffer.nbytes for buffer in buffers], dtype=int),
        sizes.cumsum() - sizes,
    )
    which = np.searchsorted(ends, starts, "right")
    cells = Cells(buffers, which, starts - np.append(0, ends)[which], sizes)
    lengths = np.unique(counts[~missing])
    shape = (int(lengths[0]) if len(lengths) == 1 else VARYING, *tail)
    is_file = first and dtype == np.uint8 and shape == (VARYING,)
    form = Form(Kind.FILE) if is_file else Form(Kind.NUMBERS, dtype, shape)
    return Column(name, form, cells).lacks(missing)
