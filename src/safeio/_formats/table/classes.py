"""Turns a table's label column into class numbers."""

from __future__ import annotations

import collections
import dataclasses
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import did_you_mean
from safeio._base.notices import warn
from safeio._formats.folder.class_folders import has_image_name
from safeio._formats.forms import Form, Kind
from safeio._formats.table.columns import Column
from safeio.errors import ConfigError

_UNLABELLED = -1  # Hugging Face's mark, in a test split.
_MOST_HINTS = 20  # Near names are dear to find.


def numbered(
    column: Column, given: list[str] | None, own: list[str] | None
) -> tuple[Column, list[str]]:
    """The labels, and their names. `own` are those that the table has for its numbers."""
    if column.form.kind is Kind.TEXT:
        if given is None and are_no_classes(column):
            return column, []
        texts: list[Any] = column.texts()
        if given is None:
            given = sorted({text for text, good in zip(texts, column.good, strict=True) if good})
            _warn_of_twins(column.name, given)
        return _by_name(column, texts, given), given
    if column.form.kind is not Kind.NUMBERS or column.form.shape:
        return column, given or own or []
    labels = _good_numbers(column)
    if are_no_classes(column):
        if given:
            raise ConfigError(f"classes is given, but the column {column.name!r} holds fractions")
        return column, []
    if labels.dtype.kind == "f" and not (given or own or column.faults is not None):
        return column, []  # A measure. But pandas makes floats of whole numbers that have a gap.
    column = _with_labels(column, labels)
    labels, names = labels.astype(np.int64), own or given or []
    if not own and given and set(map(str, np.unique(labels[column.good]))) <= set(given):
        return _by_name(column, list(map(str, labels.tolist())), given), given
    if names and (outside := (labels < _UNLABELLED) | (labels >= len(names))).any():
        cause = f"has a label in the column {column.name!r} that is not from 0 to {len(names) - 1}"
        column.blame(outside, cause, "correct the label, or the classes; they count from 0")
    if own and given and own != given:
        texts = [own[label] if 0 <= label < len(own) else None for label in labels.tolist()]
        return _by_name(column, texts, given), given
    return column, names


def are_no_classes(column: Column) -> bool:
    """Whether a text or a number a row is the mask of a segmentation, or a measure."""
    if column.form.kind is Kind.TEXT:
        return any(map(has_image_name, column.texts(slice(100))))
    labels = _good_numbers(column)
    if labels.dtype.kind in "ibc":
        return labels.dtype.kind == "c"
    return not np.all((labels == labels.round()) & (abs(labels) < 2**53))


def _good_numbers(column: Column) -> NDArray[Any]:
    assert isinstance(column.values, np.ndarray)
    return np.where(column.good, column.values, 0)


def _with_labels(column: Column, labels: Any) -> Column:
    form = Form(Kind.NUMBERS, np.dtype(np.int64), ())
    return dataclasses.replace(column, form=form, values=np.asarray(labels, np.int64))


def _by_name(column: Column, texts: list[Any], classes: list[str]) -> Column:
    numbers: dict[str | None, int] = {name: label for label, name in enumerate(classes)}
    labels = np.array([numbers.get(text, _UNLABELLED) for text in texts], np.int64)
    column = _with_labels(column, labels)
    strangers = collections.defaultdict(list)
    for row in np.flatnonzero((labels < 0) & column.good).tolist():
        if texts[row] is not None:
            strangers[texts[row]].append(row)
    for count, (text, rows) in enumerate(strangers.items()):
        column.blame(
            rows,
            f"has {text!r:.80} in the column {column.name!r}, which is none of the "
            f"{len(classes):,} classes that were given",
            (count < _MOST_HINTS and did_you_mean(text, classes)) or "add it to classes",
        )
    return column


def _warn_of_twins(column: str, classes: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in classes:
        folded = unicodedata.normalize("NFKC", name).casefold().replace("\u2019", "'")
        if (twin := seen.setdefault(" ".join(folded.split()).rstrip("."), name)) != name:
            warn(
                f"in the column {column!r}, {twin!a:.60} and {name!a:.60} are two classes, though "
                "they look like one; if that is meant, pass classes="
            )
            return
