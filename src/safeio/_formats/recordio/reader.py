"""Reads raw records, in order or by offset."""

from __future__ import annotations

import bisect
import itertools
import os
import threading
from collections.abc import Callable
from typing import Any

from safeio import _core
from safeio._base.limits import native_limits
from safeio._base.notices import warn
from safeio._formats.recordio.index import index_lines, rebuild_hint, whole_key
from safeio.errors import DataError, FormatError


class _Cursor:
    """One process's place in the file."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.lock = threading.Lock()
        self.offset = 0
        self.sought = threading.local()  # Keeps a seek and its read together among threads.


class RecordReader:
    """Safe across threads. A forked child starts from the beginning, as in MXNet."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.file = _core.recordio.File(os.fsencode(path))
        self._limits = native_limits(None)
        self._own_cursor = _Cursor()
        self._starts: list[int] | None = None

    @property
    def offset(self) -> int:
        return self._cursor().offset

    def seek(self, offset: int) -> None:
        cursor = self._cursor()
        cursor.offset = cursor.sought.offset = offset

    def read(self) -> bytes | None:
        """The next record. After an error, the next call goes on past the damage."""
        cursor = self._cursor()
        with cursor.lock:
            offset = vars(cursor.sought).pop("offset", cursor.offset)
            if offset == self.file.size:
                return None
            try:
                return self.read_at(offset)
            except DataError:
                cursor.offset = self._start_after(offset)
                raise

    def read_at(self, offset: int) -> bytes:
        cursor = self._cursor()
        vars(cursor.sought).clear()
        payload, end = self.file.read_at(offset, self._limits)
        cursor.offset = min(end, self.file.size)
        return payload

    def read_index(self, path: str, key_type: Callable[[str], Any]) -> dict[Any, int]:
        """Each key's offset. The index may list only some of the records, in any order."""
        offsets: dict[Any, int] = {}
        for text, offset, lineno in index_lines(path):
            try:
                key = whole_key(text) if key_type is int else key_type(text)
            except ValueError:
                cause = f"the key {text!r} does not suit key_type"
                hint = "pass key_type=str for names"
                raise FormatError(cause, path=path, lineno=lineno, hint=hint) from None
            if key in offsets:
                cause = f"duplicate key {key!r}, for the bytes {offsets[key]:,} and {offset:,}"
                raise FormatError(cause, path=path, lineno=lineno, hint=rebuild_hint(self.path))
            offsets[key] = offset
        spread = itertools.islice(offsets.values(), 0, None, len(offsets) // 16 + 1)
        tried = [self._starts_record(at) for at in spread if 0 < at < self.file.size]
        if 2 * sum(tried) < len(tried) and len(tried) > 2:
            raise FormatError(
                f"the index does not belong to {self.path}: no record starts at "
                f"{tried.count(False)} of {len(tried)} offsets that were tried",
                path=path,
                hint=rebuild_hint(self.path),
            )
        if lost := sum(offset >= self.file.size for offset in offsets.values()):
            warn(
                f"{self.path} is cut short: it ends at byte {self.file.size:,}, before {lost:,} of "
                f"the {len(offsets):,} records that its index lists; copy or unpack it again"
            )
        return offsets

    def _starts_record(self, offset: int) -> bool:
        try:
            self.file.read_at(offset, self._limits)
        except DataError:
            return False
        return True

    def _cursor(self) -> _Cursor:
        if self._own_cursor.pid != os.getpid():
            self._own_cursor = _Cursor()
        return self._own_cursor

    def _start_after(self, offset: int) -> int:
        if self._starts is None:
            try:
                self._starts = self.file.scan()[:, 0].tolist()
            except DataError:  # It is no RecordIO file at all.
                self._starts = []
        following = bisect.bisect_right(self._starts, offset)
        return self._starts[following] if following < len(self._starts) else self.file.size
