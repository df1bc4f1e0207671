"""MXNet's iterator protocol, on top of the engine."""

from __future__ import annotations

import logging
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import dtype_name, one_of
from safeio._base.notices import warn
from safeio._compat.mxnet.data_iter import DataBatch, DataDesc, FileIter
from safeio._compat.mxnet.keywords import Keywords
from safeio._compat.mxnet.passes import Passes
from safeio._compat.mxnet.recipe import make_recipe
from safeio._compat.mxnet.source import open_source
from safeio._formats.source import Source
from safeio._loading.delivery import Delivery
from safeio._loading.engine import Stats
from safeio._loading.epochs import Epochs
from safeio._outputs.batch import Batch
from safeio._outputs.mxnet_arrays import Array, import_mxnet, imported_mxnet, to_mxnet
from safeio.errors import DataError
from safeio.transforms._recipe import Recipe

_Self = TypeVar("_Self", bound="RecordIterator")


class RecordIterator(FileIter):
    """All of `ImageRecordIter` but its signature. `ImageDetRecordIter` prepares another recipe."""

    _fixed_dtype: ClassVar[str | None] = None

    def _open(self, k: Keywords) -> None:
        dtype = self._choose_dtype(k.dtype)
        output = _choose_output(k)
        self._kinds: Any = import_mxnet().io if output == "mxnet" else None
        self._wrap: Any = {"numpy": _as_array, "mxnet": to_mxnet}.get(output)
        source, recipe = self._prepare(k, dtype)
        self._passes = Passes(k, len(source))
        self._delivery = Delivery(
            source,
            recipe,
            output="torch" if output == "torch" else "numpy",
            device=k.device,
            batch_size=k.batch_size,
            threads=k.preprocess_threads,
            prefetch=k.prefetch_buffer,
            on_error=k.on_error,
            max_errors=k.max_errors,
        )
        self._epochs = Epochs(self._passes.epoch, self._delivery.run)
        self._batches = self._epochs.begin(lazily=True)

        self.batch_size = k.batch_size
        describe: Any = self._kinds.DataDesc if self._kinds else DataDesc
        data = k.batch_size, *self._delivery.shapes["data"]
        label = k.batch_size, *self._label_shape()
        self.provide_data = [describe(k.data_name, data, np.dtype(dtype).type, k.layout)]
        self.provide_label = [describe(k.label_name, label, np.float32)]
        if self._kinds:
            self._join_mxnet()
        if k.verbose:
            note = f"{type(self).__name__}: %s has %d records; decoding with %d threads"
            logging.getLogger("safeio").info(note, k.path_imgrec, len(source), k.preprocess_threads)

    def _prepare(self, k: Keywords, dtype: str) -> tuple[Source, Recipe]:
        source = open_source(k)
        return source, make_recipe(k, dtype, source)

    def _label_shape(self) -> tuple[int, ...]:
        return tuple(self._delivery.shapes["label"])

    def _labels(self, delivered: Any) -> Any:
        return delivered

    def _choose_dtype(self, given: Any) -> str:
        if given is None:
            return self._fixed_dtype or "float32"
        dtype = dtype_name("dtype", given, ("float32", "float16", "uint8", "int8"))
        if self._fixed_dtype not in (None, dtype):
            warn(f"{type(self).__name__} gives {self._fixed_dtype}, and ignores dtype={dtype!r}")
        return self._fixed_dtype or dtype

    def __len__(self) -> int:
        """The batches of the current epoch. With `round_batch`, epochs may differ by one."""
        return self._batches.place.epoch.order.batches

    def next(self) -> DataBatch:
        """The next batch. Calling it again after a `DataError` loses no good record."""
        return self._batches.take(self._make_current)

    def _make_current(self, batch: Batch) -> DataBatch:
        arrays = batch[0], self._labels(batch[1])
        data, label = map(self._wrap, arrays) if self._wrap else arrays
        self.current_batch = (self._kinds.DataBatch if self._kinds else DataBatch)(
            [data],
            [label],
            pad=batch.pad,
            index=np.asarray(batch.key).astype(np.uint64),
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        return self.current_batch

    def reset(self) -> None:
        """Start the next epoch: a whole one, if this one is unfinished. An unread epoch stays."""
        if self._batches.asked:
            self.close()
            place = self._batches.place
            if not place.at_end:
                self._passes.whole_from = place.epoch.number + 1
            self._batches = self._epochs.begin_after(self._batches)
            self._batches.start()

    @property
    def errors(self) -> list[DataError]:
        """Each skipped record once, as its exception."""
        return self._delivery.engine.errors

    @property
    def stats(self) -> Stats:
        """How long the consumer has waited, and where the workers' time went."""
        return self._delivery.engine.stats

    def close(self) -> None:
        """End the workers, and free the prefetched batches. Reading on starts them again."""
        self._batches.pause()
        self.current_batch = None
        _core.mxnet.collect()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _choose_output(k: Keywords) -> str:
    if k.device is not None:
        return one_of("with a device, output", k.output or "torch", ("torch",))
    default = "mxnet" if imported_mxnet() else "numpy"
    return one_of("output", k.output or default, ("numpy", "mxnet", "torch"))


def _as_array(array: NDArray[Any]) -> Array:
    return array.view(Array)
