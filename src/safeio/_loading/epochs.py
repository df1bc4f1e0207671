"""The one state machine for epochs: which comes next, how far it has got, and when it moves on.

A front end supplies each epoch's order, and translates its own protocol into these calls.
"""

from __future__ import annotations

import dataclasses
import functools
import weakref
from collections.abc import Callable
from typing import Protocol

from safeio._base.locks import ProcessLock
from safeio._loading.iterator import EpochIterator, Place, Report, Run
from safeio._loading.order import Epoch, shard_bounds

Draw = Callable[[int], Epoch]


class SharedPasses(Protocol):
    """Where the processes that share each epoch's batches count their passes over the data."""

    def join(self) -> int:
        """Count this pass as begun, and say how many began before it."""

    def finished(self) -> int:
        """How many passes all the processes have finished."""

    def finish(self, passes: int) -> None:
        """This process has finished the pass that followed so many."""


class Epochs:
    """It is safe across threads.

    Args:
        draw: Gives the order of the epoch with that number.
        run: Starts the workers on an order.
        in_step: Whether it moves on only when an epoch is finished, as ranks must so that a peek
            on one leaves them in step. Otherwise it moves on with each iterator.

    Attributes:
        next_epoch: What the next iterator runs.
        resumed: A loaded place. The next iterator starts there if it runs that epoch.
        running: Where the iterator that was used last stands, until it is exhausted.
        watchers: Called whenever the next iterator's start changes.
    """

    def __init__(self, draw: Draw, run: Run, *, in_step: bool = False) -> None:
        self._draw = draw
        self._run = run
        self._in_step = in_step
        self._iterators: weakref.WeakSet[EpochIterator] = weakref.WeakSet()
        self.lock = ProcessLock()
        self.next_epoch = 0
        self.resumed: Place | None = None
        self.running: Place | None = None
        self.times_set = 0
        self.watchers: list[Callable[[], None]] = []

    @property
    def place(self) -> Place | None:
        """What a saved state holds. None stands for the beginning of `next_epoch`."""
        return self.running or self.resumed

    def resumed_in(self, epoch: int) -> Place | None:
        return self.resumed if self.resumed and self.resumed.epoch.number == epoch else None

    def set(self, epoch: int) -> None:
        """Choose the next epoch. A loaded place stays if it lies in that one."""
        with self.lock():
            self._set(epoch, self.resumed_in(epoch))

    def resume(self, epoch: int, place: Place | None) -> None:
        """Go on from a place in `epoch`, or with None from its beginning."""
        with self.lock():
            self._set(epoch + (place is not None and place.at_end), place)

    def begin(self, *, lazily: bool = False) -> EpochIterator:
        """The next epoch's iterator. A lazy one starts no worker before a batch is asked for."""
        with self.lock():
            number = self.next_epoch
            start = self.resumed_in(number) or Place(self._draw(number))
            report = functools.partial(self._follow, self.times_set, start.batch)
            iterator = self._iterator(dataclasses.replace(start), report)
            if not lazily:
                iterator.start()
            self.running = iterator.place
            if not self._in_step:
                self._move(number + 1, None)
            return iterator

    def begin_after(self, earlier: EpochIterator) -> EpochIterator:
        """For a front end that holds one iterator at a time. Asking twice skips no epoch."""
        with self.lock():
            self.set(earlier.place.epoch.number + 1)
            return self.begin(lazily=True)

    def begin_part(
        self, epoch: int, batch: int, part: tuple[int, int], passes: SharedPasses, draw: Draw
    ) -> EpochIterator:
        """As `begin`, in one of several copies that each run a part of every epoch's batches.

        The original was to start at `batch` of `epoch`. Copies may last for just one pass, so they
        move on by what `passes` has counted since.
        """
        done = passes.finished() if self._in_step else passes.join()
        number, first = epoch + done, 0 if done else batch
        resumed = self.resumed_in(number) if first else None
        whole = resumed.epoch if resumed else draw(number)
        start, stop = shard_bounds(whole.order.batches - first, *part)
        order = dataclasses.replace(whole.order, batches=first + stop)

        def report(place: Place, exhausted: bool) -> None:
            if exhausted and self._in_step:
                passes.finish(done)

        return self._iterator(Place(dataclasses.replace(whole, order=order), first + start), report)

    def close(self) -> None:
        """End all live iterators."""
        for iterator in list(self._iterators):
            iterator.close()

    def _iterator(self, start: Place, report: Report) -> EpochIterator:
        iterator = EpochIterator(self._run, start, report)
        self._iterators.add(iterator)
        return iterator

    def _follow(self, times_set: int, first: int, place: Place, exhausted: bool) -> None:
        if not exhausted:
            self.running = place
        elif self.running and self.running.epoch is place.epoch:
            self.running = None
        # `zip` and `islice` never ask past the last batch. Taking just one may be a peek, though.
        if self._in_step and (exhausted or (place.at_end and place.batch > first + 1)):
            with self.lock():
                if (place.epoch.number, times_set) == (self.next_epoch, self.times_set):
                    self._move(self.next_epoch + 1, None)

    def _set(self, epoch: int, resumed: Place | None) -> None:
        self.times_set += 1
        self.running = None
        self._move(epoch, resumed)

    def _move(self, epoch: int, resumed: Place | None) -> None:
        self.next_epoch, self.resumed = epoch, resumed
        for watcher in self.watchers:
            watcher()
