"""`mx.io.NDArrayIter`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import one_of, whole_number
from safeio._base.notices import Notices
from safeio._compat.mxnet.data_iter import (
    LAST_BATCH_HANDLES,
    BatchIter,
    DataBatch,
    describe,
    make_batch,
)
from safeio._compat.mxnet.sparse import as_csr, element_type, take_rows
from safeio._outputs.csr import CSR
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError


class NDArrayIter(BatchIter):
    """Batches of arrays' rows. As in MXNet, NDArrays keep their type and all else becomes float32.

    Args:
        data, label: An array, or a list or dict of them, which come in the order of their names.
            Sparse matrices stay sparse, and h5py's datasets are read a batch at a time.
        shuffle: Whether `np.random` draws a new order for each epoch.
        last_batch_handle: "pad" fills the last batch from the epoch's start, "discard" drops it,
            and "roll_over" keeps its rows for the next epoch, whose first `pad` counts them.
        layout: Its N is the axis of the rows.

    Attributes:
        data, label: Lists of (name, array).
        idx: The rows of this epoch, in order.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(whole_number("batch_size", batch_size, 1))
        self.last_batch_handle = one_of("last_batch_handle", last_batch_handle, LAST_BATCH_HANDLES)
        self.shuffle, self.layout, self._notices = shuffle, layout, Notices()
        self._axis = layout.find("N")
        if self._axis < 0:
            raise ConfigError(f"layout must have an N for the rows, not {layout!r}")
        self.data, self.label = self._named(data, data_name), self._named(label, label_name)
        rows = {name: table.shape[self._axis] for name, table in self.label + self.data}
        if not self.data or not all(rows.values()):
            raise ConfigError(f"data must have an array with rows, but the rows are {rows}")
        self.num_data: int = rows[self.data[0][0]]
        if any(table.shape[self._axis] != self.num_data for _, table in self.label + self.data):
            raise ConfigError(f"all arrays must have as many rows, but they have {rows}")
        self.idx, self._permutation = np.arange(self.num_data), np.arange(self.num_data)
        self.provide_data = [self._describe(*entry) for entry in self.data]
        self.provide_label = [self._describe(*entry) for entry in self.label]
        self._left, self._rolled = self.idx, 0  # Rows to come, and how many were rolled over.
        self._join_mxnet()
        self._start()

    def hard_reset(self) -> None:
        """Start the next epoch, without any rows that were rolled over."""
        self._start()

    def reset(self) -> None:
        rolled = self._left if self.last_batch_handle == "roll_over" else self.idx[:0]
        self._start()
        if len(rolled) < self.batch_size:  # Otherwise the epoch was unfinished.
            self._left, self._rolled = np.concatenate([rolled, self.idx]), len(rolled)

    def next(self) -> DataBatch:
        rows, pad = self._left[: self.batch_size], self._rolled
        if len(rows) < self.batch_size:
            if self.last_batch_handle != "pad" or not len(rows):
                raise StopIteration
            pad = self.batch_size - len(rows)
            rows = np.concatenate([rows, np.resize(self.idx[:pad], pad)])
        data, label = ([self._take(*entry, rows) for entry in s] for s in (self.data, self.label))
        self.current_batch = make_batch(data, label, pad)
        self._left, self._rolled = self._left[self.batch_size :], 0
        return self.current_batch

    def _start(self) -> None:
        if self.shuffle:  # Permuting the last order by a shuffled permutation gives MXNet's.
            np.random.shuffle(self._permutation)
            self.idx = self.idx[self._permutation]
        self._left, self._rolled = self.idx, 0

    def _take(self, name: str, table: Any, rows: NDArray[np.int64]) -> Any:
        if _is_stored(table):  # h5py takes only rising positions, each once.
            wanted, rows = np.unique(rows, return_inverse=True)
            first, last = wanted[0], wanted[-1]
            chosen = slice(first, last + 1) if last - first < len(wanted) else wanted
            table = self._floats(name, table[(slice(None),) * self._axis + (chosen,)])
        return take_rows(table, rows, self._axis)

    def _describe(self, name: str, table: Any) -> Any:
        shape = [*table.shape]
        shape[self._axis] = self.batch_size
        dtype = np.float32 if _is_stored(table) else element_type(table)
        return describe(name, shape, dtype, self.layout)

    def _named(self, given: Any, name: str) -> list[tuple[str, Any]]:
        if not isinstance(given, Mapping):
            tables = [] if given is None else given if isinstance(given, list) else [given]
            given = {name if len(tables) == 1 else f"_{i}_{name}": t for i, t in enumerate(tables)}
        return [(key, self._table(key, given[key])) for key in sorted(given)]

    def _table(self, name: str, given: Any) -> Any:
        table: Any
        typed, table = hasattr(given, "asnumpy"), as_csr(given)
        if table is not None:
            table = table if typed else table._replace(data=self._floats(name, table.data))
        elif _is_stored(given):
            table = given
        else:
            table = to_numpy(given) if typed else self._floats(name, given)
        if len(table.shape) <= self._axis or (isinstance(table, CSR) and self._axis):
            raise ConfigError(
                f"{name!r} has the shape {table.shape}, with no rows on axis {self._axis}",
                hint="a list stands for several arrays: make a list of rows into one array first",
            )
        return table

    def _floats(self, name: str, given: Any) -> Any:
        try:
            values = np.asarray(given)
            floats = values.astype(np.float32)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"{name!r} must be an array of numbers: {error}") from None
        if values.dtype.kind in "iu" and values.itemsize > 2 and (floats != values).any():
            told = f"{name!r} becomes float32, as in MXNet, which changes its numbers past 2**24"
            self._notices.give([(name, f"{told}; safeio.nd.array(x, dtype=x.dtype) keeps a type")])
        return floats


def _is_stored(table: Any) -> bool:
    return hasattr(table, "read_direct")
