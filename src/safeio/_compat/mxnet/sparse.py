"""Sparse rows, as MXNet's iterators give them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._outputs.csr import CSR, from_counts
from safeio._outputs.mxnet_arrays import Array, imported_mxnet, to_caller, to_numpy
from safeio.errors import FormatError


class CSRArray(CSR):
    """A `CSR` that also has `stype`, `dtype` and `asnumpy()`, as MXNet's `CSRNDArray` does."""

    __slots__ = ()
    stype = "csr"

    @property
    def dtype(self) -> Any:
        return self.data.dtype.type

    def asnumpy(self) -> NDArray[Any]:
        """The matrix with its zeros."""
        dense = np.zeros(self.shape, self.dtype)
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.indptr))
        np.add.at(dense, (rows, self.indices), self.data)
        return dense

    def check_format(self, full_check: bool = True) -> None:
        """A `FormatError` unless the parts agree and, with `full_check`, rows are sorted."""
        counts, (rows, columns) = np.diff(self.indptr), self.shape
        sound = len(counts) == rows and self.indptr[0] == 0 and (counts >= 0).all()
        sound = sound and self.indptr[-1] == len(self.indices) == len(self.data)
        if sound and full_check:
            places = np.repeat(np.arange(rows), counts) * columns + self.indices
            inside = (self.indices >= 0) & (self.indices < columns)
            sound = inside.all() and (np.diff(places) > 0).all()
        if not sound:
            raise FormatError(f"indptr and indices make no sparse matrix of {self.shape}")


def as_csr(value: Any) -> CSR | None:
    """None unless it is a sparse matrix of SciPy's, MXNet's or ours."""
    if hasattr(value, "tocsr"):
        value = value.tocsr(copy=True)
        value.sum_duplicates()  # Which also sorts each row, as MXNet's operators need.
    elif not isinstance(value, CSR) and getattr(value, "stype", None) != "csr":
        return None
    places = (to_numpy(part).astype(np.int64) for part in (value.indices, value.indptr))
    return CSR(to_numpy(value.data), next(places), next(places), value.shape)


def take_rows(table: Any, positions: NDArray[np.int64], axis: int = 0) -> Any:
    """Rows of an array or a `CSR`, in the kind of array that the program expects."""
    if not isinstance(table, CSR):
        return to_caller(table.take(positions, axis))
    starts = table.indptr[positions]
    counts = table.indptr[positions + 1] - starts
    places = np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
    rows = from_counts(table.data[places], table.indices[places], counts, table.shape[1])
    if mxnet := imported_mxnet():
        return mxnet.nd.sparse.csr_matrix(rows[:3], shape=rows.shape, dtype=rows.data.dtype)
    return CSRArray(*rows._converted(lambda part: part.view(Array)))


def element_type(table: Any) -> Any:
    return (table.data if isinstance(table, CSR) else table).dtype.type
