"""Times a loader on the user's own data."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

from safeio._base.cpus import thread_count
from safeio._formats.contents import Contents
from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch
from safeio._tools.parallel import Progress, no_progress
from safeio.errors import DataError


@dataclasses.dataclass(frozen=True)
class Timing:
    """A loader's speed with nothing consuming its batches.

    Attributes:
        first_epoch, later_epochs: Samples a second. There are later ones only if time allowed.
        shares: The part of the workers' time that each phase took.
        problems: The samples that were skipped.
    """

    batch: str
    threads: int
    samples: int
    first_epoch: float
    later_epochs: float | None
    shares: dict[str, float]
    problems: list[DataError]

    @property
    def advice(self) -> str | None:
        if self.shares["read"] > 0.5 and self.shares["decode"] > 0:
            return "most of the time goes on reading: use a faster disk, or more --threads"
        if self.shares["decode"] > 0.7 and self.first_epoch < 200 * self.threads:
            return "most of the time goes on decoding: `safeio pack --resize` shrinks large images"
        return None


@contextlib.contextmanager
def quiet_skipping() -> Iterator[None]:
    """Keeps skipped records out of the log, for callers that show them in their own way."""
    log = logging.getLogger("safeio")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _describe(data: Contents, batch: Batch) -> str:
    names = batch.fields[:1] if data.lists_labels else batch.fields
    return ", ".join(f"{name} of {_kind(batch[name])}" for name in names)


def _kind(field: Any) -> str:
    if isinstance(field, list):
        if isinstance(field[0], str):
            return "text"
        return " and ".join(map(_kind, field))
    return f"{getattr(field, 'dtype', 'sparse')} {tuple(field.shape)}"


def bench(
    data: Contents,
    transforms: Sequence[Any],
    *,
    batch_size: int = 64,
    threads: int | None = None,
    seconds: float = 5,
    whole_epoch: bool = False,
    progress: Progress = no_progress,
) -> Timing:
    """Runs shuffled epochs for `seconds` and, with `whole_epoch`, until the first has ended.

    `progress` counts hundredths of that time.
    """
    threads = thread_count(threads)
    loader = Loader(
        data.source,
        batch_size,
        transforms=list(transforms) or None,
        shuffle=True,
        on_error="skip",
        max_errors=1.0,
        threads=threads,
    )
    described = ""
    marks: list[tuple[int, float]] = []
    elapsed, started = 0.0, time.perf_counter()
    with loader, quiet_skipping():
        while elapsed < seconds or not marks:
            for batch in loader:
                described = described or _describe(data, batch)
                elapsed = time.perf_counter() - started
                progress(int(100 * min(elapsed / seconds, 1)), 100)
                if elapsed >= seconds and (marks or not whole_epoch):
                    break
            elapsed = time.perf_counter() - started
            marks.append((loader.stats.samples, elapsed))
    (first, first_time), (total, _) = marks[0], marks[-1]
    phases = ("read", "decode", "transform", "write")
    times = {phase: getattr(loader.stats, f"{phase}_seconds") for phase in phases}
    return Timing(
        batch=described,
        threads=threads,
        samples=total,
        first_epoch=first / first_time,
        later_epochs=(total - first) / (elapsed - first_time) if len(marks) > 2 else None,
        shares={phase: spent / (sum(times.values()) or 1) for phase, spent in times.items()},
        problems=loader.errors,
    )
