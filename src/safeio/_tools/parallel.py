"""Runs work on slices of positions, on several threads, and gives the results in order."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Progress = Callable[[int, int], object]
"""Called with how much is done, and how much there is."""

_T = TypeVar("_T")
_SLICE_SECONDS = 0.05
_SLICE_BYTES = 4 << 20
_LONGEST_SLICE = 16384
_REMOTE_THREADS, _REMOTE_SLICE_SECONDS = 32, 2.0


def no_progress(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def map_slices(
    work: Callable[[range], tuple[_T, int]], span: range, threads: int, remote: bool = False
) -> Generator[tuple[_T, int, int], None, None]:
    """Yields each slice's result, the slice's end, and the end of all that has been started.

    `work` returns its result and the bytes that it handled. Slices are sized from those and from
    their time, so that tiny rows and huge photographs both take bounded memory. Work
    on `remote` data mostly waits, so it gets more threads and more time.
    """
    threads = max(threads, _REMOTE_THREADS) if remote else threads
    seconds = _REMOTE_SLICE_SECONDS if remote else _SLICE_SECONDS

    def timed(part: range) -> tuple[_T, range, float]:
        started = time.perf_counter()
        result, size = work(part)
        load = max((time.perf_counter() - started) / seconds, size / _SLICE_BYTES)
        return result, part, load

    pending: collections.deque[Future[tuple[_T, range, float]]] = collections.deque()
    pool = ThreadPoolExecutor(threads, "safeio")
    begun, length = span.start, 1
    try:
        while pending or begun < span.stop:
            while begun < span.stop and len(pending) < 3 * threads:
                part = range(begun, min(begun + length, span.stop))
                pending.append(pool.submit(timed, part))
                begun = part.stop
            result, part, load = pending.popleft().result()
            length = max(1, min(int(len(part) / max(load, 0.125)), _LONGEST_SLICE))
            yield result, part.stop, begun
    finally:
        pool.shutdown(cancel_futures=True)
