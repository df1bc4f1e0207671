"""Turns a path, a folder, a list of paths or Caffe's list file into HDF5 files."""

from __future__ import annotations

import csv
import os
import re
from typing import Any

from safeio import _core
from safeio._base.arguments import as_list
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._formats.probe import Probe
from safeio._storage import files as stored
from safeio._storage.missing import missing_file
from safeio._storage.paths import existing_path, existing_paths, storage_error
from safeio._storage.spellings import Spellings, case_notices
from safeio._storage.urls import StorageOptions, is_url, lent_access, locate, path_from, shown
from safeio.errors import ConfigError, FormatError, MissingFileError, StorageError

_FILLER = re.compile(r'#.*|```.*|sep=.?|[",;\s]*')
_HEAD_BYTES = 16 << 10  # The page of a remote file that has its first headers.
_NETCDF = (".nc", ".nc4")  # Of a folder, these count only if it has no others.
EXTENSIONS = (".h5", ".hdf5", ".hdf", ".he5", ".mat", *_NETCDF)


def hdf5_files(
    argument: str, value: Any, limits: Limits | None, storage_options: StorageOptions = None
) -> list[str]:
    """Absolute paths, in order. `argument` is the name under which the user gave `value`."""
    files = []
    for path in existing_paths(argument, as_list(value), storage_options, _HEAD_BYTES):
        try:
            if stored.isdir(path):
                files += _files_in(path)
            else:
                files += _listed_files(path, limits, storage_options) if _is_list(path) else [path]
        except (MissingFileError, StorageError):
            raise
        except OSError as error:
            raise storage_error("read it", path, error) from None
    if not files:
        raise ConfigError(f"{argument} is an empty list")
    return files


def _files_in(folder: str) -> list[str]:
    names = sorted(name for name in stored.listdir(folder) if not name.startswith("."))
    files = [os.path.join(folder, name) for name in names if name.lower().endswith(EXTENSIONS)]
    files = [file for file in files if not file.lower().endswith(_NETCDF)] or files
    if not files:
        raise FormatError(
            f"none of the folder's {len(names):,} entries ends in {', '.join(EXTENSIONS)}",
            path=folder,
            hint="pass the HDF5 files themselves, as a list",
        )
    return existing_paths("path", files, None, _HEAD_BYTES) if is_url(folder) else files


def _is_list(path: str) -> bool:
    if path.lower().endswith(EXTENSIONS) or _core.hdf5.is_hdf5(os.fsencode(path)):
        return False
    return Probe(path).is_plain_text


def _listed_files(path: str, limits: Limits | None, storage_options: StorageOptions) -> list[str]:
    files: list[str] = []
    title: tuple[str, int] | None = None
    spellings, notices = Spellings(), Notices()
    access = lent_access(storage_options, path)
    for lineno, line in _core.read_lines(os.fsencode(path), native_limits(limits)):
        if "\0" in line:
            raise FormatError("the list has a zero byte in a name", path=path, lineno=lineno)
        # Caffe splits at any blank. A line that names a file as it stands is taken whole.
        if whole := find_listed(line, path, access):
            files.append(whole)
            continue
        if _FILLER.fullmatch(line):
            continue
        readings = [line.split(), named_cells(line)]
        found = [[find_listed(entry, path, access) for entry in entries] for entries in readings]
        found.append([_respelt(entry, path, spellings, notices, access) for entry in readings[1]])
        if named := next((paths for paths in found if paths and all(paths)), None):
            files += named
        elif files or any(found[0]) or re.search(r"\.[a-zA-Z]|[a-zA-Z][/\\]", line):
            entries, paths = readings[not any(found[0])], found[0 if any(found[0]) else 2]
            raise _missing_entry(entries[paths.index("")] if paths else line, path, lineno)
        else:
            title = title or (line, lineno)
    # A line without an extension is a title or a header only above files that have one.
    if title and not (files and files[0].lower().endswith(EXTENSIONS)):
        raise _missing_entry(title[0], path, title[1])
    if not files:
        raise FormatError("the list names no HDF5 file", path=path)
    return files


def named_cells(line: str) -> list[str]:
    """The cells of a spreadsheet's row that name files; the others are remarks."""
    separator = next((each for each in "\t;" if each in line), ",")
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error:  # It is longer than any path.
        return []
    return [cell for cell in cells if any(end in cell.lower() for end in EXTENSIONS)]


def _respelt(
    entry: str, list_path: str, spellings: Spellings, notices: Notices, access: bytes
) -> str:
    if found := find_listed(entry, list_path, access):
        return found
    for candidate in _candidates(entry, list_path):
        if other := spellings.find("/", candidate):
            notices.give(case_notices(list_path, [(candidate, other)]))
            return other
    return ""


def _candidates(entry: str, list_path: str, access: bytes = b"") -> list[str]:
    """As Caffe reads it, from the working directory; then from the list's folder."""
    spellings = dict.fromkeys([entry, entry.replace("\\", "/")])
    folders = os.getcwd(), os.path.dirname(list_path)
    return [path_from(folder, name, access) for name in spellings for folder in folders]


def find_listed(entry: str, list_path: str, access: bytes = b"") -> str:
    for candidate in _candidates(entry, list_path, access):
        if not is_url(candidate) and os.path.exists(candidate):
            return existing_path("path", candidate)
        if is_url(candidate) and (found := stored.found_file(locate(candidate), count=_HEAD_BYTES)):
            return found
    return ""


def _missing_entry(entry: str, list_path: str, lineno: int) -> MissingFileError:
    errors = [missing_file(candidate) for candidate in _candidates(entry, list_path)]
    error = next((error for error in errors if error.suggestions), errors[1])
    error.cause = shown(f"no such file: {entry}, which line {lineno} of {list_path} names")
    if not os.path.isabs(entry):
        error.cause += f" (tried from the working directory, {os.getcwd()}, and from the list's)"
    if not error.suggestions and not entry.lower().endswith(EXTENSIONS):
        error.hint = f"{list_path} holds text, so it was taken for a list of HDF5 files"
    return error
