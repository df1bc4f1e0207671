"""MXNet's iterator protocol, on top of the engine."""

from __future__ import annotations

import functools
import logging
from collections import namedtuple
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import dtype_name, one_of
from safeio._base.notices import warn
from safeio._compat.mxnet.keywords import Keywords
from safeio._compat.mxnet.passes import Passes
from safeio._compat.mxnet.recipe import make_recipe
from safeio._compat.mxnet.source import open_source
from safeio._loading.delivery import Delivery
from safeio._loading.engine import Stats
from safeio._loading.epochs import Epochs
from safeio._outputs.batch import Batch
from safeio._outputs.mxnet_arrays import Array, import_mxnet, imported_mxnet, to_mxnet
from safeio.errors import ConfigError, DataError

_Self = TypeVar("_Self", bound="RecordIterator")


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """The (name, shape) of a batch's array, with its `dtype` and `layout` as attributes."""

    dtype: Any
    layout: str

    def __new__(
        cls, name: str, shape: tuple[int, ...], dtype: Any = np.float32, layout: str = "NCHW"
    ) -> DataDesc:
        self = super().__new__(cls, name, shape)
        self.dtype, self.layout = dtype, layout
        return self

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"


class DataBatch:
    """A batch, which owns its memory.

    Attributes:
        data, label: Lists of one array.
        pad: How many trailing rows are only filler.
        index: The records' ids.
    """

    def __init__(
        self,
        data: Sequence[Any],
        label: Sequence[Any] | None = None,
        pad: int | None = None,
        index: NDArray[np.uint64] | None = None,
        bucket_key: Any = None,
        provide_data: Sequence[DataDesc] | None = None,
        provide_label: Sequence[DataDesc] | None = None,
    ) -> None:
        self.data = data
        self.label: Any = label
        self.pad: Any = pad
        self.index: Any = index
        self.bucket_key = bucket_key
        self.provide_data = provide_data
        self.provide_label = provide_label

    def __repr__(self) -> str:
        data, label = ([tuple(a.shape) for a in arrays or ()] for arrays in (self.data, self.label))
        return f"DataBatch: data shapes: {data} label shapes: {label or None}"


class RecordIterator:
    """All of `ImageRecordIter` but its signature."""

    _fixed_dtype: ClassVar[str | None] = None

    def _open(self, k: Keywords) -> None:
        dtype = self._choose_dtype(k.dtype)
        output = _choose_output(k)
        self._kinds: Any = import_mxnet().io if output == "mxnet" else None
        self._wrap: Any = {"numpy": _as_array, "mxnet": to_mxnet}.get(output)
        source = open_source(k)
        self._passes = Passes(k, len(source))
        self._delivery = Delivery(
            source,
            make_recipe(k, dtype, source),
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
        self._current: DataBatch | None = None

        self.batch_size: int = k.batch_size
        describe: Any = self._kinds.DataDesc if self._kinds else DataDesc
        data, label = ((k.batch_size, *shape) for shape in self._delivery.shapes.values())
        self.provide_data = [describe(k.data_name, data, np.dtype(dtype).type, k.layout)]
        self.provide_label = [describe(k.label_name, label, np.float32)]
        if self._kinds:
            kind: type = type(self)
            self.__class__ = _also_mxnets(kind, self._kinds.DataIter)
        if k.verbose:
            note = "ImageRecordIter: %s has %d records; decoding with %d threads"
            logging.getLogger("safeio").info(note, k.path_imgrec, len(source), k.preprocess_threads)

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

    def __iter__(self: _Self) -> _Self:
        """The iterator itself, from where it stands. `reset()` starts the next epoch."""
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. Calling it again after a `DataError` loses no good record."""
        return self._batches.take(self._make_current)

    def _make_current(self, batch: Batch) -> DataBatch:
        data, label = map(self._wrap, batch) if self._wrap else batch
        self._current = (self._kinds.DataBatch if self._kinds else DataBatch)(
            [data],
            [label],
            pad=batch.pad,
            index=np.asarray(batch.key).astype(np.uint64),
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        return self._current

    def reset(self) -> None:
        """Start the next epoch: a whole one, if this one is unfinished. An unread epoch stays."""
        if self._batches.asked:
            self.close()
            place = self._batches.place
            if not place.at_end:
                self._passes.whole_from = place.epoch.number + 1
            self._batches = self._epochs.begin_after(self._batches)
            self._batches.start()

    def iter_next(self) -> bool:
        """Move to the next batch, for `getdata` and its like. False at the end of the epoch."""
        try:
            return self.next() is not None
        except StopIteration:
            return False

    def getdata(self) -> Any:
        """The images of the current batch."""
        return self._batch().data[0]

    def getlabel(self) -> Any:
        """The labels of the current batch."""
        return self._batch().label[0]

    def getindex(self) -> Any:
        """The record ids of the current batch."""
        return self._batch().index

    def getpad(self) -> int:
        """How many trailing rows of the current batch are only filler."""
        return int(self._batch().pad)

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
        self._current = None
        _core.mxnet.collect()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _batch(self) -> DataBatch:
        if self._current is None:
            raise ConfigError("there is no current batch", hint="call next() or iter_next() first")
        return self._current


def _choose_output(k: Keywords) -> str:
    if k.device is not None:
        return one_of("with a device, output", k.output or "torch", ("torch",))
    default = "mxnet" if imported_mxnet() else "numpy"
    return one_of("output", k.output or default, ("numpy", "mxnet", "torch"))


def _as_array(array: NDArray[Any]) -> Array:
    return array.view(Array)


@functools.cache
def _also_mxnets(kind: type, base: type) -> type:
    """`FeedForward` and quantisation take only instances of MXNet's `DataIter`."""
    if issubclass(kind, base):
        return kind
    return type(kind.__name__, (kind, base), {"__module__": kind.__module__})
