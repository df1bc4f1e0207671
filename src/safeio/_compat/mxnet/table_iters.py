"""The iterators of `mx.io` over files of numbers, which they read into memory on opening."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import Path, dtype_name, path_text
from safeio._base.limits import Limits
from safeio._compat.mxnet.data_iter import DataBatch, FileIter, describe, make_batch
from safeio._compat.mxnet.keywords import Keywords, convert_keywords, require
from safeio._compat.mxnet.number_files import read_csv, read_idx, read_libsvm
from safeio._compat.mxnet.passes import Passes
from safeio._compat.mxnet.sparse import element_type, take_rows
from safeio._loading.order import epoch_random, shard_bounds
from safeio._loading.shuffle import shuffled_range
from safeio.errors import SchemaError

_CSV_TYPES = ("float32", "float64", "float16", "int64", "int32", "int8", "uint8")


class _TableIter(FileIter):
    """Batches of two tables' rows, in the order of `ImageRecordIter` without `shuffle`."""

    def _open(self, k: Keywords, data: Any, label: Any) -> None:
        super().__init__(k.batch_size)
        self._tables = data, label
        self.provide_data, self.provide_label = (
            [describe(name, (k.batch_size, *table.shape[1:]), element_type(table))]
            for name, table in ((k.data_name, data), (k.label_name, label))
        )
        unset = {"num_parts": 1, "part_index": 0, "round_batch": False, "seed": 0, "seed_aug": None}
        self._passes = Passes(Keywords(**unset | vars(k) | {"shuffle": False}), data.shape[0])
        self._begin(0)
        self._join_mxnet()

    def _begin(self, epoch: int) -> None:
        self._epoch, self._given, self._order = epoch, 0, self._passes.epoch(epoch).order

    def __len__(self) -> int:
        """The batches of the current epoch. With `round_batch`, epochs may differ by one."""
        return self._order.batches

    def reset(self) -> None:
        """Start the next epoch: a whole one, if this one is unfinished. An unread epoch stays."""
        if self._given:
            if self._given < len(self):
                self._passes.whole_from = self._epoch + 1
            self._begin(self._epoch + 1)

    def next(self) -> DataBatch:
        if self._given == len(self):
            raise StopIteration
        start, stop = self._given * self.batch_size, (self._given + 1) * self.batch_size
        rows = self._order.positions[start:stop]
        rows = np.resize(rows if len(rows) else self._order.positions[:1], self.batch_size)
        data, label = ([take_rows(table, rows)] for table in self._tables)
        pad = min(max(stop - self._order.own_rows, 0), self.batch_size)
        self.current_batch = make_batch(data, label, pad, self._ids(rows).astype(np.uint64))
        self._given += 1
        return self.current_batch

    def _ids(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return rows


class CSVIter(_TableIter):
    """Batches of the rows of CSV files that hold only numbers. Any value may be a string.

    Args:
        data_csv, label_csv: A file or a folder of them. Without `label_csv`, labels are 0.
        data_shape, label_shape: The shape that each row is given.
        round_batch: As for `ImageRecordIter`.
        dtype: Of data and labels; float32 by default. A number that does not fit it is an error.
        prefetch_buffer, ctx, device_id: Accepted.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        *,
        data_csv: Path,
        data_shape: Sequence[int] | str,
        batch_size: int,
        label_csv: Path | None = "NULL",
        label_shape: Sequence[int] | str = (1,),
        round_batch: bool = True,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        prefetch_buffer: int = 4,
        ctx: str = "gpu",
        device_id: int = 0,
        limits: Limits | None = None,
        **unknown: Any,
    ) -> None:
        k = convert_keywords(CSVIter.__init__, locals(), unknown)
        dtype = "float32" if k.dtype is None else dtype_name("dtype", k.dtype, _CSV_TYPES)
        data = read_csv("data_csv", data_csv, _size("data_shape", k.data_shape), dtype, limits)
        label = np.zeros(len(data), dtype)
        if label_csv not in ("NULL", "", None):
            width = _size("label_shape", k.label_shape)
            label = read_csv("label_csv", label_csv, width, dtype, limits)
            _require_paired(data_csv, data, label_csv, label)
            label = label.reshape(-1, *(() if k.label_shape == (1,) else k.label_shape))
        self._open(k, data.reshape(-1, *k.data_shape), label)


class LibSVMIter(_TableIter):
    """Sparse batches of lines that have a label and index:value pairs, with indexes from 0.

    Args:
        data_libsvm: A file or a folder of them.
        data_shape: (columns,).
        label_libsvm, label_shape: A second such file, whose pairs are then the labels.
        num_parts, part_index, round_batch: As for `ImageRecordIter`.
        dtype: float32 is the only one.
        prefetch_buffer, ctx, device_id: Accepted.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        *,
        data_libsvm: Path,
        data_shape: Sequence[int] | str,
        batch_size: int,
        label_libsvm: Path | None = "NULL",
        label_shape: Sequence[int] | str = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        prefetch_buffer: int = 4,
        ctx: str = "gpu",
        device_id: int = 0,
        limits: Limits | None = None,
        **unknown: Any,
    ) -> None:
        k = convert_keywords(LibSVMIter.__init__, locals(), unknown)
        dtype_name("dtype", k.dtype or "float32", ("float32",))
        require(len(k.data_shape) == 1, f"data_shape must be (columns,), not {k.data_shape}")
        apart = label_libsvm not in ("NULL", "", None)
        require(
            len(k.label_shape) == 1 and (k.label_shape[0] > 1) == apart,
            f"label_shape must be (1,) without label_libsvm, and (2 or more,) with it, "
            f"not {k.label_shape}",
        )
        label: Any
        data, label = read_libsvm(
            "data_libsvm", data_libsvm, _size("data_shape", k.data_shape), limits
        )
        if apart:
            label, _ = read_libsvm("label_libsvm", label_libsvm, k.label_shape[0], limits)
            _require_paired(data_libsvm, data, label_libsvm, label)
        self._open(k, data, label)


