"""Makes a sound copy of a damaged set, or only a new index for it."""

from __future__ import annotations

import functools

from safeio._base.arguments import Path
from safeio._formats.registry import PACKED, indexer_of
from safeio._formats.writable import Outcome
from safeio._tools.check import unreadable
from safeio._tools.parallel import Progress, no_progress


def repair(
    path: Path,
    output: Path,
    *,
    force: bool = False,
    threads: int | None = None,
    checking: Progress = no_progress,
    copying: Progress = no_progress,
) -> Outcome:
    """Copies each record that decodes in full, with its key."""
    checker = functools.partial(unreadable, threads=threads, progress=checking)
    return PACKED.repair(path, output, force, checker, copying)


def rebuild_index(path: Path, output: Path | None = None, *, force: bool = False) -> Outcome:
    """Indexes the whole records of a .rec or of shards. The problems are the damaged spans."""
    return indexer_of(path).write_index(path, output, force)
