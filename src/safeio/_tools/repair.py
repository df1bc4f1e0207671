"""Makes a sound copy of a damaged set, or only a new index for it."""

from __future__ import annotations

import functools

from safeio._base.arguments import Path
from safeio._formats.registry import PACKED
from safeio._tools.check import unreadable
from safeio._tools.output import Outcome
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
    """Indexes a file's whole records, of any kind. The problems are its damaged spans."""
    return PACKED.write_index(path, output, force)
