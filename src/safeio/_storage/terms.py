"""The terms on which URLs are read: a time-out and a cache. The core's threads inherit them."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from safeio import _core
from safeio._storage.cache import CacheDir, DiskCache, Kind, checked_cache_dir
from safeio._storage.urls import shown


@dataclasses.dataclass(frozen=True)
class Terms:
    """With `remote`, a run gathers its ranges into large requests."""

    timeout: float | None = None
    cache: DiskCache | None = None
    remote: bool = False

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """To this thread, and to the runs that it starts. What is None here stays as it is."""
        timeout, cache, _ = earlier = _core.own_terms()
        _core.set_own_terms(self.timeout or timeout, self.cache or cache, self.remote)
        try:
            yield
        finally:
            _core.set_own_terms(*earlier)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """As `applied`, and this thread's own reads, of local files too, keep to the time-out."""
        earlier = _core.set_own_timeout(self.timeout)
        try:
            with self.applied():
                yield
        finally:
            _core.set_own_timeout(earlier)


def fetched_cache(folder: CacheDir | None, files: Iterable[str]) -> DiskCache | None:
    """Where the fetched bytes of the data set with these files are kept."""
    if folder is None:
        return None
    return folder.open("\n".join(shown(str(file)) for file in files), Kind.FETCHED)


class Fetching:
    """A source's arguments for URLs.

    Attributes:
        arguments: Those that were given, for opening the source again.
    """

    def __init__(self, storage_options: Any, cache_dir: Any, cache_dir_size: Any) -> None:
        self._folder = checked_cache_dir(cache_dir, cache_dir_size)
        self.terms = Terms()
        self.arguments: dict[str, Any] = {}
        if storage_options is not None:
            self.arguments["storage_options"] = storage_options
        if self._folder is not None:
            self.arguments |= {"cache_dir": self._folder.path, "cache_dir_size": self._folder.size}

    def opening(self, files: Iterable[str]) -> contextlib.AbstractContextManager[None]:
        """For the reads that open the source. `files` are what its `_files()` will be."""
        self.terms = Terms(cache=fetched_cache(self._folder, files))
        return self.terms.applied()
