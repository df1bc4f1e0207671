"""The one state machine for epochs: which comes next, how far it has got, and when it moves on.

A front end supplies each epoch's order, and translates its own protocol into these calls.
"""

from __future__ import annotations

import dataclasses
import functools
import weakref
from collections.abc import Callable
from typing import Any

from safeio._base.locks import ProcessLock
from safeio._loading.iterator import EpochIterator, Place, Report, Run
from safeio._loading.order import Epoch

Draw = Callable[[int], Epoch]


@dataclasses.dataclass
class _Untouched:
    """What was before the iterators that have given no batch: the loaded place, and the sampler."""

    resumed: Place | None
    sampler: dict[str, Any] | None = None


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
        self._latest: Callable[[], EpochIterator | None] = lambda: None
        self._untouched: _Untouched | None = None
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

    def replace(self, resumed: Place | None) -> None:
        """The orders have changed, and this is the loaded place in the new ones."""
        with self.lock():
            self._set(self.next_epoch, resumed)

    def take_back(self) -> dict[str, Any]:
        """Undo what untouched iterators have used up. Returns the sampler's snapshot to restore."""
        with self.lock():
            untouched, self._untouched = self._untouched, None
            if untouched is None:
                return {}
            self.resumed = untouched.resumed
            return untouched.sampler or {}

    def redirect_latest(self) -> None:
        """If nothing was asked of the latest iterator, have it start where the next one would."""
        with self.lock():
            iterator = self._latest()
            if iterator is not None and not iterator.asked:
                # Whichever of the two runs the epoch, it is drawn once.
                start = self.resumed = self._next_start()
                iterator.redirect(dataclasses.replace(start), self._report_from(start))
                self.running = iterator.place

    def begin(self, *, lazily: bool = False) -> EpochIterator:
        """The next epoch's iterator. A lazy one starts no worker before a batch is asked for."""
        with self.lock():
            number, start = self.next_epoch, self._next_start()
            iterator = self.begin_at(dataclasses.replace(start), self._report_from(start))
            self._latest = weakref.ref(iterator)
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

    def begin_at(self, start: Place, report: Report = lambda *_: None) -> EpochIterator:
        """An iterator that leaves it to `report` to move the epochs on."""
        iterator = EpochIterator(self._run, start, report)
        self._iterators.add(iterator)
        return iterator

    def close(self) -> None:
        """End all live iterators."""
        for iterator in list(self._iterators):
            iterator.close()

    def _next_start(self) -> Place:
        untouched = self._untouched = self._untouched or _Untouched(self.resumed)
        if resumed := self.resumed_in(self.next_epoch):
            return resumed
        start = Place(self._draw(self.next_epoch))
        if untouched.sampler is None:
            untouched.sampler = start.epoch.sampler
        return start

    def _report_from(self, start: Place) -> Report:
        return functools.partial(self._follow, self.times_set, start.batch)

    def _follow(self, times_set: int, first: int, place: Place, exhausted: bool) -> None:
        self._untouched = None
        if not exhausted:
            self.running = place
        elif self.running and self.running.epoch is place.epoch:
            self.running = None
        # `zip` and `islice` never ask past the last batch. Taking just one may be a peek, though.
        finished = exhausted or (place.at_end and place.batch > first + 1)
        # Out of step, only a redirected iterator has yet to move the epochs on.
        if (finished or not self._in_step) and place.epoch.number == self.next_epoch:
            with self.lock():
                if (place.epoch.number, times_set) == (self.next_epoch, self.times_set):
                    self._move(self.next_epoch + 1, None)

    def _set(self, epoch: int, resumed: Place | None) -> None:
        self.times_set += 1
        self.running = self._untouched = None
        self._move(epoch, resumed)

    def _move(self, epoch: int, resumed: Place | None) -> None:
        self.next_epoch, self.resumed = epoch, resumed
        for watcher in self.watchers:
            watcher()
