"""Sparse rows in compressed form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class CSR(NamedTuple):
    """A sparse matrix in compressed sparse row form, in the order that SciPy takes it.

    Attributes:
        data: The values, row after row.
        indices: The column of each value, as int64. They keep the file's order and repeats.
        indptr: Where each row starts in both, and lastly their length, as int64.
        shape: (rows, columns).
    """

    data: Any
    indices: Any
    indptr: Any
    shape: tuple[int, int]

    def _converted(self, convert: Callable[[Any], Any]) -> CSR:
        return CSR(convert(self.data), convert(self.indices), convert(self.indptr), self.shape)


def from_counts(data: NDArray[Any], indices: NDArray[Any], counts: NDArray[Any], dim: int) -> CSR:
    """The matrix whose rows have `counts` values each."""
    indptr = np.zeros(counts.size + 1, np.int64)
    np.cumsum(counts, out=indptr[1:])
    return CSR(data, indices, indptr, (counts.size, dim))
