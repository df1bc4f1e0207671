"""Reads samples without batching them, and goes on past the bad ones."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import threading
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.folder.source import FolderSource
from safeio._formats.source import Source
from safeio.errors import DataError, DataWarning, MissingFileError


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
        for error in found["errors"]:
            name_list_line(self._source, error)
        return Samples(**found)


def name_list_line(source: Source, error: DataError) -> None:
    """An image that is missing is as likely to be the list's fault, so its line is named too."""
    if (
        isinstance(source, FolderSource)
        and isinstance(error, MissingFileError)
        and not source.classes
    ):
        assert error.record is not None
        line = _linenos(source)[error.record]
        error.cause = f"no such image as line {line} of {source._arguments['path']} names"


@functools.lru_cache(1)
def _linenos(source: FolderSource) -> NDArray[np.int64]:
    return source._images.linenos  # A new copy each time.


@contextlib.contextmanager
def collected_warnings(messages: list[str]) -> Iterator[None]:
    """Adds each `DataWarning` to `messages`, in place of showing it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            yield
        finally:
            messages += [str(one.message) for one in caught if one.category is DataWarning]
