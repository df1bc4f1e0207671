"""Hands out one epoch's batches, each exactly once, whatever interrupts it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from safeio._loading.delivery import Stream
from safeio._loading.order import Epoch, Order
from safeio._outputs.batch import Batch
from safeio.errors import ConfigError

_T = TypeVar("_T")


@dataclasses.dataclass
class Place:
    """The consumer has had the batches of `epoch` before `batch`.

    `early_skips` counts the latest skipped records that lie in a batch which it has not had.
    """

    epoch: Epoch
    batch: int = 0
    early_skips: int = 0

    @property
    def at_end(self) -> bool:
        return self.batch >= self.epoch.order.batches


Run = Callable[[Order, int], Stream]
Report = Callable[[Place, bool], None]


class EpochIterator(Iterator[Any]):
    """The batches of one epoch. It stays usable after any exception.

    Its place is the truth, and its stream only a cache: any batch can be made again from the order.

    Args:
        report: Told the place after each batch, and whether the consumer has asked past the last.

    Attributes:
        asked: Whether the consumer has asked for a batch.
        translate: What `next` applies to each batch.
    """

    def __init__(self, run: Run, place: Place, report: Report) -> None:
        self.place = place
        self.asked = False
        self.translate: Callable[[Batch], Any] = _as_it_is
        self._run = run
        self._report = report
        self._stream: Stream | None = None
        self._closed = False

    def __next__(self) -> Any:
        return self.take(self.translate)

    def take(self, translate: Callable[[Batch], _T]) -> _T:
        """The next batch, translated. If anything is raised, that batch is still to come.

        Return the result at once: Ctrl-C in a caller's later statements would lose it.
        """
        place, self.asked = self.place, True
        if place.at_end:
            self._report(place, True)
        if place.at_end or self._closed:
            raise StopIteration
        before = place.batch, place.early_skips
        try:
            stream = self.start()
            result = translate(next(stream))
            place.batch, place.early_skips = before[0] + 1, stream.early_skips
            self._report(place, False)
            return result
        except BaseException as failure:
            place.batch, place.early_skips = before
            if not isinstance(failure, Exception):  # It may have struck anywhere in the stream.
                self.pause()
            raise

    def start(self) -> Stream:
        """Have the workers run from the place on."""
        stream = self._stream
        if stream is None or stream.delivered != self.place.batch:
            self.pause()
            stream = self._stream = self._run(self.place.epoch.order, self.place.batch)
        return stream

    def redirect(self, place: Place, report: Report) -> None:
        """Run from another place, of any epoch."""
        self.pause()
        self.place, self._report = place, report

    def pause(self) -> None:
        """End the workers, until another batch is asked for."""
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()

    def close(self) -> None:
        """End the workers, and the iterator."""
        self._closed = True
        self.pause()

    def __length_hint__(self) -> int:
        return self.place.epoch.order.batches - self.place.batch


def _as_it_is(batch: Batch) -> Batch:
    return batch


def mapped(function: Callable[[Batch], Any] | None, batch: Batch) -> Any:
    """Applies a user's `map_batch`."""
    try:
        return batch if function is None else function(batch)
    except StopIteration as stop:
        raise ConfigError("map_batch raised StopIteration, which would end the epoch") from stop
