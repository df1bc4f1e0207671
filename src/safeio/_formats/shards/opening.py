"""The shards of a source, from their opening to their index."""

from __future__ import annotations

import os
from collections.abc import Sequence

from safeio import _core
from safeio._storage import files
from safeio._storage.cache import CacheDir, Kind
from safeio._storage.remote.objects import open_object
from safeio._storage.urls import is_url, shown

_SIDECAR_BYTES = 1 << 20  # So much of a remote one comes with its opening.
_FEW_SHARDS = 32  # For so few, all their sidecars' names are tried at once.


def sidecar_names(shard: str) -> list[str]:
    """`safeio index` writes the first."""
    return list(dict.fromkeys([f"{shard}.idx", f"{os.path.splitext(shard)[0]}.idx"]))


def open_shards(
    kind: _core.shards.Format, names: Sequence[str], most_bytes: int | None = None
) -> _core.shards.ShardFiles:
    """It takes no request for a URL that is pinned."""
    versions = [open_object(name).cache_key if is_url(name) else b"" for name in names]
    named = list(zip(map(os.fsencode, names), versions, strict=True))
    return _core.shards.ShardFiles(kind, named, most_bytes)


def index_shards(
    opened: _core.shards.ShardFiles,
    names: Sequence[str],
    *,
    memory: int,
    limits: _core.Limits,
    saved: dict[bytes, bytes],
    folder: CacheDir | None,
    sidecars: bool,
) -> _core.shards.ShardSet:
    found: list[list[str]] = []  # Keeps them pinned until they are read.

    def find_sidecars(shards: list[int]) -> list[list[bytes]]:
        found.extend(_sidecars_of([names[shard] for shard in shards]))
        return [list(map(os.fsencode, own)) for own in found]

    data_set = "\n".join(shown(str(name)) for name in names)
    cache = None if folder is None else folder.open(data_set, Kind.INDEX)
    finder = find_sidecars if sidecars else None
    return _core.shards.ShardSet(opened, memory, limits, saved, cache, finder)


def _sidecars_of(shards: list[str]) -> list[list[str]]:
    candidates = [sidecar_names(shard) for shard in shards]
    found: list[list[str]] = [[] for _ in shards]
    for tried in [slice(None)] if len(shards) <= _FEW_SHARDS else [slice(1), slice(1, None)]:
        asked = [
            (own, name)
            for own, names in zip(found, candidates, strict=True)
            if not own
            for name in names[tried]
        ]
        answers = files.each(_found_sidecar, (name for _, name in asked))
        for (own, _), answer in zip(asked, answers, strict=True):
            own += filter(None, [answer])
    return found


def _found_sidecar(name: str) -> str | None:
    return files.found_file(name, count=_SIDECAR_BYTES)
