"""Rows of HDF5 datasets as a source."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safeio import _core
from safeio._base.arguments import Path, byte_count, did_you_mean, flag, one_of, whole_number
from safeio._base.cpus import default_threads
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import warn
from safeio._formats.hdf5.defaults import Repeats, default_names, find_repeats
from safeio._formats.hdf5.fields import Fields, Place, are_patterns, datasets_of, places_of
from safeio._formats.hdf5.files import hdf5_files
from safeio._formats.hdf5.headers import DatasetInfo, describe_file
from safeio._formats.hdf5.reading import AxisOrder, Reading, choose_reading
from safeio._formats.source import Blocks, Source
from safeio._outputs.batch import Batch
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import ConfigError, SchemaError

DEFAULT_CHUNK_MEMORY = 2**29

_BYTES_A_THREAD = 2**17  # Less than this is not worth starting another thread for.
_MOST_AXES = 32


class HDF5Source(Source):
    """Rows of datasets in HDF5 files, netCDF-4 and MATLAB's v7.3 among them. Each is a field.

    Args:
        path: A file, a list of files, a folder of them, or Caffe's list file. Each file adds its
            rows, and all are checked now. Any of them may be a URL.
        fields: Names of datasets; or a dict from a field's name to a dataset's, or to
            (path, dataset) for one in other files. By default, every dataset with rows of numbers.
            "jets/pt" is a member of a compound dataset, and "*/image" has a group for each sample.
        order: "matlab" reverses the axes, giving the shapes that MATLAB shows, and "c" keeps them.
            By default they are kept, but for a .mat file whose fields agree only when reversed.
        sample_axis: The axis that counts the samples, once `order` is applied; or a dict with each
            field's. A dataset with a single axis uses that one.
        chunk_memory: Bytes of memory for inflated chunks and short rows. Data that exceeds it, with
            several rows in a chunk, is shuffled by blocks.
        split_chunks: Whether ranks that shuffle by blocks always take chunks of their own. That is
            faster, but gives a seed another order.
        unpack: Whether to apply netCDF's scale_factor, add_offset and _Unsigned, and give NaN for
            its _FillValue and missing_value. Otherwise the numbers come as they are stored.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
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
        split_chunks: bool = False,
        unpack: bool = True,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
    ) -> None:
        order = one_of("order", order, (None, "c", "matlab"))
        chunk_memory = byte_count("chunk_memory", chunk_memory)
        self._split_chunks = flag("split_chunks", split_chunks)
        unpack = flag("unpack", unpack)
        files = hdf5_files("path", path, limits, storage_options)
        repeats = None
        if fields is None:
            fields, repeats = _default_fields(files[0], limits)
        places = places_of(fields, files, limits, storage_options)
        self._remote = any(is_url(file) for place in places.values() for file in place.files)
        sample_axes = _sample_axes(sample_axis, list(places))
        self._datasets: dict[str, list[DatasetInfo]] = {}
        self._rows: _core.hdf5.HDF5Source | _core.hdf5.GroupSource
        if are_patterns(places, limits):
            if order == "matlab" or any(sample_axes.values()):
                raise ConfigError("order and sample_axis do not apply to a group for each sample")
            self._rows = _open_groups(places, unpack, limits)
        else:
            self._datasets = datasets_of(places, limits, unpack=unpack)
            reading = _choose_reading(self._datasets, order, sample_axes, repeats)
            order = reading.order
            specs = [
                _core.hdf5.FieldSpec(
                    os.fsencode(name),
                    os.fsencode(place.dataset),
                    [os.fsencode(file) for file in place.files],
                    reading.axes(name),
                    "uint8"
                    if (dtype := self._dtype(self._datasets[name])).kind == "U"
                    else dtype.name,
                    unpack,
                )
                for name, place in places.items()
            ]
            self._rows = _core.hdf5.HDF5Source(specs, chunk_memory, native_limits(limits))
        texts = {list(places)[i]: shape for i, shape in self._rows.texts.items()}
        self._text = tuple(texts)
        self._several = {name: shape for name, shape in texts.items() if shape}
        super().__init__(
            self._rows,
            limits,
            path=files,
            fields={
                name: place.dataset if place.files is files else (place.files, place.dataset)
                for name, place in places.items()
            },
            order=order,
            sample_axis=sample_axes,
            chunk_memory=chunk_memory,
            split_chunks=self._split_chunks,
            unpack=unpack,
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
        if not getattr(self._rows, "drops_blocks", False) or np.all(
            positions[1:] >= positions[:-1]
        ):
            return self._read(positions)
        distinct, places = np.unique(positions, return_inverse=True)
        batch = self._read(distinct)
        values = {name: _picked(batch[name], places) for name in batch.fields}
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
        lengths = [none if f.shape[:1] == [-1] else None for f in self._stored]
        return self._batch(list(values.values()), lengths, none, none, 0)

    def _is_remote(self) -> bool:
        return self._remote

    def _gathers(self) -> bool:
        """Not where finding each sample takes requests of its own: many threads do that better."""
        indirect = any(infos[0].varying or infos[0].is_text for infos in self._datasets.values())
        return self._remote and bool(self._datasets) and not indirect

    def _blocks(self) -> Blocks | None:
        if isinstance(self._rows, _core.hdf5.HDF5Source) and self._rows.drops_blocks:
            return Blocks(*self._rows.shuffle_plan())
        return None

    def _mixes_first(self) -> bool:
        return not (self._split_chunks or self._remote) and self._blocks() is not None

    def _keys(
        self, index: NDArray[np.int64], ids: NDArray[np.int64]
    ) -> NDArray[np.int64] | list[str]:
        if isinstance(self._rows, _core.hdf5.GroupSource):
            return [self._rows.key(position) for position in index.tolist()]
        return ids

    def _finish_sample(self, values: dict[str, Any]) -> dict[str, Any]:
        return values | {name: _split(values[name], shape) for name, shape in self._several.items()}

    def _finish_batch(self, values: dict[str, Any], lengths: dict[str, Any]) -> None:
        for name, shape in self._several.items():
            values[name] = [_split(row, shape) for row in values[name]]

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


def _default_fields(path: str, limits: Limits | None) -> tuple[Fields, Repeats | None]:
    """With what else the file could mean, if anything."""
    datasets = describe_file(path, None, limits)
    repeats = find_repeats(datasets)
    if repeats and repeats.certain:
        return repeats.patterns, None
    return default_names(path, datasets), repeats


def _open_groups(
    places: dict[str, Place], unpack: bool, limits: Limits | None
) -> _core.hdf5.GroupSource:
    files = [os.fsencode(file) for file in next(iter(places.values())).files]
    patterns = [(os.fsencode(name), os.fsencode(place.dataset)) for name, place in places.items()]
    return _core.hdf5.GroupSource(files, patterns, unpack, native_limits(limits))


def _choose_reading(
    datasets: dict[str, list[DatasetInfo]],
    order: AxisOrder | None,
    sample_axes: dict[str, int],
    repeats: Repeats | None,
) -> Reading:
    try:
        reading = choose_reading(datasets, order, sample_axes)
    except SchemaError as error:
        error.hint = f"{repeats.advice()}; or {error.hint}" if repeats else error.hint
        raise
    if repeats:
        path = next(iter(datasets.values()))[0].path
        taken = f"{path} is read as {len(datasets):,} fields with a sample in each row"
        warn(f"{taken}; {repeats.advice()}")
    return reading


def _split(text: str, shape: list[int]) -> Any:
    """The several strings of one row, each of which ends in a zero, as nested lists."""
    strings = text.split("\0")[:-1]
    return np.array(strings, object).reshape(shape).tolist() if strings else []


def _picked(rows: Any, places: NDArray[np.intp]) -> Any:
    return [rows[place] for place in places] if isinstance(rows, list) else rows[places]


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
