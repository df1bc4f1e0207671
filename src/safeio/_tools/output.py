"""The files of a packed set: their names, and how they are written without harm to others."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterable, Sequence

from safeio._base.arguments import Path, path_text
from safeio._base.notices import warn
from safeio._formats.recordio.writer import Draft, RecordWriter
from safeio.errors import ConfigError, DataError

_CLASSES_VERSION = 1


@dataclasses.dataclass
class Outcome:
    """What a command that writes has done.

    Attributes:
        records: How many records are in `files`.
        files: What was made. Empty if the run failed.
        problems: What was wrong with the input.
    """

    records: int
    files: list[str]
    problems: list[DataError]


def sidecar(records: str, suffix: str) -> str:
    """The path of the file that goes with `records`, where `RecordSource` looks for an index."""
    stem, extension = os.path.splitext(records)
    return (stem if extension.lower() == ".rec" else records) + suffix


def classes_path(records: str) -> str:
    return sidecar(records, ".classes.json")


def read_classes(records: str) -> list[str]:
    """The class names beside a .rec, by label; none if there are none."""
    path = classes_path(records)
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        if stored["version"] == _CLASSES_VERSION and isinstance(stored["classes"], list):
            return [str(name) for name in stored["classes"]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    warn(f"{path} is not a list of class names of version {_CLASSES_VERSION}, so it is ignored")
    return []


def require_writable(outputs: Iterable[str], inputs: Sequence[str], force: bool) -> None:
    """Raises unless each of `outputs` is new, or may be replaced."""
    for path in filter(os.path.exists, outputs):
        if any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
            raise ConfigError(
                f"{path} is part of the input, which is never changed",
                hint="give the output another name",
            )
        if not os.path.isfile(path):
            raise ConfigError(f"{path} is not a file", hint="name a file, such as train.rec")
        if not force:
            raise ConfigError(f"{path} already exists", hint="pass --force to replace it")


def write_whole(path: str, data: bytes) -> None:
    """Writes a file that has its name only once it has all its bytes."""
    draft = Draft(path)
    try:
        draft.write(data)
        draft.sync()
        draft.publish()
    finally:
        draft.discard()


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
            text = json.dumps({"version": _CLASSES_VERSION, "classes": list(classes)}, indent=1)
            self._names.write(f"{text}\n".encode())
            self._names.sync()
        # Whatever can fail for want of room comes before the first change to an old set.
        self._writer.close()
        if classes:
            self._names.publish()
        else:
            self._names.remove_old()
        return Outcome(len(self._writer.offsets), self._files[: 3 if classes else 2], problems)
