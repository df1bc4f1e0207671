"""Tells a path's format by its content, and says how to open it."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from safeio import _core
from safeio._base.arguments import Path, path_text, refuse_unknown
from safeio._formats.ctf.source import CTFSource, Stream, infer_streams
from safeio._formats.folder.class_folders import has_image_name, visible_entries
from safeio._formats.folder.source import FolderSource
from safeio._formats.hdf5 import files as hdf5_files
from safeio._formats.hdf5.source import HDF5Source
from safeio._formats.kaldi.source import _SPECIFIER, KaldiSource
from safeio._formats.recordio.source import RecordSource, holds_records
from safeio._formats.source import Source
from safeio._formats.table_kind import table_kind
from safeio._storage.paths import existing_path, storage_error
from safeio._tools.output import read_classes
from safeio.errors import ConfigError, DataError, FormatError

_SOURCES: dict[str, type[Source]] = {
    "RecordIO": RecordSource,
    "image folder": FolderSource,
    "image list": FolderSource,
    "HDF5": HDF5Source,
    "CTF": CTFSource,
    "Kaldi": KaldiSource,
}
# Only for a file whose start is too damaged to tell: its own reader says best what is wrong.
_EXTENSIONS = {
    ".rec": "RecordIO",
    ".lst": "image list",
    ".ctf": "CTF",
    ".ark": "Kaldi",
    ".scp": "Kaldi",
    **dict.fromkeys(hdf5_files._EXTENSIONS, "HDF5"),
}
_START_BYTES = 4096
_PATIENCE = 2.0  # Seconds for each thread, for ten files, and for 10 MB.


@dataclasses.dataclass(frozen=True)
class Target:
    """A data set that is not yet open. It pickles, so that another process can open it.

    Attributes:
        labels_loosened: Whether it takes labels that the user's own source would refuse.
    """

    format: str
    path: str
    opener: Callable[..., Source]
    arguments: dict[str, Any]
    labels_loosened: bool = False

    def open(self) -> Source:
        return self.opener(**self.arguments)

    def patience(self, threads: int) -> float:
        """Far more processor time than opening or one read can need, or 0 for no limit.

        The HDF5 library loops for ever on some malformed files. Our own readers are bounded.
        """
        if self.format != "HDF5":
            return 0
        try:
            files = hdf5_files.hdf5_files("path", self.arguments["path"], None)
        except DataError:  # Opening it says so.
            files = []
        return _PATIENCE * (10 + threads + sum(0.1 + os.path.getsize(f) / 1e7 for f in files))

    def class_names(self, source: Source) -> Sequence[str]:
        if isinstance(source, FolderSource):
            return source.classes
        return read_classes(self.path) if self.format == "RecordIO" else []


def target_of(data: Path | Source, options: Mapping[str, Any]) -> Target:
    """`options` are arguments for a path's source. Its labels may be any numbers."""
    if isinstance(data, Source):
        if options:
            raise ConfigError(f"{', '.join(options)} goes with a path, not with an open source")
        paths = data._arguments["path"]
        path = paths if isinstance(paths, str) else paths[0]
        found = next(name for name, kind in _SOURCES.items() if isinstance(data, kind))
        if found == "image folder" and not os.path.isdir(path):
            found = "image list"
        return Target(found, path, type(data), data._arguments)
    path = path_text("the path", data)
    if not os.path.exists(path) and (specifier := _SPECIFIER.fullmatch(path)):
        found, path = "Kaldi", path[: specifier.start(2)] + existing_path("the path", specifier[2])
    else:
        path = existing_path("the path", path)
        found = format_of(path)
    known = inspect.signature(_SOURCES[found]).parameters
    refuse_unknown(f"{path} is {found} data, whose source", options.keys() - known, known)
    loose = {"label_dtype": "float64"} if "label_dtype" in known.keys() - options else {}
    opener = _open_ctf if found == "CTF" else _SOURCES[found]
    return Target(found, path, opener, {"path": path, **loose, **options}, bool(loose))


