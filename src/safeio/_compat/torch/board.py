"""The memory that a loader shares with its copies in the workers of a torch DataLoader."""

from __future__ import annotations

import os
import weakref
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from safeio._loading import joining
from safeio._loading.dealing import MOST_DEALS
from safeio._loading.distributed import refuse_if_launched
from safeio._loading.loader import Loader
from safeio._loading.order import Deals
from safeio._loading.schedule import KINDS, MIXED_FIRST
from safeio.errors import ConfigError

MOST_WORKERS = 1024


class Start(NamedTuple):
    """Where the loader in the main process stands. `change` counts how often that has changed."""

    kind: int
    rank: int
    world_size: int
    unsettled: int
    deals: int
    change: int
    seed: int
    epoch: int
    batch: int
    times_set: int


_ROWS = len(Start._fields)
_DEALS = _ROWS + MOST_WORKERS
_SIZE = _DEALS + 2 * MOST_DEALS

_boards: weakref.WeakSet[Board] = weakref.WeakSet()


def _before_fork() -> None:
    for board in list(_boards):
        board.prepare()


os.register_at_fork(before=_before_fork)


class Board:
    """A `Start`, a word for each worker, and the earlier deals of a loaded place.

    Ranks are copies too, made just as workers are, and must not count their passes together. So a
    process that is no worker takes memory of its own before it writes, or starts other processes.

    Attributes:
        memory: An int64 tensor. Its layout is part of a dataset's pickled form.
        threads: What the workers share out, if the loader leaves them to the default.
        joins: How many passes this process has joined.
    """

    def __init__(self, loader: Loader, memory: Any = None, threads: int | None = None) -> None:
        self._loader, self._schedule, self._epochs = loader, loader._schedule, loader._epochs
        self._owner: int | None = None
        self._published = self._schedule.seed, self._schedule.kind
        self.threads = threads or loader._engine.threads
        self.joins = 0
        self.memory = memory
        if memory is None:
            self.memory = torch.zeros(_SIZE, dtype=torch.int64, device="cpu")
            self._follow()
        self._epochs.watchers.append(self._follow)
        _boards.add(self)

    @property
    def start(self) -> Start:
        return Start(*self._words[:_ROWS].tolist())

    @property
    def rows(self) -> NDArray[np.uint64]:
        return self._words[_ROWS:_DEALS]

    def deals(self, start: Start) -> Deals:
        return tuple(map(tuple, self._words[_DEALS:].reshape(-1, 2)[: start.deals].tolist()))

    def prepare(self) -> None:
        """Call before this process may start workers."""
        if self._own():
            joining.take_shard(self._schedule, self._epochs)
            self.threads = self._loader._engine.threads

    def catch_up(self) -> Start:
        """In a worker, take over what the main process has set or loaded since it was copied."""
        start, schedule = self.start, self._schedule
        shard = schedule.shard and (start.rank, start.world_size)
        if (schedule.seed, schedule.kind, schedule.shard) != (start.seed, KINDS[start.kind], shard):
            schedule.seed, schedule.kind, schedule.shard = start.seed, KINDS[start.kind], shard
            self._epochs.resumed = None
        if schedule.sampler is not None and start.times_set != self._epochs.times_set:
            schedule.sampler.set_epoch(start.epoch)
        if start.unsettled and start.world_size == 1:
            refuse_if_launched()
        elif start.unsettled and schedule.shuffle and not schedule.seed_is_given:
            raise ConfigError(
                'shard="auto" was given before torch.distributed had started, and the ranks cannot '
                "agree on a seed from a DataLoader's workers",
                hint="first call the dataset's set_epoch on every rank, or give the loader a seed",
            )
        return start

    def go_on_from(self, epoch: int, passes: int) -> None:
        """In a worker that has loaded a state: the pass that follows so many runs `epoch`.

        All workers write the same, and no pass starts before they have.
        """
        seed, kind = self._schedule.seed, KINDS.index(self._schedule.kind)
        first = (epoch - passes) % 2**64
        self._write(self.start._replace(seed=seed, kind=kind, epoch=first, batch=0, deals=0))

    @property
    def _words(self) -> NDArray[np.uint64]:
        words: NDArray[np.uint64] = self.memory.numpy().view(np.uint64)
        return words

    def _write(self, start: Start) -> None:
        self._words[:_ROWS] = np.array(start, np.uint64)

    def _own(self) -> bool:
        """Whether this process is the main one of its workers."""
        if self._owner != os.getpid():
            if torch.utils.data.get_worker_info() is not None and self.memory.is_shared():
                return False
            self.memory = self.memory.clone().share_memory_()
            self._owner = os.getpid()
        return True

    def _follow(self) -> None:
        if not self._own():
            return
        schedule, epochs, before = self._schedule, self._epochs, self.start
        if before.change and (schedule.seed, schedule.kind) == self._published:
            schedule.seed, schedule.kind = before.seed, KINDS[before.kind]  # See `go_on_from`.
        self._published = schedule.seed, schedule.kind
        resumed = epochs.resumed_in(epochs.next_epoch)
        deals = resumed.epoch.earlier if resumed else ()
        self._words[_DEALS:][: 2 * len(deals)] = np.array(deals, np.uint64).ravel()
        rank, world_size = schedule.shard or (0, 1)
        start = Start(
            kind=KINDS.index(schedule.kind),
            rank=rank,
            world_size=world_size,
            unsettled=schedule.unsettled,
            deals=len(deals),
            change=before.change + 1,
            seed=schedule.seed,
            epoch=epochs.next_epoch,
            batch=resumed.batch if resumed else 0,
            times_set=epochs.times_set,
        )
        self._write(start)
        self.rows[:] = 0


def upgraded_memory(memory: Any, loader: Loader) -> Any:
    """That of 0.1.0, which began at `change` and had no deals, as today's."""
    front = [KINDS.index(MIXED_FIRST), *(loader._schedule.shard or (0, 1)), 0, 0]
    return torch.cat([memory.new_tensor(front), memory, memory.new_zeros(2 * MOST_DEALS)])
