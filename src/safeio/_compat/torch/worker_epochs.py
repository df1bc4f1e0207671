"""Lets the worker processes of a torch DataLoader agree on the epoch, with no lock.

Each worker has a copy of the loader, which may be thrown away after every pass over the data. So
the passes are counted in shared memory, where a worker writes only one word of its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from safeio._loading.progress import Progress
from safeio.errors import ConfigError

_MOST_WORKERS = 1024


class Start(NamedTuple):
    """Where the loader in the main process stands. `change` counts how often that has changed."""

    change: int
    seed: int
    epoch: int
    batch: int
    times_set: int


class WorkerEpochs:
    """A worker's word holds a tag in its upper half, and a count of passes in its lower half."""

    def __init__(self, progress: Progress) -> None:
        size = len(Start._fields) + _MOST_WORKERS
        self._memory = torch.zeros(size, dtype=torch.int64, device="cpu").share_memory_()
        self._own_passes = 0
        self._follow(progress)
        progress.watchers.append(self._follow)

    @property
    def start(self) -> Start:
        return Start(*self._words[: len(Start._fields)].tolist())

    def join(self, worker: int, base_seed: int) -> int:
        """How many passes began before this one. `base_seed` is the same in all its workers."""
        self._own_passes += 1
        tag = (base_seed + self._own_passes) % (2**32 - 1) + 1
        rows = self._rows(worker)
        seen = [divmod(word, 2**32) for word in rows.tolist()]
        # A program that seeds torch alike before each pass repeats the tag.
        used = seen[worker][1] if seen[worker][0] == tag else 0
        joined = [count for other, count in seen if other == tag and count > used]
        count = max(joined) if joined else max(count for _, count in seen) + 1
        rows[worker] = tag * 2**32 + count
        return int(count) - 1

    def finished_passes(self, start: Start, workers: int) -> int:
        """How many passes all workers have finished. For a sharded loader, in place of `join`."""
        seen = [divmod(word, 2**32) for word in self._rows(workers - 1)[:workers].tolist()]
        return int(min(count if tag == start.change else 0 for tag, count in seen))

    def finish(self, start: Start, worker: int, passes: int) -> None:
        self._rows(worker)[worker] = start.change * 2**32 + passes + 1

    @property
    def _words(self) -> NDArray[np.uint64]:
        words: NDArray[np.uint64] = self._memory.numpy().view(np.uint64)
        return words

    def _rows(self, worker: int) -> NDArray[np.uint64]:
        if worker >= _MOST_WORKERS:
            raise ConfigError(f"num_workers must be at most {_MOST_WORKERS:,}")
        return self._words[len(Start._fields) :]

    def _follow(self, progress: Progress) -> None:
        resumed = progress.resumed_in(progress.next_epoch)
        start = Start(
            self.start.change + 1,
            progress.schedule.seed,
            progress.next_epoch,
            resumed.batch if resumed else 0,
            progress.times_set,
        )
        self._words[: len(start)] = np.array(start, np.uint64)
        self._words[len(start) :] = 0
