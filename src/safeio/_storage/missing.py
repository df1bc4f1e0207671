"""The error for a path that doesn't exist, with the names that may have been meant."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
import os
import time
from typing import Any

from safeio._base.near_names import KINDRED_EXTENSIONS, near_names
from safeio._storage.urls import is_url
from safeio.errors import MissingFileError

_MOST_SUGGESTIONS = 5
_MOST_ENTRIES = 10_000  # Of a folder with more, the rest is searched only by trying names.
_MOST_DEPTH = 32


class _Allowance:
    """How many names a step of the search may take in. Missing files all over a data set use it
    up, and then cost little each; it grows back with time."""

    def __init__(self, most: int, a_second: int, always: int) -> None:
        self._most, self._a_second, self._always = most, a_second, always
        self._left, self._since = float(most), time.monotonic()

    def offer(self) -> int:
        now = time.monotonic()
        self._left = min(self._left + (now - self._since) * self._a_second, self._most)
        self._since = now
        return min(max(int(self._left), self._always), _MOST_ENTRIES)

    def spend(self, names: int) -> None:
        self._left = max(self._left - names, 0)


_listed = _Allowance(100_000, 2_000, 200)
_compared = _Allowance(30_000, 500, 8)


def missing_file(path: str, **where: Any) -> MissingFileError:
    """The error for `path`, as the user gave it. `where` takes other fields of a `DataError`."""
    cause, absolute = "no such file or folder", path
    suggestions: list[str] = []
    hint = None
    if is_url(path):
        return MissingFileError(cause, path=path, **where)
    # The search must never hide the error itself, whatever the path or the disk does.
    with contextlib.suppress(OSError, ValueError):
        if not os.path.isabs(path):
            cause += f": {path}"
            cause += f" (the working directory is {os.getcwd()})"
        absolute = os.path.abspath(path)
        if os.path.islink(absolute):
            cause += f"; it is a link to {os.readlink(absolute)}, which is gone"
        suggestions = _suggestions(path, absolute)
        if suggestions:
            hint = f"did you mean {suggestions[0]}?"
        elif not os.path.isdir(folder := os.path.dirname(absolute)):
            hint = f"there is no folder {folder} either"
    return MissingFileError(cause, path=absolute, suggestions=suggestions, hint=hint, **where)


def _suggestions(path: str, absolute: str) -> list[str]:
    respelt = os.path.expanduser(path), os.path.expandvars(path), path.replace("\\", "/")
    found = [os.path.abspath(other) for other in (*respelt, path.strip(" \t\r\n'\"")) if other]
    found = [other for other in found if other != absolute and os.path.exists(other)]

    folder = absolute
    names: list[str] = []
    while not os.path.isdir(folder) and len(names) < _MOST_DEPTH:
        folder, name = os.path.split(folder)
        names.append(name)
    # Follow the names down from the last folder that exists, mending each that does not.
    places = [folder] if names else []
    for name in reversed(names):
        places = [mended for place in places[:3] for mended in _near_entries(place, name)]
    return list(dict.fromkeys(found + places))[:_MOST_SUGGESTIONS]


def _near_entries(folder: str, name: str) -> list[str]:
    if os.path.exists(exact := os.path.join(folder, name)):
        return [exact]
    try:
        # A folder's time may be too coarse to show a change, so a fresh one is not remembered.
        changed = os.stat(folder).st_mtime_ns
        fresh = 0 <= time.time_ns() - changed < 50_000_000
        names, complete = (_listing.__wrapped__ if fresh else _listing)(folder, changed)
    except OSError:
        return []
    # What cannot all be compared is narrowed to the name's neighbours in the alphabet.
    most = _compared.offer()
    start = max(bisect.bisect(names, name.lower(), key=str.lower) - most // 2, 0)
    nearby = names if len(names) <= most else names[start : start + most]
    _compared.spend(len(nearby))
    respelt = [other for other in _respellings(name) if not complete or _has(names, other)]
    near = respelt + near_names(name, nearby)
    paths = (os.path.join(folder, other) for other in dict.fromkeys(near))
    return list(itertools.islice(filter(os.path.exists, paths), _MOST_SUGGESTIONS))


@functools.lru_cache(maxsize=4)
def _listing(folder: str, changed: int) -> tuple[list[str], bool]:
    """A folder's sorted names as of the time `changed`, and whether those are all."""
    most = _listed.offer()
    with os.scandir(folder) as entries:
        names = [entry.name for entry in itertools.islice(entries, most)]
    _listed.spend(len(names))
    return sorted(names, key=str.lower), len(names) < most


def _has(names: list[str], name: str) -> bool:
    """Whether sorted `names` have it, in any case."""
    at = bisect.bisect_left(names, name.lower(), key=str.lower)
    return at < len(names) and names[at].lower() == name.lower()


def _respellings(name: str) -> list[str]:
    stem, extension = os.path.splitext(name)
    groups = [kin for kin in KINDRED_EXTENSIONS if not extension or extension.lower() in kin]
    extensions = [extension, *itertools.chain(*groups), ""]
    return [name.lower()] + [
        stem + e for other in extensions for e in (other.lower(), other.upper())
    ]