class MNISTIter(_TableIter):
    """Batches of MNIST's IDX files, with pixels divided by 256. A last partial batch is dropped.

    Args:
        image, label: The files, which may end in .gz.
        shuffle, seed: One random order, which all epochs share.
        flat: Whether an image has the shape (H * W,), and not (1, H, W).
        num_parts, part_index: Which contiguous part to read. All have as many batches.
        dtype: float32 is the only one.
        silent, prefetch_buffer, ctx, device_id: Accepted.
    """

    def __init__(
        self,
        *,
        image: Path = "./train-images-idx3-ubyte",
        label: Path = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        silent: bool = False,
        prefetch_buffer: int = 4,
        ctx: str = "gpu",
        device_id: int = 0,
        **unknown: Any,
    ) -> None:
        k = convert_keywords(MNISTIter.__init__, locals(), unknown)
        dtype_name("dtype", k.dtype or "float32", ("float32",))
        images, labels = read_idx("image", image, 3), read_idx("label", label, 1)
        _require_paired(image, images, label, labels)
        fewest = len(images) // k.num_parts
        require(k.batch_size <= fewest, f"batch_size is {k.batch_size}, for only {fewest} images")
        start, stop = shard_bounds(len(images), k.part_index, k.num_parts)
        order = (
            shuffled_range(start, stop, epoch_random(k.seed, 0))
            if k.shuffle
            else range(start, stop)
        )
        self._rows = np.asarray(order[: fewest - fewest % k.batch_size], np.int64)
        data = np.divide(images[self._rows, None], 256, dtype=np.float32)
        k.num_parts, k.part_index = 1, 0
        data = data.reshape(len(data), -1) if k.flat else data
        self._open(k, data, labels[self._rows].astype(np.float32))

    def _ids(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._rows[rows]


def _size(name: str, shape: tuple[int, ...]) -> int:
    require(min(shape, default=0) > 0, f"{name} must be positive lengths, not {shape}")
    return math.prod(shape)


def _require_paired(data_path: Any, data: Any, label_path: Any, label: Any) -> None:
    if data.shape[0] != label.shape[0]:
        raise SchemaError(
            f"there are {label.shape[0]:,} labels, but {path_text('data', data_path)} has "
            f"{data.shape[0]:,} samples",
            path=path_text("label", label_path),
        )
