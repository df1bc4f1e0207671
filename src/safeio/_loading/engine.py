"""The native engine as every front end sees it: give it an order, and get batches."""

from __future__ import annotations

import atexit
import dataclasses
import math
import numbers
import time
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from safeio import _core
from safeio._base.arguments import whole_number
from safeio._base.cpus import thread_count
from safeio._formats.source import Source
from safeio._loading.bad_records import BadRecords, OnError
from safeio._loading.jpeg_stores import open_stores, share_among_ranks
from safeio._loading.order import Order
from safeio._outputs.batch import Batch
from safeio._storage.cache import CacheDir
from safeio._storage.terms import Terms
from safeio.errors import ConfigError, DataError
from safeio.transforms._recipe import Recipe, Role

DEFAULT_READ_TIMEOUT = 600.0
_MOST_SMALL_BATCHES, _SMALL_BATCH_BYTES = 64, 32 << 20
_PIXEL_ROLES = (Role.IMAGE, Role.MASK)

_live_streams: weakref.WeakSet[BatchStream] = weakref.WeakSet()


@atexit.register
def _stop_live_streams() -> None:
    """Workers must be joined before the native libraries shut down."""
    for stream in list(_live_streams):
        stream.close()
    _core.shut_down()


def _seconds(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise ConfigError(f"{name} must be a positive number of seconds, or None, not {value!r}")
    return float(value)


def count_samples(source: Source, read_timeout: float | None) -> int:
    """Remote shards are indexed only now, and that too must keep to the time-out."""
    with Terms(_seconds("read_timeout", read_timeout)).waiting():
        return len(source)


@dataclasses.dataclass
class Stats:
    """Totals since a loader was made. The workers' seconds are summed over their threads.

    Attributes:
        batches, samples: What was delivered, filler rows left out.
        wait_seconds: How long the consumer waited for batches. Near zero, the loader keeps up.
        read_seconds, decode_seconds, transform_seconds, write_seconds: The workers' time.
        seek_bytes, cache_bytes: The memory now held by entry points, including those shared with
            other ranks, and by cached images.
    """

    batches: int = 0
    samples: int = 0
    wait_seconds: float = 0
    read_seconds: float = 0
    decode_seconds: float = 0
    transform_seconds: float = 0
    write_seconds: float = 0
    seek_bytes: int = 0
    cache_bytes: int = 0


def _small_batches(source: Source, batch_size: int) -> int:
    """How many batches of stored rows to make ahead. Such a batch may take less time than waking
    a thread does, so with only a few the workers would mostly sleep."""
    fields = source._native.fields
    if any(field.encoded_image or min(field.shape, default=0) < 0 for field in fields):
        return 0
    row = sum(math.prod(field.shape) * field.dtype.itemsize for field in fields)
    return min(_MOST_SMALL_BATCHES, _SMALL_BATCH_BYTES // max(row * batch_size, 1))


class Engine:
    """A source, a recipe and a policy for bad records. No thread starts until `run`."""

    def __init__(
        self,
        source: Source,
        recipe: Recipe | None,
        *,
        batch_size: int,
        threads: int | None = None,
        prefetch: int | None = None,
        on_error: OnError = "raise",
        max_errors: float | None = None,
        read_timeout: float | None = DEFAULT_READ_TIMEOUT,
        first_positions: Sequence[int] | None = None,
        cache_dir: CacheDir | None = None,
    ) -> None:
        """The images at `first_positions` decide a size that the recipe leaves open."""
        self.source = source
        self.recipe = recipe
        self.read_timeout = _seconds("read_timeout", read_timeout)
        self.batch_size = whole_number("batch_size", batch_size, 1, 2**31 - 1)
        self.threads = thread_count(threads)
        if prefetch is None:
            prefetch = max(4, -(-2 * self.threads // self.batch_size))
            if recipe is None:
                prefetch = max(prefetch, _small_batches(source, self.batch_size))
        self.prefetch = whole_number("prefetch", prefetch, 1, 65536)
        self.bad_records = BadRecords(on_error, max_errors, len(source))
        pixels = {o.field for o in (recipe.outputs if recipe else ()) if o.role in _PIXEL_ROLES}
        self._jpegs = open_stores(source, cache_dir if recipe else None)
        if native := recipe.native() if recipe else None:
            native.jpeg_stores = self._jpegs
        self.terms = Terms(self.read_timeout, source._terms.cache, source._gathers())
        try:
            with self.terms.waiting():  # It may read a few samples.
                self.pipeline = _core.Pipeline(
                    source._native_for(pixels),
                    native,
                    self.batch_size,
                    self.prefetch,
                    [] if first_positions is None else first_positions,
                )
        except DataError as error:
            source._trace([error])
            raise
        self._stats = Stats()
        self._streams: weakref.WeakSet[BatchStream] = weakref.WeakSet()

    def run(self, order: Order, first_batch: int = 0) -> BatchStream:
        if self.recipe:
            share_among_ranks(self._jpegs, self.source, order, self.recipe.seek_memory)
        stream = BatchStream(self, order, first_batch)
        self._streams.add(stream)
        _live_streams.add(stream)
        return stream

    @property
    def errors(self) -> list[DataError]:
        return list(self.bad_records.skipped.values())

    @property
    def stats(self) -> Stats:
        seek, cache = self.pipeline.remembered_bytes
        seek += self._jpegs.bytes_among_ranks
        return dataclasses.replace(self._stats, seek_bytes=seek, cache_bytes=cache)

    def close(self) -> None:
        for stream in list(self._streams):
            stream.close()


class BatchStream(Iterator[Batch]):
    """The NumPy batches of one order, for one consumer. It stays usable after any exception.

    Attributes:
        delivered: The number of the next batch.
    """

    def __init__(self, engine: Engine, order: Order, first_batch: int) -> None:
        self._engine = engine
        self._order = order
        self.delivered = first_batch
        self._closed = False
        self._in_step = True  # False while the run may have given a batch that is not yet held.
        self._run: _core.Run | None = self._start()
        self._held: tuple[Batch, list[DataError], list[tuple[str, str]]] | None = None

    def __next__(self) -> Batch:
        if self._closed or self.delivered >= self._order.batches:
            raise StopIteration
        if self._held is None:
            self._fetch()
        if self._held is None:  # Another thread has closed it.
            raise StopIteration
        batch, errors, notices = self._held
        if errors:
            self._engine.bad_records.settle(errors)
        if notices:
            self._engine.source._notices.give(notices)
        stats, samples = self._engine._stats, len(batch.index) - batch.pad
        if self.delivered + 1 == self._order.batches:
            self._stop()
        # Python runs signal handlers at calls and loops. With none from here on, Ctrl-C either
        # leaves the batch held or comes after it was delivered.
        stats.batches += 1
        stats.samples += samples
        self._held = None
        self.delivered += 1
        return batch

    def close(self) -> None:
        """End the workers and drop what they made."""
        self._closed = True
        self._held = None
        self._stop()

    def _stop(self) -> None:
        run, self._run = self._run, None
        if run is not None:
            run.stop()

    def _start(self) -> _core.Run:
        engine = self._engine
        with engine.terms.applied():
            return _core.Run(
                engine.pipeline,
                **vars(self._order),
                first_batch=self.delivered,
                threads=engine.threads,
                read_timeout=engine.read_timeout,
            )

    def _fetch(self) -> None:
        # A batch is a function of the order, so a new run can take over after a fork or a failure.
        if self._run is None or self._run.inherited or not self._in_step:
            self._stop()
            self._run = self._start()
        run, source, stats = self._run, self._engine.source, self._engine._stats
        started = time.perf_counter()
        try:
            self._in_step = False
            arrays, all_lengths, index, ids, pad, errors, notices = run.next()
            source._trace(errors)
            stats.wait_seconds += time.perf_counter() - started
            read, decode, transform, write = run.take_stats()
            stats.read_seconds += read * 1e-9
            stats.decode_seconds += decode * 1e-9
            stats.transform_seconds += transform * 1e-9
            stats.write_seconds += write * 1e-9

            if (recipe := self._engine.recipe) is not None:
                arrays, all_lengths = recipe.by_field(arrays), recipe.lengths_by_field(all_lengths)
            self._held = source._batch(arrays, all_lengths, index, ids, pad), errors, notices
            self._in_step = True
        except BaseException as failure:
            if self._closed and isinstance(failure, Exception):
                raise StopIteration from None
            # This waits for one sample at most, and not for a read that hangs.
            self._stop()
            if isinstance(failure, DataError):  # No sample is good, so there is nothing to lose.
                source._trace([failure])
                self.close()
            raise
