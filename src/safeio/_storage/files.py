"""What `os`, `glob` and `open` do, for paths and URLs alike."""

from __future__ import annotations

import builtins
import contextlib
import errno
import fnmatch
import glob as local_glob
import io
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, TypeVar

from safeio import _core
from safeio._storage.remote.objects import HEAD_BYTES, hold, list_folder, open_for_core, open_object
from safeio._storage.remote.store import Listing
from safeio._storage.urls import Url, is_url
from safeio.errors import StorageError

_T = TypeVar("_T")
_R = TypeVar("_R")
_AT_ONCE = 64
_RUN, _SMALL_FILE = 1024, 1 << 18
_PATTERN = re.compile(r"[*?[]")

FOLDER = object()
"""As a URL's `pinned`: it is known to be a folder."""

_core.set_url_opener(open_for_core)


def pin(name: str, *, anew: bool = False, count: int = HEAD_BYTES) -> Url:
    """Opens a URL's object, so that opening it again costs nothing while the result lives.

    Its first `count` bytes come with that, and stay in memory.
    """
    if isinstance(name, Url) and name.pinned is not None:
        return name
    url = Url(name)
    url.pinned = open_object(name, anew=anew, count=count)
    return url


def found_file(name: str, *, anew: bool = True, count: int = HEAD_BYTES) -> str | None:
    """The name of a file that may be absent, such as a sidecar, if it is there. A URL is pinned.

    A store denies a missing key to those who may not list, so a denial counts as absence.
    """
    if not is_url(name):
        return name if os.path.isfile(name) else None
    try:
        is_folder = getattr(name, "pinned", None) is FOLDER
        return None if is_folder else pin(name, anew=anew, count=count)
    except (FileNotFoundError, IsADirectoryError):
        return None
    except StorageError as error:
        if error.errno != errno.EACCES:
            raise
        return None


def isfile(name: str) -> bool:
    return found_file(name, anew=False, count=1) is not None


def count_files(names: Iterable[str]) -> int:
    """How many of them are there. If all are URLs that are denied, that is the error."""
    names = list(names)
    if not (count := sum(each(isfile, names))) and names and is_url(names[0]):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            pin(names[0], count=1)
    return count


def in_runs(names: Sequence[str]) -> Iterator[slice]:
    """For small files that are read one by one: while a run is in hand, its URLs are in memory."""
    if not (names and is_url(names[0])):
        yield slice(None)
        return
    for start in range(0, len(names), _RUN):
        run = slice(start, start + _RUN)
        held = at_once(lambda name: hold(name, _SMALL_FILE), filter(is_url, names[run]))
        yield run
        held.clear()


def any_file(names: Sequence[str]) -> bool:
    runs = (names[start : start + _AT_ONCE] for start in range(0, len(names), _AT_ONCE))
    return any(any(each(isfile, run)) for run in runs)


def normpath(name: str) -> str:
    if not is_url(name):
        return os.path.normpath(name)
    scheme, _, place = name.partition("://")
    host, _, path = place.partition("/")
    plain = f"{scheme}://{host}{os.path.normpath('/' + path)}".rstrip("/")
    return name if plain == name else Url(plain)


def isdir(name: str) -> bool:
    if not is_url(name):
        return os.path.isdir(name)
    if isinstance(name, Url) and name.pinned is not None:
        return name.pinned is FOLDER
    return not isfile(name) and any(_entries_or_none(name))


def exists(name: str) -> bool:
    if not is_url(name):
        return os.path.exists(name)
    return getattr(name, "pinned", None) is not None or isfile(name) or any(_entries_or_none(name))


def getsize(name: str) -> int:
    return open_object(name).size if is_url(name) else os.path.getsize(name)


def listdir(folder: str) -> list[str]:
    if not is_url(folder):
        return os.listdir(folder)
    folders, files = _entries_or_none(folder)
    return folders + files


