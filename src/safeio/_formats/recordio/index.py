"""The lines of an .idx, as the core parses them."""

from __future__ import annotations

import decimal
import os
import re
import shlex
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import native_limits

_Int64s = NDArray[np.int64]
_DECIMAL = re.compile(r"[0-9]{1,30}(\.[0-9]{0,100})?([eE]\+?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.\xa0\u202f][0-9]{3})+")


def plain_key(text: str) -> str:
    """A key as it stands, but a whole number without what a spreadsheet or NumPy adds."""
    if ("." in text or "+" in text) and _DECIMAL.fullmatch(text):
        whole, divisor = decimal.Decimal(text).as_integer_ratio()
        return str(whole) if divisor == 1 else text
    return text


def whole_key(text: str) -> int:
    """Raises a ValueError if it is no whole number."""
    text = plain_key(text)
    return int(re.sub(r"\D", "", text) if not text.isdigit() and _GROUPED.fullmatch(text) else text)


def index_lines(path: str) -> Iterator[tuple[str, int, int]]:
    """Each line's key as it is written, its offset and its number."""
    offsets, linenos, keys = _parse(path)
    return zip(os.fsdecode(keys).split("\n")[:-1], offsets.tolist(), linenos.tolist(), strict=True)


def _parse(path: str) -> tuple[_Int64s, _Int64s, bytes]:
    return _core.recordio.parse_index(os.fsencode(path), native_limits(None))


class Index:
    """The lines of an .idx, sorted by offset."""

    def __init__(self, path: str) -> None:
        offsets, linenos, self._keys = _parse(path)
        self._ends = np.flatnonzero(np.frombuffer(self._keys, np.uint8) == ord("\n"))
        self._order = np.argsort(offsets, kind="stable")
        self.path = path
        self.offsets, self.linenos = offsets[self._order], linenos[self._order]

    def key(self, place: int) -> str:
        line = self._order[place]
        start = self._ends[line - 1] + 1 if line else 0
        return plain_key(os.fsdecode(self._keys[start : self._ends[line]]))

    def find(self, offsets: _Int64s) -> _Int64s:
        """The place of each offset, or -1."""
        places = np.searchsorted(self.offsets, offsets)
        return np.where(np.append(self.offsets, -1)[places] == offsets, places, -1)

    def follow(self, run: _Int64s) -> _Int64s:
        """`find` for records that lie back to back, and that lost or added bytes may have moved."""
        places = self.find(run)
        if (places >= 0).all() or (places >= 0).sum() > max(len(run) // 2, 1):
            return places
        shifts = self.offsets - run[0]
        for offset in run[1:64]:
            shifts = shifts[self.find(offset + shifts) >= 0]
        return self.find(run + shifts[0]) if len(shifts) == 1 < len(run) else np.full(len(run), -1)


def rebuild_hint(records: str) -> str:
    return f"rebuild it with `safeio index --force {shlex.quote(records)}`"
