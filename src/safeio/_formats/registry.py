"""The formats that the tools know, and which of them a path or a source holds."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any

from safeio._base.arguments import Path, refuse_unknown
from safeio._formats.entry import Format, Target
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._formats.writable import IndexedFormat, WritableFormat
from safeio._storage import files
from safeio._storage.paths import existing_path, located, storage_error
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, DataError, FormatError, SafeIOError

# Each has an entry.py with `ENTRIES`. Of two formats that answer one question, the earlier wins.
_FOLDERS = (
    "recordio",
    "shards",
    "folder",
    "hdf5",
    "annotated",
    "lmdb",
    "ctf",
    "kaldi",
    "table",
    "dataset",
    "views",
)

FORMATS: list[Format] = [
    entry
    for folder in _FOLDERS
    for entry in importlib.import_module(f"safeio._formats.{folder}.entry").ENTRIES
]

PACKED = next(entry for entry in FORMATS if isinstance(entry, WritableFormat))
"""The format that the commands write."""


def target_of(data: Path | Source, options: Mapping[str, Any]) -> Target:
    """`options` are arguments for a path's source. Its labels may be any numbers."""
    if isinstance(data, Source):
        if options:
            raise ConfigError(f"{', '.join(options)} goes with a path, not with an open source")
        return _target_of_source(data)
    found, path = _resolve(located("the path", data, options.get("storage_options")))
    known = inspect.signature(found.source).parameters
    refuse_unknown(f"{path} is {found.name} data, whose source", options.keys() - known, known)
    loose = {"label_dtype": "float64"} if "label_dtype" in known.keys() - options else {}
    return Target(found, path, {"path": path, **loose, **options}, bool(loose))


def indexer_of(path: Path) -> IndexedFormat:
    """If the path is of no format with an index, the packed one says best what is wrong."""
    with contextlib.suppress(SafeIOError):
        if isinstance(found := _resolve(located("the path", path))[0], IndexedFormat):
            return found
    return PACKED


def name_records(data: Path | Source, problems: list[DataError]) -> None:
    """Makes the problems of a view name the underlying records."""
    if isinstance(data, Source):
        data._trace(problems)


def source_options(**options: Any) -> dict[str, Any]:
    """A source's arguments, from those of the command line's options that were given."""
    given = {name: value for name, value in options.items() if value}
    for entry in FORMATS:
        given |= entry.parse_options(given)
    return given


def format_of(path: str, among: Sequence[Format] = FORMATS) -> Format:
    """The format of a path that exists, or a `FormatError` that says what is there."""
    try:
        return _of_folder(path, among) if files.isdir(path) else _of_file(path, among)
    except SafeIOError:
        raise
    except OSError as error:
        raise storage_error("read it", path, error) from None


def _of_folder(path: str, among: Sequence[Format]) -> Format:
    found = next((entry for entry in among if entry.fills(path)), None)
    return found or next(entry for entry in among if entry.might_fill(path))


def _of_file(path: str, among: Sequence[Format]) -> Format:
    if not files.isfile(path):
        raise FormatError("this is a pipe or a device, but a file is needed", path=path)
    file = Probe(path)
    questions = [(e.has_signature, e.has_syntax, e.has_extension, e.might_be) for e in among]
    for question in zip(*questions, strict=True):
        for entry, answer in zip(among, question, strict=True):
            if answer(file):
                return entry
    *others, last = (entry.phrase for entry in among if entry.phrase)
    raise FormatError(
        f"expected a data set, but found {file}",
        path=path,
        hint=f"give {', '.join(others)} or {last}",
    )


def _resolve(text: str) -> tuple[Format, str]:
    if is_url(text) or not os.path.exists(text):
        for entry in FORMATS:
            if resolved := entry.resolve(text):
                return entry, resolved
    path = existing_path("the path", text)
    return format_of(path), path


def _target_of_source(source: Source) -> Target:
    paths = source._files()
    for entry in FORMATS:
        if entry.made(source, paths[0] if paths else ""):
            return Target(
                entry,
                paths[0] if paths else source._origin(),
                source._arguments,
                source=type(source),
                parts=tuple(map(_target_of_source, source._parts)),
                portable=not source._runs_python,
            )
    raise ConfigError(f"{source!r} is of no format that can be checked", hint="give its path")