def _open_ctf(path: str, streams: Any = None, csr: bool = True, **options: Any) -> CTFSource:
    """Sparse streams stay sparse, since one wrong index can make an inferred size huge."""
    streams = streams or infer_streams(path, options.get("limits"))
    if not streams:
        raise FormatError("the file has no stream, such as |features 1 2 3", path=path)
    return CTFSource(path, streams, csr=csr, **options)


def source_options(streams: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """A source's arguments, from those of the command line's options that were given."""
    options["streams"] = dict(map(_stream, streams or ()))
    return {name: value for name, value in options.items() if value}


def _stream(text: str) -> tuple[str, Stream]:
    if not (parts := re.fullmatch(r"(.+)[:=](\d+)(:sparse|:dense)?", text)):
        raise ConfigError(f"--stream must be NAME:DIM or NAME:DIM:sparse, not {text!r}")
    return parts[1], Stream(int(parts[2]), sparse=parts[3] == ":sparse")


def format_of(path: str) -> str:
    """A key of `_SOURCES`, or a `FormatError` that says what the file is."""
    try:
        if os.path.isdir(path):
            return _format_of_folder(path)
        if not os.path.isfile(path):
            raise FormatError("this is a pipe or a device, but a file is needed", path=path)
        with open(path, "rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise storage_error("read it", path, error) from None
    what = _core.describe(start)
    if "RecordIO" in what:
        return "RecordIO"
    if _core.hdf5.is_hdf5(os.fsencode(path)):
        return "HDF5"
    if table := table_kind(path):
        return "CTF" if table == "ctf" else "Kaldi"
    if lines := _first_lines(start):
        _refuse_index(path, lines)
        if any(_names_hdf5(line, path) for line in lines[:8]):
            return "HDF5"
    if named := _EXTENSIONS.get(os.path.splitext(path)[1].lower()):
        return named
    if lines and what.startswith(("text", "unknown")):
        return "image list"
    if what.startswith(("unknown", "zero")):
        with contextlib.suppress(FormatError):
            _core.recordio.File(os.fsencode(path)).scan()
            return "RecordIO"
    raise FormatError(
        f"expected a data set, but found {what}",
        path=path,
        hint="give a .rec, a folder of class folders, an image list, HDF5, CTF or Kaldi data",
    )


def _format_of_folder(folder: str) -> str:
    folders, files = visible_entries(folder)
    if any(holds_records(os.path.join(folder, name)) for name in files):
        return "RecordIO"
    if any(name.lower().endswith(hdf5_files._EXTENSIONS) for name in files):
        inner = (visible_entries(os.path.join(folder, name))[1] for name in folders)
        if not any(has_image_name(name) for names in inner for name in names):
            return "HDF5"
    return "image folder"


def _names_hdf5(line: str, list_path: str) -> bool:
    if line.strip("\"'").lower().endswith(hdf5_files._EXTENSIONS):
        return True
    named = hdf5_files._find(line, list_path)
    return os.path.isfile(named) and _core.hdf5.is_hdf5(os.fsencode(named))


def _first_lines(start: bytes) -> list[str]:
    """None at all unless it is text."""
    wide = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = start.decode("utf-16" if wide else "utf-8-sig", "replace")
    if re.search(r"[\0-\x08\x0e-\x19]", text):
        return []
    lines = text.splitlines()
    if len(start) == _START_BYTES and len(lines) > 1:
        lines.pop()
    return [line.strip() for line in lines if line.strip()]


def _refuse_index(path: str, lines: list[str]) -> None:
    if all(re.fullmatch(r"\d+\s+\d+", line) for line in lines):
        raise ConfigError(
            f"{path} is an index, which is read along with its records",
            hint=f"give the records' path, such as {os.path.splitext(path)[0]}.rec",
        )
