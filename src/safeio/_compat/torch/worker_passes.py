"""Lets the worker processes of a torch DataLoader count their passes together, with no lock.

Each worker has a copy of the loader, which may be thrown away after every pass over the data. So
the passes are counted in shared memory, where a worker writes only one word of its own.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from safeio._loading.epochs import Epochs
from safeio._loading.schedule import KINDS, MIXED_FIRST, Schedule
from safeio.errors import ConfigError

_MOST_WORKERS = 1024


class Start(NamedTuple):
    """Where the loader in the main process stands. `change` counts how often that has changed."""

    kind: int
    change: int
    seed: int
    epoch: int
    batch: int
    times_set: int


class Board:
    """The shared memory: a `Start`, and then a word for each worker.

    Attributes:
        memory: An int64 tensor. Its layout is part of a dataset's pickled form.
        joins: How many passes this process has joined.
    """

    def __init__(self, schedule: Schedule, epochs: Epochs, memory: Any = None) -> None:
        self._schedule, self._epochs = schedule, epochs
        self.joins = 0
        self.memory = memory
        if memory is None:
            size = len(Start._fields) + _MOST_WORKERS
            self.memory = torch.zeros(size, dtype=torch.int64, device="cpu")
            self._follow()
        if not self.memory.is_shared():  # Else this is a worker's copy.
            self.memory.share_memory_()
            epochs.watchers.append(self._follow)

    @property
    def start(self) -> Start:
        return Start(*self._words[: len(Start._fields)].tolist())

    @property
    def rows(self) -> NDArray[np.uint64]:
        return self._words[len(Start._fields) :]

    def catch_up(self) -> Start:
        """In a worker, take over what the main process has set or loaded since it was copied."""
        start, schedule = self.start, self._schedule
        if (schedule.seed, schedule.kind) != (start.seed, KINDS[start.kind]):
            schedule.seed, schedule.kind = start.seed, KINDS[start.kind]
            self._epochs.resumed = None
        if schedule.sampler is not None and start.times_set != self._epochs.times_set:
            schedule.sampler.set_epoch(start.epoch)
        return start

    @property
    def _words(self) -> NDArray[np.uint64]:
        words: NDArray[np.uint64] = self.memory.numpy().view(np.uint64)
        return words

    def _follow(self) -> None:
        schedule, epochs = self._schedule, self._epochs
        resumed = epochs.resumed_in(epochs.next_epoch)
        start = Start(
            KINDS.index(schedule.kind),
            self.start.change + 1,
            schedule.seed,
            epochs.next_epoch,
            resumed.batch if resumed else 0,
            epochs.times_set,
        )
        self._words[: len(start)] = np.array(start, np.uint64)
        self.rows[:] = 0


def upgraded_memory(memory: Any) -> Any:
    """That of 0.1.0, which had no `kind`, as today's."""
    return torch.cat([memory.new_tensor([KINDS.index(MIXED_FIRST)]), memory])


class WorkerPasses:
    """One worker's `SharedPasses`. Its word has a tag in the upper half, and a count in the lower.

    Args:
        worker: From torch's `get_worker_info`.
    """

    def __init__(self, board: Board, start: Start, worker: Any) -> None:
        if worker.num_workers > _MOST_WORKERS:
            raise ConfigError(f"num_workers must be at most {_MOST_WORKERS:,}")
        self._board = board
        self._change = start.change
        self._worker = worker

    def join(self) -> int:
        board, own = self._board, self._worker.id
        board.joins += 1
        base_seed = self._worker.seed - own  # The same in all the workers of a pass.
        tag = (base_seed + board.joins) % (2**32 - 1) + 1
        seen = self._seen()
        # A program that seeds torch alike before each pass repeats the tag.
        used = seen[own][1] if seen[own][0] == tag else 0
        joined = [count for other, count in seen if other == tag and count > used]
        count = max(joined) if joined else max(count for _, count in seen) + 1
        board.rows[own] = tag * 2**32 + count
        return count - 1

    def finished(self) -> int:
        seen = self._seen()[: self._worker.num_workers]
        return min(count if tag == self._change else 0 for tag, count in seen)

    def finish(self, passes: int) -> None:
        self._board.rows[self._worker.id] = self._change * 2**32 + passes + 1

    def _seen(self) -> list[tuple[int, int]]:
        return [divmod(word, 2**32) for word in self._board.rows.tolist()]