def entries(folder: str) -> Listing:
    """The sorted names of the folders and of the files in a folder."""
    if is_url(folder):
        return _entries_or_none(folder)
    found = Listing([], [])
    with os.scandir(folder) as listed:
        for entry in listed:
            (found.folders if entry.is_dir() else found.files).append(entry.name)
    return Listing(sorted(found.folders), sorted(found.files))


def glob(pattern: str) -> list[str]:
    """The sorted matches. "**" spans folders, and a hidden name matches only a leading dot."""
    if not is_url(pattern):
        return sorted(local_glob.glob(pattern, recursive=True))
    scheme, _, place = pattern.partition("://")
    host, *parts = place.split("/")
    return sorted(set(_matches([f"{scheme}://{host}"], parts))) if parts else []


def has_pattern(name: str) -> bool:
    return bool(
        _PATTERN.search(name.partition("://")[2].partition("/")[2] if is_url(name) else name)
    )


def _matches(folders: list[str], parts: list[str]) -> list[str]:
    part, *rest = parts
    if not folders:
        return []
    if rest and not _PATTERN.search(part):
        return _matches([f"{folder}/{part}" for folder in folders], rest)
    found = []
    for folder, listing in zip(folders, at_once(_entries_or_none, folders), strict=True):
        names = listing.folders if rest or part == "**" else listing.folders + listing.files
        visible = (name for name in names if part.startswith(".") or not name.startswith("."))
        found += [f"{folder}/{name}" for name in visible if fnmatch.fnmatchcase(name, part)]
    if part == "**":
        return _matches(folders, rest or ["*"]) + _matches(found, parts)
    return _matches(found, rest) if rest else found


def _entries_or_none(folder: str) -> Listing:
    try:
        return list_folder(folder)
    except (FileNotFoundError, IsADirectoryError):  # A store has no empty folders.
        return Listing([], [])


def open(name: str) -> IO[bytes]:
    """For reading. Of a URL, a large read fetches just its range, and a small one 4 KiB."""
    return (
        io.BufferedReader(StoredFile(name), HEAD_BYTES)
        if is_url(name)
        else builtins.open(name, "rb")
    )


class StoredFile(io.RawIOBase):
    """A path or a URL as a seekable file. It reads exact ranges through the core, with its
    retries, time-outs and cache. `read_at` is safe across threads and fork."""

    def __init__(self, name: str) -> None:
        self._file = _core.StoredFile(os.fsencode(name))
        self._position = 0
        self.name, self.size = name, self._file.size

    def read_at(self, offset: int, count: int) -> bytes:
        """Fewer bytes only where the file ends."""
        return self._file.read(offset, max(min(count, self.size - offset), 0))

    def read(self, size: int | None = -1) -> bytes:
        data = self.read_at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        with memoryview(buffer).cast("B") as view:
            data = self.read(len(view))
            view[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position before the start of the file")
        self._position = position
        return position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def at_once(function: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """`map`, with many requests in flight. Of the failures, the earliest item's is raised.

    An executor's threads would hold up the exit after Ctrl-C.
    """
    items = list(items)
    if len(items) < 2:
        return list(map(function, items))
    results: dict[int, _R] = {}
    failures: dict[int, BaseException] = {}
    waiting, terms = enumerate(items), _core.own_terms()

    def work() -> None:
        _core.set_own_terms(*terms)
        while not failures and (taken := next(waiting, None)):
            try:
                results[taken[0]] = function(taken[1])
            except BaseException as failure:
                failures[taken[0]] = failure

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:_AT_ONCE]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as interruption:
        failures[-1] = interruption
        raise
    if failures:
        raise failures[min(failures)]
    return [results[number] for number in range(len(items))]


def each(function: Callable[[str], _R], names: Iterable[str]) -> list[_R]:
    """`map` over files: all at once if any is a URL."""
    names = list(names)
    return at_once(function, names) if any(map(is_url, names)) else list(map(function, names))
