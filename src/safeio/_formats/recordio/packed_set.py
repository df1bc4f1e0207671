"""Writes a .rec with its index and its class names, all or none."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from safeio._base.arguments import Path, path_text
from safeio._formats.recordio.writer import RecordWriter
from safeio._formats.sidecars import classes_bytes, classes_path, sidecar
from safeio._formats.writable import Outcome
from safeio._storage.drafts import Draft, require_writable
from safeio.errors import DataError


class PackedSet:
    """A .rec, its .idx and its class names. Leaving the `with` without `finish` makes none."""

    def __init__(self, path: Path, inputs: Sequence[str], force: bool) -> None:
        records = path_text("the output", path)
        self._files = [records, sidecar(records, ".idx"), classes_path(records)]
        self._guard = inputs, force
        require_writable(self._files, *self._guard)

    def __enter__(self) -> PackedSet:
        with contextlib.ExitStack() as undo:
            self._writer = RecordWriter(self._files[0], self._files[1])
            undo.callback(self._writer.discard)
            self._names = Draft(self._files[2])
            undo.callback(self._names.discard)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def write(self, payload: bytes, key: int | str) -> None:
        self._writer.write(payload, key)

    def finish(self, classes: Sequence[str], problems: list[DataError]) -> Outcome:
        require_writable(self._files, *self._guard)  # Hours may have passed.
        if classes:
            self._names.write(classes_bytes(classes))
            self._names.sync()
        # Whatever can fail for want of room comes before the first change to an old set.
        self._writer.close()
        if classes:
            self._names.publish()
        else:
            self._names.remove_old()
        return Outcome(len(self._writer.offsets), self._files[: 3 if classes else 2], problems)
