"""The iterators of `mx.io` that wrap others."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from safeio._base.arguments import whole_number
from safeio._compat.mxnet.data_iter import BatchIter, DataBatch, describe, make_batch
from safeio.errors import ConfigError, SchemaError

_Renamings = Sequence[Mapping[str, str]] | None


class ResizeIter(BatchIter):
    """Gives `size` batches an epoch, and resets `data_iter` whenever that runs out.

    Args:
        reset_internal: Whether `reset()` also resets `data_iter`. Otherwise it goes on.
    """

    def __init__(self, data_iter: Any, size: float, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        whole_float = isinstance(size, float) and size.is_integer()  # As in examples / batch_size.
        self.size = whole_number("size", int(size) if whole_float else size)
        self.data_iter, self.reset_internal, self.cur = data_iter, reset_internal, 0
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self._join_mxnet()

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def next(self) -> DataBatch:
        if self.cur >= self.size:
            raise StopIteration
        batch = _next_or_none(self.data_iter)
        if batch is None:
            self.data_iter.reset()
            batch = _next_or_none(self.data_iter)
        if batch is None:
            raise ConfigError(f"{type(self.data_iter).__name__} has no batch, even after reset()")
        self.current_batch = batch
        self.cur += 1
        return batch


class PrefetchingIter(BatchIter):
    """Runs each iterator one batch ahead on a thread, and joins their batches.

    An iterator's exception is raised by `next()`, and the next call asks that iterator again.

    Args:
        iters: An iterator or a list of them, with equal numbers of batches.
        rename_data, rename_label: For each iterator, a dict from its names to new ones.
    """

    def __init__(
        self, iters: Any, rename_data: _Renamings = None, rename_label: _Renamings = None
    ) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        self.n_iter = whole_number("the number of iterators", len(self.iters), 1)
        self.rename_data, self.rename_label = rename_data, rename_label
        super().__init__(self.provide_data[0][1][0])
        self._described("label", rename_label)
        self._join_mxnet()
        self._process = os.getpid()
        self._threads = ThreadPoolExecutor(self.n_iter, "safeio-prefetch")
        self._coming = list(map(self._ask, self.iters))

    @property
    def provide_data(self) -> list[Any]:
        return self._described("data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        return self._described("label", self.rename_label)

    def reset(self) -> None:
        self._wait()
        for inner in self.iters:
            inner.reset()
        self._coming = list(map(self._ask, self.iters))

    def next(self) -> DataBatch:
        self._wait()
        for i, future in enumerate(self._coming):
            if error := future.exception():
                self._coming[i] = self._ask(self.iters[i])
                raise error
        batches = [future.result() for future in self._coming]
        ended = [i for i, batch in enumerate(batches) if batch is None]
        if len(ended) == self.n_iter:
            raise StopIteration
        if ended:
            raise SchemaError(f"the iterators differ in length: iters[{ended[0]}] has ended first")
        if len(pads := {batch.pad or 0 for batch in batches}) > 1:
            raise SchemaError(f"the iterators differ in length: their pads are {sorted(pads)}")
        self.current_batch = make_batch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or ()],
            batches[0].pad,
            batches[0].index,
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        self._coming = list(map(self._ask, self.iters))
        return self.current_batch

    def _ask(self, inner: Any) -> Future[Any]:
        return self._threads.submit(_next_or_none, inner)

    def _wait(self) -> None:
        if self._process != os.getpid():
            cause = "a PrefetchingIter's threads do not survive a fork"
            raise ConfigError(cause, hint="make it in the process that reads it")
        wait(self._coming)

    def _described(self, kind: str, renamings: _Renamings) -> list[Any]:
        lists = [getattr(inner, f"provide_{kind}", None) or () for inner in self.iters]
        if renamings is None:
            return [entry for entries in lists for entry in entries]
        if isinstance(renamings, Mapping) or len(renamings) != self.n_iter:
            raise ConfigError(f"rename_{kind} must be a list of one dict for each iterator")
        return [
            describe(names.get(entry[0], entry[0]), entry[1], **getattr(entry, "__dict__", {}))
            for names, entries in zip(renamings, lists, strict=True)
            for entry in entries
        ]


def _next_or_none(inner: Any) -> DataBatch | None:
    try:
        batch: DataBatch = inner.next()
    except StopIteration:
        return None
    return batch
