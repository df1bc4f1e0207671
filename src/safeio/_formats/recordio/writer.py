"""Writes a .rec and its .idx so that they appear under their names only when they are whole."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from safeio import _core
from safeio._base.notices import warn
from safeio._storage.drafts import Draft
from safeio._storage.paths import existing_path
from safeio.errors import ConfigError, StorageError

_open_writers: weakref.WeakValueDictionary[str, RecordWriter] = weakref.WeakValueDictionary()


def writer_of(path: str) -> RecordWriter | None:
    """The writer in this process that has not yet finished `path`."""
    writer = _open_writers.get(os.path.realpath(path))
    return writer if writer is not None and writer.is_open else None


def readable_path(name: str, path: str) -> str:
    """Where the records of `path` are, even if this process is still writing them."""
    writer = writer_of(path)
    return writer.records.path if writer else existing_path(name, path)


class RecordWriter:
    """One writing of a .rec, and of its .idx if that has a path. Safe across threads."""

    def __init__(self, path: str, index_path: str | None) -> None:
        self.records = Draft(path)
        try:
            self._index = Draft(index_path) if index_path else None
        except BaseException:
            self.records.discard()
            raise
        self.offsets: dict[Any, int] = {}
        self.size = 0
        self.is_open = True
        self._failed = False
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._old_crash = _last_crash()
        _open_writers[self.records.final] = self

    def write(self, payload: bytes | memoryview, key: Any = None) -> None:
        if os.getpid() != self._pid:
            raise ConfigError(
                "a forked process cannot write to its parent's RecordIO file",
                hint="send the records to the parent, or write one file a process",
            )
        framed = _core.recordio.frame(payload)
        with self._lock:
            self._require_sound()
            if key is not None and key in self.offsets:
                raise ConfigError(f"the key {key!r} is already in {self.records.final}")
            self._old_crash = _last_crash()
            start = self.size
            try:
                with self._discarding_on_failure():
                    self.records.write(framed)
                if key is not None:
                    self.offsets[key] = start
                self.size = start + len(framed)
            except BaseException:  # Ctrl-C may be caught, and the file closed or continued.
                if self.is_open:
                    self.offsets.pop(key, None)
                    self.size = start
                    self.records.cut(start)
                raise

    def close(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            self._require_sound()
            with self._discarding_on_failure():
                self.records.sync()
                if self._index is not None:
                    self._write_index(self._index)
                    # So that at no moment do new records lie beside an old index.
                    self._index.remove_old()
                self.records.publish()
                if self._index is not None:
                    self._index.publish()
            self.is_open = False

    def close_unasked(self) -> None:
        """For a writer that is dropped, or left open at exit, as MXNet allows."""
        if not self.is_open or os.getpid() != self._pid:
            return
        if self.records.superseded:
            self.discard()
        elif _last_crash() is self._old_crash:
            self.close()
        else:
            self.is_open = False
            self.records.file.close()
            if self._index is not None:
                self._index.discard()
            warn(
                f"the program failed before it closed {self.records.final}, so that file was not "
                f"made; the records written so far are in {self.records.path}"
            )

    def discard(self) -> None:
        self.is_open = False
        if os.getpid() == self._pid:
            for draft in filter(None, [self.records, self._index]):
                draft.discard()

    def _write_index(self, index: Draft) -> None:
        lines = bytearray()
        for key, offset in self.offsets.items():
            lines += os.fsencode(f"{key}\t{offset}\n")
        index.write(bytes(lines))
        index.sync()

    @contextlib.contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except StorageError:
            self._failed = True
            self.discard()
            raise

    def _require_sound(self) -> None:
        if self._failed:
            raise StorageError(
                "an earlier write failed, so the file was not made", path=self.records.final
            )


def _last_crash() -> BaseException | None:
    """The latest exception that nothing caught."""
    return getattr(sys, "last_value", None)
