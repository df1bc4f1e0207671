"""Turns a path, a folder, a list of paths or Caffe's list file into HDF5 files."""

from __future__ import annotations

import os
from typing import Any

from safeio import _core
from safeio._base.arguments import as_list
from safeio._base.limits import Limits, native_limits
from safeio._formats.probe import Probe
from safeio._storage.missing import missing_file
from safeio._storage.paths import existing_path, storage_error
from safeio.errors import ConfigError, FormatError, MissingFileError, StorageError

EXTENSIONS = (".h5", ".hdf5", ".hdf", ".he5", ".mat")


def hdf5_files(argument: str, value: Any, limits: Limits | None) -> list[str]:
    """Absolute paths, in order. `argument` is the name under which the user gave `value`."""
    files = []
    for entry in as_list(value):
        path = existing_path(argument, entry)
        try:
            if os.path.isdir(path):
                files += _files_in(path)
            else:
                files += _listed_files(path, limits) if _is_list(path) else [path]
        except (MissingFileError, StorageError):
            raise
        except OSError as error:
            raise storage_error("read it", path, error) from None
    if not files:
        raise ConfigError(f"{argument} is an empty list")
    return files


def _files_in(folder: str) -> list[str]:
    names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    files = [os.path.join(folder, name) for name in names if name.lower().endswith(EXTENSIONS)]
    if not files:
        raise FormatError(
            f"none of the folder's {len(names):,} entries ends in {', '.join(EXTENSIONS)}",
            path=folder,
            hint="pass the HDF5 files themselves, as a list",
        )
    return files


def _is_list(path: str) -> bool:
    if path.lower().endswith(EXTENSIONS) or _core.hdf5.is_hdf5(os.fsencode(path)):
        return False
    return Probe(path).is_plain_text


def _listed_files(path: str, limits: Limits | None) -> list[str]:
    files = []
    for lineno, line in _core.read_lines(os.fsencode(path), native_limits(limits)):
        if "\0" in line:
            raise FormatError("the list has a zero byte in a name", path=path, lineno=lineno)
        # Caffe splits at any blank. A line that names a file as it stands is taken whole.
        words = [] if line.startswith("#") else line.split()
        if whole := find_listed(line, path):
            files.append(whole)
            continue
        found = [find_listed(word, path) for word in words]
        if not all(found):
            raise _missing_entry(words[found.index("")] if any(found) else line, path, lineno)
        files += found
    if not files:
        raise FormatError("the list names no HDF5 file", path=path)
    return files


def _candidates(entry: str, list_path: str) -> list[str]:
    """As Caffe reads it, from the working directory; then from the list's folder."""
    spellings = dict.fromkeys([entry, entry.replace("\\", "/")])
    folders = os.getcwd(), os.path.dirname(list_path)
    return [os.path.join(folder, name) for name in spellings for folder in folders]


def find_listed(entry: str, list_path: str) -> str:
    found = next(filter(os.path.exists, _candidates(entry, list_path)), None)
    return existing_path("path", found) if found else ""


def _missing_entry(entry: str, list_path: str, lineno: int) -> MissingFileError:
    errors = [missing_file(candidate) for candidate in _candidates(entry, list_path)]
    error = next((error for error in errors if error.suggestions), errors[1])
    error.cause = f"no such file: {entry}, which line {lineno} of {list_path} names"
    if not os.path.isabs(entry):
        error.cause += f" (tried from the working directory, {os.getcwd()}, and from the list's)"
    if not error.suggestions and not entry.lower().endswith(EXTENSIONS):
        error.hint = f"{list_path} holds text, so it was taken for a list of HDF5 files"
    return error
