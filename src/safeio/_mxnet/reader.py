"""Reads raw records, in order or by offset."""

from __future__ import annotations

import bisect
import os
import threading

from safeio import _core
from safeio._limits import native_limits
from safeio.errors import DataError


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
