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
from safeio._loading.delivery import Delivery
from safeio._loading.epochs import Epochs
from safeio._loading.order import Epoch, Order, epoch_random
from safeio._loading.shuffle import Positions, whole_order
from safeio._outputs.batch import Batch
from safeio.errors import ConfigError, SchemaError

_LEAST_BATCHES = 64  # Of one run of the engine, so that tiny data does not restart it all the time.
_MOST_ROWS = 2**20  # Of one run, if that is more, so that its order is small.


class _Tops(HDF5Source):
    """Caffe converts each file to float32, so their types need not agree."""

    def _dtype(self, datasets: list[DatasetInfo]) -> np.dtype[Any]:
        types = {np.dtype(info.dtype) for info in datasets}
        for info in datasets:
            if info.varying or np.dtype(info.dtype).kind in "cU":
                raise SchemaError(
                    f"a top must hold real numbers in a fixed shape, but {info} does not",
                    path=info.path,
                    dataset=info.name,
                    hint="read it with safeio.HDF5Source",
                )
        return types.pop() if len(types) == 1 else np.dtype(np.float32)


class _Runs:
    """Cuts the endless sequence of passes over the rows into orders of whole batches.

    Shuffled passes are drawn in groups from one generator, each group long enough for a run.
    """

    def __init__(self, source: HDF5Source, batch_size: int, seed: int | None) -> None:
        self._source, self._seed = source, seed
        self._passes = -(-_LEAST_BATCHES * batch_size // len(source))  # Of a group.
        self._group_rows = self._passes * len(source)
        self._batches = max(_LEAST_BATCHES, min(self._group_rows, _MOST_ROWS) // batch_size)
        self._rows = self._batches * batch_size
        self._latest: dict[int, Positions] = {}

    def epoch(self, number: int) -> Epoch:
        start, rows = number * self._rows, self._rows
        if self._seed is None:
            positions = np.arange(start, start + rows) % len(self._source)
        else:
            group, at = divmod(start, self._group_rows)
            positions = self._group(group, self._seed)[at : at + rows].astype(np.int64)
            if missing := rows - len(positions):
                positions = np.append(positions, self._group(group + 1, self._seed)[:missing])
        return Epoch(Order(positions, rows, self._batches, True, 0, number))

    def _group(self, number: int, seed: int) -> Positions:
        if number not in self._latest:
            self._latest.clear()
            rows, blocks = len(self._source), self._source._blocks()
            random = epoch_random(seed, number * self._passes)
            pieces = [p for _ in range(self._passes) for p in whole_order(rows, blocks, random)]
            self._latest[number] = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return self._latest[number]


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
        shuffle = flag("shuffle", shuffle)
        seed = whole_number("seed", seed, 0, 2**64 - 1)
        rows = _Tops(source, tops, order, chunk_memory=chunk_memory, unpack=False, limits=limits)
        if not rows._datasets:
            raise ConfigError(f"tops must be the names of datasets, not patterns: {tops!r}")
        if len(rows) == 0:
            first = next(iter(rows._datasets.values()))[0]
            raise SchemaError(f"there is no row to stream in {first}", path=first.path)
        delivery = Delivery(rows, None, batch_size=batch_size, threads=threads)
        runs = _Runs(rows, delivery.engine.batch_size, seed if shuffle else None)
        self._epochs = Epochs(runs.epoch, delivery.run)
        self._batches = self._epochs.begin(lazily=True)
        self._closed = False

    def __next__(self) -> Batch:
        while not self._closed:
            try:
                return self._batches.take(_as_float32)
            except StopIteration:
                self._batches = self._epochs.begin_after(self._batches)
        raise StopIteration

    def close(self) -> None:
        """End the stream and its workers."""
        self._closed = True
        self._epochs.close()

    def __enter__(self) -> HDF5DataIter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _as_float32(batch: Batch) -> Batch:
    return batch._converted(lambda _, rows: rows.astype(np.float32, copy=False))
