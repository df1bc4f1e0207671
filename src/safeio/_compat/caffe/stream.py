"""The endless stream of Caffe's HDF5Data layer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from safeio._base.arguments import Path, flag, whole_number
from safeio._base.limits import Limits
from safeio._formats.hdf5.headers import DatasetInfo
from safeio._formats.hdf5.reading import AxisOrder
from safeio._formats.hdf5.source import DEFAULT_CHUNK_MEMORY, HDF5Source
from safeio._loading.engine import BatchStream, Engine
from safeio._loading.order import Order, epoch_random
from safeio._outputs.batch import Batch
from safeio.errors import SchemaError

_LEAST_BATCHES = 64  # Of one run of the engine, so that tiny data does not restart it all the time.


class _Tops(HDF5Source):
    """Caffe converts each file to float32, so their types need not agree."""

    def _dtype(self, datasets: list[DatasetInfo]) -> np.dtype[Any]:
        types = {np.dtype(info.dtype) for info in datasets}
        for info in datasets:
            if info.varying or np.dtype(info.dtype).kind == "c":
                raise SchemaError(
                    f"a top must hold real numbers in a fixed shape, but {info} does not",
                    path=info.path,
                    dataset=info.name,
                    hint="read it with safeio.HDF5Source",
                )
        return types.pop() if len(types) == 1 else np.dtype(np.float32)


class HDF5DataIter(Iterator[Batch]):
    """Full float32 batches without end, with a field for each top. A batch may span files, and the
    step from the last row back to the first.

    Args:
        source: Caffe's list file, or any other `path` of an `HDF5Source`.
        tops: The datasets' names.
        batch_size: Rows in every batch.
        shuffle: Whether each pass over the rows has a new random order. Without it, the order is
            Caffe's. With it, rows of different files are mixed too, which Caffe does not do.
        seed: Of that order.
        order, chunk_memory, limits: As for `HDF5Source`.
        threads: As for `Loader`.
    """

    def __init__(
        self,
        source: Path | Sequence[Path],
        tops: str | Sequence[str],
        batch_size: int,
        shuffle: bool = False,
        *,
        seed: int = 0,
        order: AxisOrder = "c",
        threads: int | None = None,
        chunk_memory: int = DEFAULT_CHUNK_MEMORY,
        limits: Limits | None = None,
    ) -> None:
        self._shuffle = flag("shuffle", shuffle)
        self._seed = whole_number("seed", seed, 0, 2**64 - 1)
        self._source = _Tops(source, tops, order, chunk_memory=chunk_memory, limits=limits)
        if len(self._source) == 0:
            first = next(iter(self._source._datasets.values()))[0]
            raise SchemaError(f"there is no row to stream in {first}", path=first.path)
        self._engine = Engine(self._source, None, batch_size=batch_size, threads=threads)
        self._passes = 0
        self._left_over = np.empty(0, np.int64)
        self._stream: BatchStream | None = None
        self._closed = False

    def __next__(self) -> Batch:
        while not self._closed:
            if self._stream is not None and (batch := next(self._stream, None)) is not None:
                return batch._converted(lambda _, rows: rows.astype(np.float32, copy=False))
            self._stream = self._engine.run(self._next_order())
        raise StopIteration

    def close(self) -> None:
        """End the stream and its workers."""
        self._closed = True
        self._engine.close()

    def __enter__(self) -> HDF5DataIter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _next_order(self) -> Order:
        rows, size = len(self._source), self._engine.batch_size
        count = -(-_LEAST_BATCHES * size // rows)
        if not self._shuffle:
            passes = [np.tile(np.arange(rows), count)]
        else:
            random = epoch_random(self._seed, self._passes)
            passes = [self._source._shuffled(random) for _ in range(count)]
        self._passes += count
        positions = np.concatenate([self._left_over, *passes])
        end = len(positions) // size * size
        self._left_over = positions[end:].copy()
        return Order(positions[:end], end, end // size, True, self._seed, 0)
