"""What all of MXNet's iterators share: `DataIter`, `DataBatch` and `DataDesc`."""

from __future__ import annotations

import functools
from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from safeio._outputs.mxnet_arrays import imported_mxnet
from safeio.errors import ConfigError

LAST_BATCH_HANDLES = ("pad", "discard", "roll_over")
_Self = TypeVar("_Self", bound="DataIter")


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

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """Where a layout has its N: 0 for None, and -1 if it has none."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Iterable[Any], types: Iterable[Any] | None) -> list[DataDesc]:
        """One for each (name, shape), with its type from the pairs of (name, type)."""
        dtypes = dict(types or ())
        return [DataDesc(name, shape, dtypes.get(name, np.float32)) for name, shape in shapes]


class DataBatch:
    """A batch, which owns its memory.

    Attributes:
        data, label: Lists of arrays.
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


class DataIter:
    """The base of iterators. A subclass defines `next`, or else `iter_next` and the getters.

    A `for` loop goes on from where the iterator stands, and `reset()` starts the next epoch.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self: _Self) -> _Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch, or `StopIteration` at the end of the epoch."""
        if not self.iter_next():
            raise StopIteration
        return make_batch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Start the next epoch."""

    def iter_next(self) -> bool:
        """Move to the next batch, for `getdata` and its like. False at the end of the epoch."""
        raise NotImplementedError(f"{type(self).__name__} must define next() or iter_next()")

    def getdata(self) -> Any:
        """The data of the current batch."""

    def getlabel(self) -> Any:
        """The labels of the current batch."""

    def getindex(self) -> Any:
        """The ids of the current batch's rows, or None."""

    def getpad(self) -> Any:
        """How many trailing rows of the current batch are only filler."""


class BatchIter(DataIter):
    """An iterator whose `next` sets the current batch, from which the getters take their lists."""

    current_batch: DataBatch | None = None

    def iter_next(self) -> bool:
        try:
            return self.next() is not None
        except StopIteration:
            return False

    def getdata(self) -> Any:
        return self._batch().data

    def getlabel(self) -> Any:
        return self._batch().label

    def getindex(self) -> Any:
        return self._batch().index

    def getpad(self) -> Any:
        return self._batch().pad

    def _batch(self) -> DataBatch:
        if self.current_batch is None:
            raise ConfigError("there is no current batch", hint="call next() or iter_next() first")
        return self.current_batch

    def _join_mxnet(self) -> None:
        """`FeedForward` and quantisation take only instances of MXNet's `DataIter`."""
        if mxnet := imported_mxnet():
            kind: type = type(self)
            self.__class__ = _also_mxnets(kind, mxnet.io.DataIter)


class FileIter(BatchIter):
    """One that MXNet has in C++. Its getters give the batch's one array, and not a list."""

    def getdata(self) -> Any:
        return self._batch().data[0]

    def getlabel(self) -> Any:
        return self._batch().label[0]


def make_batch(*fields: Any, **named: Any) -> DataBatch:
    """MXNet's own `DataBatch` if the program has imported it."""
    mxnet = imported_mxnet()
    batch: DataBatch = (mxnet.io.DataBatch if mxnet else DataBatch)(*fields, **named)
    return batch


def describe(name: str, shape: Sequence[int], dtype: Any = np.float32, layout: str = "NCHW") -> Any:
    """MXNet's own `DataDesc` if the program has imported it."""
    mxnet = imported_mxnet()
    return (mxnet.io.DataDesc if mxnet else DataDesc)(name, tuple(shape), dtype, layout)


@functools.cache
def _also_mxnets(kind: type, base: type) -> type:
    if issubclass(kind, base):
        return kind
    # No module has the new class, so a pickle names the one that it was made from.
    members = {"__reduce__": lambda self: (object.__new__, (kind,), vars(self))}
    return type(kind.__name__, (kind, base), {"__module__": kind.__module__, **members})
