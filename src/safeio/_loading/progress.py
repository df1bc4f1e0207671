"""Where a loader stands: what its next iterator runs, and how far the consumer has got."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from safeio._loading.delivery import Delivery
from safeio._loading.schedule import Epoch, Schedule
from safeio._outputs.batch import Batch


class Place(NamedTuple):
    """The consumer has had the batches of `epoch` before `batch`.

    `early_skips` counts the latest skipped records that lie in a batch which it has not had.
    """

    epoch: Epoch
    batch: int
    early_skips: int = 0


class Progress:
    """An unsharded loader moves on with each iterator, and a sharded one with each finished epoch.

    Attributes:
        next_epoch: What the next iterator runs.
        resumed: A loaded place. The next iterator starts there if it runs that epoch.
        running: Where the iterator that was used last stands, until it is exhausted.
        watchers: Called whenever the next iterator's start changes. Copies have none.
    """

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.next_epoch = 0
        self.resumed: Place | None = None
        self.running: Place | None = None
        self.times_set = 0
        self.watchers: list[Callable[[Progress], None]] = []

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "watchers": []}

    def set(self, epoch: int, resumed: Place | None) -> None:
        self.times_set += 1
        self.running = None
        self._move(epoch, resumed)

    def resumed_in(self, epoch: int) -> Place | None:
        return self.resumed if self.resumed and self.resumed.epoch.number == epoch else None

    def begin(self, delivery: Delivery) -> EpochIterator:
        number = self.next_epoch
        start = self.resumed_in(number) or Place(self.schedule.epoch(number), 0)
        iterator = EpochIterator(self, delivery, start)
        self.running = start
        if not self.schedule.sharded:
            self._move(number + 1, None)
        return iterator

    def finish(self, epoch: int, times_set: int) -> None:
        if self.schedule.sharded and (epoch, times_set) == (self.next_epoch, self.times_set):
            self._move(epoch + 1, None)

    def _move(self, epoch: int, resumed: Place | None) -> None:
        self.next_epoch, self.resumed = epoch, resumed
        for watcher in self.watchers:
            watcher(self)


class EpochIterator(Iterator[Batch]):
    """The batches of one epoch. It stays usable after any exception."""

    def __init__(self, progress: Progress, delivery: Delivery, start: Place) -> None:
        self._progress = progress
        self._start = start
        self._times_set = progress.times_set
        self._stream = delivery.run(start.epoch.order, start.batch)

    def __next__(self) -> Batch:
        progress, stream, epoch = self._progress, self._stream, self._start.epoch
        try:
            batch = next(stream)
        except StopIteration:
            if stream.delivered >= epoch.order.batches:  # Else it was closed.
                if progress.running and progress.running.epoch is epoch:
                    progress.running = None
                progress.finish(epoch.number, self._times_set)
            raise
        progress.running = Place(epoch, stream.delivered, stream.early_skips)
        # `zip` and `islice` never ask past the last batch. Taking just one may be a peek, though.
        if stream.delivered == epoch.order.batches and stream.delivered > self._start.batch + 1:
            progress.finish(epoch.number, self._times_set)
        return batch

    def __length_hint__(self) -> int:
        return self._start.epoch.order.batches - self._stream.delivered

    def close(self) -> None:
        """End the workers."""
        self._stream.close()
