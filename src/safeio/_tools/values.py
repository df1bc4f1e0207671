"""Finds values that load without complaint, and then spoil training."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from safeio._base.arguments import did_you_mean
from safeio._base.wording import counted
from safeio._formats.contents import Contents
from safeio._formats.survey import Column, Samples
from safeio.errors import ConfigError, DataError, SchemaError

LabelCounts = collections.Counter[Any]

_LABEL_NAMES = ("label", "labels", "y", "target", "targets", "class", "classes")
MOST_LABELS = 1 << 21  # Past this many different values, they are no classes.


def label_field(data: Contents, given: str | None = None, *, needed: bool = False) -> str | None:
    """The field that holds the labels: `given`, or the one with a name that is usual for them."""
    numeric = [f.name for f in data.stored if f.dtype.kind in "biuf" and not f.encoded_image]
    numeric = [name for name in numeric if name in data.source.fields and name not in data.text]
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


def _fault(data: Contents, position: int, field: str, cause: str, hint: str) -> DataError:
    where = data.locate(position)
    if not data.has_images:
        where["dataset"] = field
    return SchemaError(cause, hint=hint, **where)


def not_finite(data: Contents, samples: Samples) -> Iterator[DataError]:
    hint = "one such value makes the loss NaN: correct it, or leave the sample out"
    for name, column in samples.columns.items():
        if column.values.dtype.kind in "fc":
            for row, value in column.rows_with(~np.isfinite(column.values)):
                what = "NaN" if math.isnan(abs(value)) else "an infinite value"
                cause = f"the field {name!r} holds {what}"
                yield _fault(data, samples.positions[row], name, cause, hint)


def not_classes(data: Contents, samples: Samples, name: str, classes: int) -> Iterator[DataError]:
    column = data.labels(samples, name)
    labels = column.values.astype(np.float64)
    wrong = (labels < 0) | (labels >= classes) | (labels != np.trunc(labels))
    hint = "correct the label, or the number of classes; classes count from 0"
    for row, value in column.rows_with(wrong & np.isfinite(labels)):
        cause = f"the label {label_text(value)} is not one of the classes 0 to {classes - 1}"
        yield _fault(data, samples.positions[row], name, cause, hint)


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
