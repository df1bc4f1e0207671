"""The folder that `cache_dir` names. What is in it, and how it is kept, is the core's."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from safeio import _core
from safeio._base.arguments import byte_count, path_text
from safeio.errors import ConfigError

Kind = _core.cache.Kind
DiskCache = _core.cache.DiskCache

_LONGEST_NAME, _LONGEST_PATH = 255, 4095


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
