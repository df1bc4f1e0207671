"""The folder that `cache_dir` names. What is in it, and how it is kept, is the core's."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable
from typing import Any

from safeio import _core
from safeio._base.arguments import byte_count, path_text
from safeio.errors import ConfigError

Kind = _core.cache.Kind
DiskCache = _core.cache.DiskCache

_LONGEST_NAME, _LONGEST_PATH = 255, 4095
_PATIENCE = 60.0  # Seconds, since the maker of an entry may hang, or have been stopped.


@dataclasses.dataclass(frozen=True)
class CacheDir:
    """Checked arguments, which name the same folder from any directory."""

    path: str
    size: int | None

    def open(self, data_set: str, kind: Kind) -> DiskCache:
        """The entries of one kind for a data set, which no other set evicts while this lives."""
        return DiskCache(os.fsencode(self.path), self.size, os.fsencode(data_set), kind)


def checked_cache_dir(cache_dir: Any, cache_dir_size: Any) -> CacheDir | None:
    if cache_dir is None:
        if cache_dir_size is not None:
            raise ConfigError(
                "cache_dir_size needs cache_dir", hint="name a folder on a local disk"
            )
        return None
    path = os.path.expanduser(path_text("cache_dir", cache_dir))
    if "://" in path:
        raise ConfigError("cache_dir must be a folder on a local disk, not a URL")
    if any(len(name) > _LONGEST_NAME for name in path.split("/")) or len(path) > _LONGEST_PATH:
        raise ConfigError(f"cache_dir has {len(path):,} characters, too many for a folder's path")
    if os.path.exists(path) and not os.path.isdir(path):
        raise ConfigError(f"cache_dir must be a folder, and {path!r} is a file")
    size = None if cache_dir_size is None else byte_count("cache_dir_size", cache_dir_size)
    return CacheDir(os.path.realpath(path), size)


def made_once(
    cache: DiskCache, key: bytes, make: Callable[[], bytes], patience: float = _PATIENCE
) -> bytes:
    """An entry's value. If another thread or process is making it, this waits for that one."""
    deadline = time.monotonic() + patience
    while (value := cache.find(key)) is None:
        claim = cache.try_claim(key)
        if claim is None and time.monotonic() < deadline:
            time.sleep(0.005)
            continue
        with contextlib.closing(claim) if claim else contextlib.nullcontext():
            if (value := cache.find(key)) is None:
                value = make()
                cache.keep(key, value)
            return value
    return value
