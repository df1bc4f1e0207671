"""Finds values that load without complaint, and then spoil training."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from safeio._base.arguments import did_you_mean
from safeio._formats.ctf.source import CTFSource
from safeio._formats.source import Source
from safeio._tools.report import counted
from safeio._tools.survey import Column, Samples
from safeio.errors import ConfigError, DataError, SchemaError

LabelCounts = collections.Counter[Any]

_LABEL_NAMES = ("label", "labels", "y", "target", "targets", "class", "classes")
MOST_LABELS = 1 << 21  # Past this many different values, they are no classes.


def label_field(source: Source, given: str | None = None, *, needed: bool = False) -> str | None:
    """The field that holds the labels: `given`, or the one with a name that is usual for them."""
    numeric = [f.name for f in source._stored if f.dtype.kind in "biuf" and not f.encoded_image]
    numeric = [name for name in numeric if name in source.fields]
    wanted = [name for name in numeric if name.rpartition("/")[2].lower() in _LABEL_NAMES]
    if given is not None:
        wanted = [name for name in numeric if name == given]
    if len(wanted) == 1:
        return wanted[0]
    if given is None and not needed:
        return None
    cause = "cannot tell which field holds the labels" if given is None else f"no field {given!r}"
    raise ConfigError(
        f"{cause}; the numeric fields are {', '.join(map(repr, numeric)) or 'none'}",
        hint=(given and did_you_mean(given, numeric)) or "name it with --label, or label=",
    )


def label_column(source: Source, samples: Samples, name: str) -> Column:
    """The labels as numbers. CNTK's are one-hot, so there they are the places that are not zero."""
    column = samples.columns.get(f"{name}|indices", samples.columns[name])
    if not isinstance(source, CTFSource) or f"{name}|indices" in samples.columns:
        return column
    if (width := source._streams[name].dim) == 1:
        return column
    places = np.flatnonzero(column.values)
    counts = np.diff(np.searchsorted(places, np.cumsum(column.counts)), prepend=0)
    return Column(places % width, counts)


def _fault(source: Source, position: int, field: str, cause: str, hint: str) -> DataError:
    where = source._native.locate(position)
    if not source._stored[0].encoded_image:
        where["dataset"] = field
    return SchemaError(cause, hint=hint, **where)


def not_finite(source: Source, samples: Samples) -> Iterator[DataError]:
    hint = "one such value makes the loss NaN: correct it, or leave the sample out"
    for name, column in samples.columns.items():
        if column.values.dtype.kind in "fc":
            for row, value in column.rows_with(~np.isfinite(column.values)):
                what = "NaN" if math.isnan(abs(value)) else "an infinite value"
                cause = f"the field {name!r} holds {what}"
                yield _fault(source, samples.positions[row], name, cause, hint)


def not_classes(source: Source, samples: Samples, name: str, classes: int) -> Iterator[DataError]:
    column = label_column(source, samples, name)
    labels = column.values.astype(np.float64)
    wrong = (labels < 0) | (labels >= classes) | (labels != np.trunc(labels))
    hint = "correct the label, or the number of classes; classes count from 0"
    for row, value in column.rows_with(wrong & np.isfinite(labels)):
        cause = f"the label {label_text(value)} is not one of the classes 0 to {classes - 1}"
        yield _fault(source, samples.positions[row], name, cause, hint)


def count_labels(column: Column) -> LabelCounts:
    """How often each label comes, among the samples that have exactly one."""
    single = column.values[(np.cumsum(column.counts) - 1)[column.counts == 1]]
    labels, counts = np.unique(single[np.isfinite(single)], return_counts=True)
    return collections.Counter(dict(zip(labels.tolist(), counts.tolist(), strict=True)))


def label_text(value: float) -> str:
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e10 else f"{value:.7g}"


def label_warnings(counts: LabelCounts, classes: int | None, converted: bool) -> Iterator[str]:
    """`converted` says that a loader would refuse a label that is no whole number."""
    if not counts:
        return
    if classes is None:
        fractions = [label for label in counts if not float(label).is_integer()]
        if fractions and converted:
            yield (
                f"some labels are not whole numbers, such as {label_text(fractions[0])}, so the "
                'source needs label_dtype="float32"'
            )
    elif min(counts) == 1 and max(counts) == classes:
        yield f"the labels run from 1 to {classes}, so they seem to count from 1; subtract 1"
    elif empty := classes - sum(0 <= label < classes and label % 1 == 0 for label in counts):
        first = next(label for label in range(classes) if label not in counts)
        yield f"{counted(empty, 'class has', 'classes have')} no good sample; the first is {first}"
