"""Writes the sidecar indexes of shards: Energon's for a tar, and DALI's for a TFRecord file."""

from __future__ import annotations

import bisect
import os

from safeio import _core
from safeio._base.arguments import Path, path_text
from safeio._base.limits import native_limits
from safeio._formats.shards.names import find_shards
from safeio._formats.shards.opening import open_shards, sidecar_names
from safeio._formats.shards.source import DEFAULT_BLOCK_MEMORY, ShardSource
from safeio._formats.writable import Outcome
from safeio._storage.drafts import require_writable, write_whole
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, DataError


def write_sidecars(
    kind: type[ShardSource], path: Path, output: Path | None, force: bool
) -> Outcome:
    """A damaged shard gets none, since a sidecar cannot say where the damage is."""
    shards = find_shards(path, kind._is_shard, kind._noun)
    names = _outputs([sidecar_names(shard)[0] for shard in shards], output)
    require_writable(names, shards, force)
    opened = open_shards(kind._format, shards)
    if any(compressed := opened.compressed):
        raise ConfigError(
            f"{shards[compressed.index(True)]} is compressed, so no index can point into it",
            hint="unpack it first, or give its source a cache_dir, which keeps its count",
        )
    indexed = _core.shards.ShardSet(opened, DEFAULT_BLOCK_MEMORY, native_limits(None))
    firsts, damaged = indexed.firsts, set()
    outcome = Outcome(0, [], [], "A damaged shard gets no index, and loads without one.")
    source = _core.shards.ShardSource(indexed, [])
    for position in indexed.damaged():
        damaged.add(bisect.bisect(firsts, position) - 1)
        try:
            source.read(position)
        except DataError as error:
            error.hint = "copy the shard again"
            outcome.problems.append(error)
    for shard, name in enumerate(names):
        if shard not in damaged:
            write_whole(name, indexed.sidecar(shard))
            outcome.files.append(name)
            outcome.records += firsts[shard + 1] - firsts[shard]
    return outcome


def _outputs(beside: list[str], output: Path | None) -> list[str]:
    """Those of URLs go to the working directory."""
    output = None if output is None else path_text("the output", output)
    if output is not None and not os.path.isdir(output):
        if len(beside) > 1:
            raise ConfigError(f"there are {len(beside):,} shards, so --output must be a folder")
        return [output]
    names = [
        os.path.join(output or "", os.path.basename(name)) if output or is_url(name) else name
        for name in beside
    ]
    if len(set(names)) < len(set(beside)):
        raise ConfigError("two shards have one name", hint="index one folder of shards at a time")
    return names
