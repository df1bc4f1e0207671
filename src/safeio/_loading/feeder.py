"""Feeds a device: copies run a batch ahead, and no buffer is reused while a copy reads it."""

from __future__ import annotations

import os
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._loading.engine import Engine
from safeio._loading.order import Order
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor
from safeio.errors import ConfigError

_MOST_IN_FLIGHT = 2
_MOST_HANDED_OVER = 3  # Batches that the consumer has taken, and its stream has not reached.


class Event(Protocol):
    def synchronize(self) -> None: ...


class Link(Protocol):
    """The way to a device. `CudaLink` documents the calls."""

    def pinned(self, size: int) -> NDArray[np.uint8]: ...
    def unpin(self, array: NDArray[np.uint8]) -> None: ...
    def send(self, tensors: list[Any]) -> tuple[list[Any], Event]: ...
    def receive(self, copies: list[Any], event: Event) -> Event: ...


class _Sent(NamedTuple):
    batch: Batch
    copies: list[Any]
    event: Event


class Uploader:
    """Holds host batches until their copies are complete, even when their iterator is dropped."""

    def __init__(self, link: Link, engine: Engine) -> None:
        self.link = link
        self.engine = engine
        self._in_flight: deque[tuple[Event, Batch]] = deque()
        self._handed_over: deque[Event] = deque()
        self._pinned: list[NDArray[np.uint8]] = []
        self._pid = os.getpid()
        self._unpin = weakref.finalize(self, _unpin, link, self._pinned, self._in_flight, self._pid)
        # At exit nothing will read the copies, and a GPU that has failed must not be waited for.
        self._unpin.atexit = False
        try:
            _core.lend_buffers(engine.pipeline, self._pin, engine.prefetch + _MOST_IN_FLIGHT)
        except BaseException:
            self.close()
            raise

    def refuse_if_inherited(self) -> None:
        if os.getpid() != self._pid:
            raise ConfigError(
                "this loader has fed a GPU in the parent process, so a forked child cannot use it",
                hint='start the child with "spawn", or fork before anything has used CUDA',
            )

    def make_room(self) -> None:
        """Call before taking a batch, which lets the workers start on one more buffer."""
        _wait(self._in_flight, _MOST_IN_FLIGHT - 1)
        # A copy's memory on the device is held until the consumer's stream has passed it.
        while len(self._handed_over) >= _MOST_HANDED_OVER:
            self._handed_over[0].synchronize()
            self._handed_over.popleft()

    def hand_over(self, sent: _Sent) -> None:
        self._handed_over.append(self.link.receive(sent.copies, sent.event))

    def close(self) -> None:
        """Wait for the copies, and then unpin and free their memory."""
        try:
            self._unpin()
        finally:
            _core.recall_buffers(self.engine.pipeline)

    def send(self, host: Batch) -> _Sent:
        tensors: list[Any] = []
        host._converted(lambda name, array: tensors.append(as_tensor(name, array)), lengths=False)
        copies, event = self.link.send(tensors)
        self._in_flight.append((event, host))
        in_order = iter(copies)
        return _Sent(host._converted(lambda *_: next(in_order), lengths=False), copies, event)

    def _pin(self, size: int) -> NDArray[np.uint8]:
        self._pinned.append(self.link.pinned(size))
        return self._pinned[-1]


def _unpin(
    link: Link, pinned: list[NDArray[np.uint8]], in_flight: deque[tuple[Event, Batch]], pid: int
) -> None:
    if os.getpid() == pid:  # A forked child must not touch CUDA.
        _wait(in_flight, 0)
        while pinned:
            link.unpin(pinned.pop())


def _wait(in_flight: deque[tuple[Event, Batch]], leave: int) -> None:
    while len(in_flight) > leave:
        in_flight[0][0].synchronize()
        in_flight.popleft()


class Feeder(Iterator[Batch]):
    """The batches of one order, on the device. It stays usable after any exception.

    Attributes:
        delivered: The number of the next batch that the consumer gets.
        early_skips: How many of the engine's latest skipped records lie in the batch ahead.
    """

    def __init__(
        self, uploader: Uploader, finish: Callable[[Batch], Batch], order: Order, first_batch: int
    ) -> None:
        self._uploader = uploader
        self._finish = finish
        self._stream = uploader.engine.run(order, first_batch)
        self._taken: Batch | None = None
        self._sent: deque[_Sent] = deque()
        self._failure: Exception | None = None
        self.delivered = first_batch
        self.early_skips = 0

    def __next__(self) -> Batch:
        self._uploader.refuse_if_inherited()
        if not self._sent:
            self._raise_failure()
            self._send_one()
        if len(self._sent) == 1:
            self._look_ahead()
        sent = self._sent[0]
        self._uploader.hand_over(sent)
        batch = self._finish(sent.batch)
        self._sent.popleft()
        self.delivered += 1
        return batch

    def close(self) -> None:
        self._stream.close()
        self._sent.clear()
        self._taken = self._failure = None

    def _send_one(self) -> None:
        if self._taken is None:
            self._uploader.make_room()
            self._taken = next(self._stream)
        self._sent.append(self._uploader.send(self._taken))
        self._taken = None

    def _look_ahead(self) -> None:
        if self._failure is not None:
            return
        skipped = self._uploader.engine.bad_records.skipped
        before = len(skipped)
        try:
            self._send_one()
        except StopIteration:
            pass
        except Exception as failure:
            # It belongs to the next call. Its traceback would keep this iterator's threads alive.
            self._failure = failure.with_traceback(None)
        self.early_skips = len(skipped) - before

    def _raise_failure(self) -> None:
        if self._failure is not None:
            try:
                raise self._failure
            finally:
                self._failure = None
