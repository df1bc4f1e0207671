"""Reads samples without batching them, and goes on past the bad ones."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.source import Source
from safeio.errors import DataError


class ImageFacts(NamedTuple):
    format: str
    width: int
    height: int
    channels: int
    bits: int
    orientation: int


class Column(NamedTuple):
    """One field of several samples: its values back to back, and how many each sample has.

    An encoded image has its count of bytes, but no values.
    """

    values: NDArray[Any]
    counts: NDArray[np.int64]

    def rows_with(self, marked: NDArray[np.bool_]) -> Iterator[tuple[int, Any]]:
        """Each sample that has a marked value, with the first such value."""
        places = np.flatnonzero(marked)
        rows, firsts = np.unique(
            np.searchsorted(np.cumsum(self.counts), places, "right"), return_index=True
        )
        return zip(rows.tolist(), self.values[places[firsts]].tolist(), strict=True)


@dataclasses.dataclass
class Samples:
    """What some positions hold. All but `errors` speak of the good samples, in order."""

    positions: NDArray[np.int64]
    ids: NDArray[np.int64]
    columns: dict[str, Column]
    images: list[ImageFacts]
    errors: list[DataError]
    notices: list[tuple[str, str]]

    @property
    def nbytes(self) -> int:
        return sum(column.values.nbytes for column in self.columns.values())


class Surveyor(threading.local):
    """Reads a source from any thread. Without `decode`, it reads only the headers of images."""

    def __init__(self, source: Source, *, decode: bool) -> None:
        self._source = source
        self._inspector = _core.tools.Inspector(source._native, decode)

    def read(self, positions: range | NDArray[np.int64]) -> Samples:
        if isinstance(positions, range):
            positions = np.arange(positions.start, positions.stop)
        found = self._inspector.inspect(positions)
        found["columns"] = {
            field.name: Column(np.frombuffer(data, field.dtype), sizes // field.dtype.itemsize)
            for field, (data, sizes) in zip(self._source._stored, found["columns"], strict=True)
        }
        found["images"] = list(map(ImageFacts._make, found["images"]))
        return Samples(**found)
