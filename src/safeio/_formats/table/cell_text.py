"""Tells whether a text file's column holds numbers, without guessing at doubtful ones."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from safeio._base.notices import warn
from safeio._formats.table.columns import Column, from_numbers
from safeio.errors import SchemaError

_NO_VALUE = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NO_VALUE |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # A spreadsheet's.
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf)", re.I)
_WITH_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NAME = re.compile(r"0[0-9]+|[0-9]{19,}")  # An id, which a number would not give back.
_DRESSED = re.compile(r"[-+\u2212('=\"$€£\s]*[0-9][0-9.,'\s]*(?:e[-+]?[0-9]+)?[-%)\"$€£\s]*", re.I)
_TRUTHS = {"false": False, "true": True}


def numbers(name: str, cells: list[str], separator: str, *, is_label: bool) -> Column | None:
    """None if the column is text. A label's stray words make bad rows, and not classes."""
    texts = [text for text in dict.fromkeys(cells) if text.lower() not in _NO_VALUE]
    if not texts or (not is_label and any(map(_NAME.fullmatch, texts))):
        return None
    if all(text.lower() in _TRUTHS for text in texts):
        return _column(name, cells, {text: _TRUTHS[text.lower()] for text in texts})
    plain = {text: unicodedata.normalize("NFKC", text).replace("\u2212", "-") for text in texts}
    pointed = [text for text in texts if "." in text]
    if separator != "," and 0 < len(pointed) < len(texts):
        wholes = (_WHOLE.fullmatch(text) for text in texts if "." not in text)
        if all(map(_THOUSANDS.fullmatch, pointed)) and all(wholes):
            raise _doubtful(name, cells, pointed[0], "whose point may mark thousands or decimals")
    commas = [text for text in plain.values() if _WITH_COMMA.fullmatch(text)]
    may_be_thousands = all(map(_THOUSANDS.fullmatch, commas))
    if separator != "," and not may_be_thousands and not pointed:
        plain = {text: number.replace(",", ".") for text, number in plain.items()}
    values = {
        text: int(number) if _WHOLE.fullmatch(number) else float(number)
        for text, number in plain.items()
        if _NUMBER.fullmatch(number)
    }
    if is_label and all(value % 1 == 0 and abs(value) < 2**53 for value in values.values()):
        values = {text: int(value) for text, value in values.items()}
    words = [text for text in texts if text not in values]
    if not words:
        return _column(name, cells, values)
    strays, are_dressed = set(words), all(map(_DRESSED.fullmatch, words))
    are_few = sum(cell in values for cell in cells) > sum(cell in strays for cell in cells)
    if is_label and are_dressed:
        raise _doubtful(name, cells, words[0], "which may be a number or a class's name")
    if is_label and are_few:
        return _column(name, cells, values)
    if are_few or (values and are_dressed):
        warn(
            f"the column {name!r} comes as text, and not as numbers, since row "
            f"{cells.index(words[0])} has {words[0]!r:.60}"
        )
    return None


def _doubtful(name: str, cells: list[str], text: str, doubt: str) -> SchemaError:
    return SchemaError(
        f"the column {name!r} has {text!r:.60}, {doubt}",
        dataset=name,
        record=cells.index(text),
        hint="write numbers plainly, as in 1234.5, or read the file with pandas; if these are "
        "names of classes, list them in classes=",
    )


def _column(name: str, cells: list[str], values: dict[str, float] | dict[str, bool]) -> Column:
    dtype = np.array(list(values.values())).dtype
    column = from_numbers(name, np.array([values.get(cell, 0) for cell in cells], dtype))
    if unread := [row for row, cell in enumerate(cells) if cell not in values]:
        column.lacks(np.array([cell.lower() in _NO_VALUE for cell in cells]))
        hint = "correct the cell; if the column holds names of classes, list them in classes="
        for row in unread:
            column.holds_other(row, f"{cells[row]!r:.60}", hint)
    return column
