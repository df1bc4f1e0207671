"""The kinds of table, behind one interface. No library is imported to recognise its tables."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import did_you_mean
from safeio._base.notices import warn
from safeio._formats import forms
from safeio._formats.table import columns
from safeio._formats.table.arrow import from_arrow
from safeio._formats.table.columns import Column
from safeio.errors import ConfigError, SchemaError

_MOST_NAMES = 30


class Frame:
    """Named columns.

    Attributes:
        names: The columns' names, in order.
        title: What it is, for a `repr`.
        origins: The first row and the path of each file that the rows came from.
        linenos: Each row's line, in a text file.
    """

    origins: Sequence[tuple[int, str]] = ()
    linenos: NDArray[np.int64] | None = None

    def __init__(self, table: Any, names: Sequence[Hashable], title: str) -> None:
        self.table, self.names, self.title = table, list(names), title

    def find(self, wanted: Hashable) -> Hashable:
        """The table's own name for a column, or a `SchemaError`."""
        if self.names.count(wanted) == 1:
            return wanted
        if wanted in self.names:
            raise SchemaError(
                f"the table has {self.names.count(wanted)} columns named {wanted!r}",
                dataset=str(wanted),
                hint="rename all but one",
            )
        more = f" and {len(self.names) - _MOST_NAMES:,} more" * (len(self.names) > _MOST_NAMES)
        raise SchemaError(
            f"the table has no column {wanted!r}; it has "
            f"{', '.join(f'{name!r:.60}' for name in self.names[:_MOST_NAMES]) or 'none'}{more}",
            dataset=str(wanted),
            hint=did_you_mean(wanted, self.names)
            or 'fields maps each field to its column, as in fields={"data": "file"}',
        )

    def column(self, name: Hashable, *, first: bool = False) -> Column:
        return _column(str(name), self.table[name], first)

    def label_column(self, name: Hashable, classes: list[str] | None) -> Column:
        """`classes` are those that the user gave."""
        return self.column(name)

    def class_names(self, name: Hashable) -> list[str] | None:
        """What the table itself says that a column's numbers stand for."""
        return None

    def kept(self, names: Sequence[Hashable]) -> Any:
        """What opens as the same columns again, though the user goes on changing the table."""
        return {name: _kept(self.table[name]) for name in names}


class _HuggingFace(Frame):
    def column(self, name: Hashable, *, first: bool = False) -> Column:
        column = from_arrow(str(name), self.table.data.column(name), first=first)
        # What select, shuffle and filter leave. Every public way to apply it copies the bytes.
        chosen = self.table._indices
        return column if chosen is None else column.take(np.asarray(chosen.column(0), np.int64))

    def class_names(self, name: Hashable) -> list[str] | None:
        names: list[str] | None = getattr(self.table.features[name], "names", None)
        return names

    def kept(self, names: Sequence[Hashable]) -> Any:
        return self.table.with_format(None)


def frame_of(table: Any) -> Frame:
    if _is(table, "datasets", "Dataset"):
        if table.format["type"] == "custom":
            warn("TableSource reads a data set's stored columns, so its with_transform is not run")
        return _HuggingFace(table, table.column_names, "a Hugging Face Dataset")
    if _is(table, "datasets", "DatasetDict"):
        raise ConfigError(
            f"table is a DatasetDict, with the splits {', '.join(map(repr, table))}",
            hint=f"pass one of them, as in dataset[{next(iter(table), 'train')!r}]",
        )
    if _is(table, "pyarrow", "Table", "RecordBatch"):
        return Frame(table, table.schema.names, "an Arrow table")
    if _is(table, "pandas", "DataFrame") or _is(table, "polars", "DataFrame"):
        return Frame(table, table.columns, "a DataFrame")
    if isinstance(table, Mapping) and not _is(table, "datasets", "IterableDatasetDict"):
        return Frame(table, list(table), "a dict of columns")
    hint = None
    if _is(table, "polars", "LazyFrame"):
        hint = "call its collect() first"
    elif isinstance(table, np.ndarray) or hasattr(table, "to_frame"):
        hint = 'give the column a name, as in {"data": column}'
    elif hasattr(table, "__len__") and hasattr(table, "__getitem__"):
        hint = "safeio.DatasetSource takes a list of samples, or anything else with __getitem__"
    raise ConfigError(
        "table must be a dict of columns, a pandas, Polars or Arrow table, a Hugging Face Dataset, "
        f"or the path of a CSV, TSV or Parquet file, not {type(table).__name__}",
        hint=hint,
    )


def _is(value: Any, package: str, *classes: str) -> bool:
    """A program may have a module of its own by such a name."""
    found = [getattr(sys.modules.get(package), name, None) for name in classes]
    return isinstance(value, tuple(kind for kind in found if isinstance(kind, type)))


def _column(name: str, values: Any, first: bool) -> Column:
    if _is(values, "polars", "Series"):
        values = _from_polars(values)
    elif _is(values, "pandas", "Series", "Index"):
        values = _from_pandas(values)
    if _is(values, "pyarrow", "Array", "ChunkedArray"):
        return from_arrow(name, values, first=first)
    if _is(values, "torch", "Tensor"):
        values = values.detach().cpu().numpy()
    is_array = isinstance(values, np.ndarray)
    unordered = isinstance(values, str | bytes | Mapping | set | frozenset)
    if unordered or not hasattr(values, "__len__") or (is_array and values.ndim == 0):
        raise SchemaError(
            f"the column {name!r} is {forms.described(values)}, and not a value for each row",
            dataset=name,
            hint="give a list or an array",
        )
    if is_array and values.dtype.kind in "biufc":
        return columns.from_numbers(name, values)
    if is_array and values.dtype.kind in "mMV":
        raise columns.unsupported(name, f"values of the type {values.dtype}")
    if is_array and values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "surrogateescape")
    return columns.from_objects(name, values.tolist() if is_array else list(values), first=first)


def _from_pandas(series: Any) -> Any:
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return series.array.__arrow_array__()
    return series.tolist()


def _from_polars(series: Any) -> Any:
    polars = sys.modules["polars"]
    if series.dtype == polars.Object or importlib.util.find_spec("pyarrow") is None:
        plain = series.dtype.is_numeric() and not series.null_count()
        return series.to_numpy() if plain else series.to_list()
    return series.to_arrow(compat_level=polars.CompatLevel.newest())  # The one without a copy.


def _kept(values: Any) -> Any:
    if _is(values, "pandas", "Series") or (isinstance(values, np.ndarray) and values.ndim == 1):
        return values.copy()  # Of strings and bytes, only the references.
    return list(values) if isinstance(values, list) else values
