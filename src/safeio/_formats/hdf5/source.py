"""Rows of HDF5 datasets as a source."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safeio import _core
from safeio._base.arguments import Path, byte_count, did_you_mean, one_of, whole_number
from safeio._base.cpus import default_threads
from safeio._base.limits import Limits, native_limits
from safeio._formats.hdf5.fields import Fields, datasets_of, places_of
from safeio._formats.hdf5.files import hdf5_files
from safeio._formats.hdf5.headers import DatasetInfo
from safeio._formats.hdf5.reading import AxisOrder, choose_reading
from safeio._formats.source import Blocks, Source
from safeio._outputs.batch import Batch
from safeio.errors import ConfigError, SchemaError

DEFAULT_CHUNK_MEMORY = 2**29

_BYTES_A_THREAD = 2**17  # Less than this is not worth starting another thread for.
_MOST_AXES = 32


class HDF5Source(Source):
    """Rows of datasets in HDF5 files, MATLAB's v7.3 .mat among them. Each dataset is a field.

    Args:
        path: A file, a list of files, a folder of them, or Caffe's list file. Each file adds its
            rows, and all are checked now.
        fields: Names of datasets; or a dict from a field's name to a dataset's, or to
            (path, dataset) for one in other files. By default, every dataset with rows of numbers.
        order: "matlab" reverses the axes, giving the shapes that MATLAB shows, and "c" keeps them.
            By default they are kept, but for a .mat file whose fields agree only when reversed.
        sample_axis: The axis that counts the samples, once `order` is applied; or a dict with each
            field's. A dataset with a single axis uses that one.
        chunk_memory: Bytes of memory for inflated chunks. Data that exceeds it, with several rows
            in a chunk, is shuffled by blocks.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        fields: Fields | None = None,
        order: AxisOrder | None = None,
        sample_axis: int | Mapping[str, int] = 0,
        *,
        chunk_memory: int = DEFAULT_CHUNK_MEMORY,
        limits: Limits | None = None,
    ) -> None:
        order = one_of("order", order, (None, "c", "matlab"))
        chunk_memory = byte_count("chunk_memory", chunk_memory)
        files = hdf5_files("path", path, limits)
        places = places_of(fields, files, limits)
        sample_axes = _sample_axes(sample_axis, list(places))
        self._datasets = datasets_of(places, limits)
        reading = choose_reading(self._datasets, order, sample_axes)
        specs = [
            _core.hdf5.FieldSpec(
                os.fsencode(name),
                os.fsencode(place.dataset),
                [os.fsencode(file) for file in place.files],
                reading.axes(name),
                self._dtype(self._datasets[name]).name,
            )
            for name, place in places.items()
        ]
        self._rows = _core.hdf5.HDF5Source(specs, chunk_memory, native_limits(limits))
        super().__init__(
            self._rows,
            limits,
            path=files,
            fields={
                name: place.dataset if place.files is files else (place.files, place.dataset)
                for name, place in places.items()
            },
            order=reading.order,
            sample_axis=sample_axes,
            chunk_memory=chunk_memory,
        )

    def read(self, indices: ArrayLike) -> Batch:
        """The rows at `indices`, which may be unsorted, repeated or negative, read in parallel.

        The fields come as they are stored, so encoded images come as bytes. Rows of varying length
        are padded, as in any batch.
        """
        positions = _positions(indices, len(self))
        if len(positions) == 0:
            return self._no_rows()
        # Where chunks may be dropped from memory, only a sorted order inflates each of them once.
        if not self._rows.drops_blocks or np.all(positions[1:] >= positions[:-1]):
            return self._read(positions)
        distinct, places = np.unique(positions, return_inverse=True)
        batch = self._read(distinct)
        values = {name: batch[name][places] for name in batch.fields}
        lengths = {name: counts[places] for name, counts in batch.lengths.items()}
        return Batch(values, positions, positions.copy(), 0, lengths)

    def _read(self, positions: NDArray[np.int64]) -> Batch:
        count = len(positions)
        row_bytes = sum(
            _BYTES_A_THREAD if f.shape[:1] == [-1] else math.prod(f.shape) * f.dtype.itemsize
            for f in self._stored
        )
        threads = min(count, 1 + count * row_bytes // _BYTES_A_THREAD)
        threads = min(threads, default_threads()) if threads > 1 else 1
        return self._read_batch(positions, threads)

    def _no_rows(self) -> Batch:
        none = np.empty(0, np.int64)
        values = {
            f.name: np.empty((0, *(max(side, 0) for side in f.shape)), f.dtype)
            for f in self._stored
        }
        lengths = {f.name: none for f in self._stored if f.shape[:1] == [-1]}
        return Batch(values, none, none, 0, lengths)

    def _blocks(self) -> Blocks | None:
        return Blocks(*self._rows.shuffle_plan()) if self._rows.drops_blocks else None

    def _dtype(self, datasets: list[DatasetInfo]) -> np.dtype[Any]:
        """The type of the field that these datasets make up."""
        first = datasets[0]
        for info in datasets:
            if info.dtype != first.dtype:
                raise SchemaError(
                    f"the files disagree on the type of {first.name!r}: {first.dtype} in "
                    f"{first.path}, but {info.dtype} in {info.path}",
                    path=info.path,
                    dataset=info.name,
                    hint="store it with one type in all the files",
                )
        return np.dtype(first.dtype)


def _sample_axes(sample_axis: Any, fields: list[str]) -> dict[str, int]:
    given = sample_axis if isinstance(sample_axis, Mapping) else dict.fromkeys(fields, sample_axis)
    for name in given:
        if name not in fields:
            raise ConfigError(
                f"sample_axis names {name!r}, but the fields are {', '.join(map(repr, fields))}",
                hint=did_you_mean(name, fields),
            )
    return {
        name: whole_number("sample_axis", given.get(name, 0), -_MOST_AXES, _MOST_AXES - 1)
        for name in fields
    }


def _positions(indices: Any, rows: int) -> NDArray[np.int64]:
    positions = np.asarray(indices)
    if positions.ndim != 1 or (positions.size > 0 and positions.dtype.kind not in "iu"):
        raise ConfigError(
            f"indices must be a list of whole numbers, not {positions.dtype} of shape "
            f"{positions.shape}",
            hint="for one row, use source[i]; for a mask, pass numpy.flatnonzero(mask)",
        )
    for position in (int(positions.min()), int(positions.max())) if positions.size > 0 else ():
        if not -rows <= position < rows:
            raise IndexError(f"position {position} is outside a source of {rows:,} samples")
    return positions.astype(np.int64) % max(rows, 1)
