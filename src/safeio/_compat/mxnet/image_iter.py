"""`mx.image.ImageIter`, which runs in Python so that any function can be an augmenter."""

from __future__ import annotations

import inspect
import os
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import Path, dtype_name, one_of, refuse_unknown, whole_number
from safeio._base.limits import Limits
from safeio._base.notices import Notices, warn
from safeio._compat.mxnet import image, image_samples, ndarray
from safeio._compat.mxnet.augmenter_lists import CreateAugmenter
from safeio._compat.mxnet.augmenters import callables
from safeio._compat.mxnet.data_iter import (
    LAST_BATCH_HANDLES,
    BatchIter,
    DataBatch,
    describe,
    make_batch,
)
from safeio._compat.mxnet.keywords import require
from safeio._loading.bad_records import BadRecords, OnError
from safeio._loading.order import shard_bounds
from safeio._outputs.mxnet_arrays import to_caller, to_numpy
from safeio.errors import ConfigError, DataError, SchemaError

Row = tuple[NDArray[Any], NDArray[Any]]


class LeftOut(Exception):
    """A subclass's `check_valid_image` chose to do without the sample."""


class ImageIter(BatchIter):
    """Batches of images that pass through a list of augmenters, on the calling thread.

    Args:
        data_shape: (3, height, width), as the augmenters must leave each image.
        label_width: Labels a sample.
        path_imgrec, path_imgidx: A .rec file, and its index, which is never required.
        path_imglist: A .lst of files under `path_root` or, with `path_imgrec`, of labels by id.
        imglist: In its place, a list of [label, ..., file].
        shuffle: Whether Python's `random` draws a new order for each epoch.
        part_index, num_parts: Which contiguous part to read. All have as many batches.
        aug_list: Callables on RGB images of (H, W, C). By default, `CreateAugmenter(**kwargs)`.
        dtype: The type that a list's labels are read as. A batch has float32, as in MXNet.
        last_batch_handle: "pad" fills the last batch from the epoch's start, "discard" drops it,
            and "roll_over" keeps its rows for the next epoch, whose first `pad` counts the others.
        on_error, max_errors, limits: As for `ImageRecordIter`.

    Attributes:
        auglist: The augmenters.
        seq, cur: The keys of this epoch's samples, in order, and the place of the next.
        imgrec, imglist: The reader of the records; each key's (labels, file). Either may be None.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: Path | None = None,
        path_imglist: Path | None = None,
        path_root: Path | None = None,
        path_imgidx: Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Callable[..., Any]] | None = None,
        imglist: Sequence[Any] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        last_batch_handle: str = "pad",
        *,
        on_error: OnError = "raise",
        max_errors: int | float | None = None,
        limits: Limits | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(whole_number("batch_size", batch_size, 1))
        self.check_data_shape(data_shape)
        self.data_shape, self.shuffle, self.path_root = tuple(data_shape), shuffle, path_root
        self.label_width = whole_number("label_width", label_width, 1)
        self.last_batch_handle = one_of("last_batch_handle", last_batch_handle, LAST_BATCH_HANDLES)
        self.auglist = choose_augmenters(self, CreateAugmenter, aug_list, kwargs)
        self._limits, self._notices = limits, Notices()
        self._dtype = dtype_name("dtype", dtype, ("int32", "float32", "int64", "float64"))
        self._keys = self._open(path_imgrec, path_imgidx, path_imglist, imglist)
        self._bad_records = BadRecords(on_error, max_errors, len(self._keys))

        count = len(self._keys)
        require(
            0 < whole_number("num_parts", num_parts) <= count,
            f"{count:,} samples cannot make num_parts={num_parts}",
        )
        whole_number("part_index", part_index, 0, num_parts - 1)
        self.seq = self._keys[slice(*shard_bounds(count, part_index, num_parts))]
        self.num_image = len(self.seq)
        self._is_short = self.num_image * num_parts < count

        self.provide_data = [describe(data_name, (self.batch_size, *self.data_shape))]
        label_shape = (self.label_width,) if self.label_width > 1 else ()
        self.provide_label = [describe(label_name, (self.batch_size, *label_shape))]
        self._key = self.seq[0]
        self._rows: list[Row] = []  # Of the batch being made, which outlast an exception.
        self._rows_at_ends: list[int] = []  # Their count each time that the samples ran out.
        self._join_mxnet()
        self.reset()

    @property
    def errors(self) -> list[DataError]:
        """Each skipped sample once, as its exception."""
        return list(self._bad_records.skipped.values())

    def reset(self) -> None:
        if self.shuffle:
            random.shuffle(self.seq)
        if self.last_batch_handle != "roll_over" or not self._rows_at_ends:
            self._rows, self._rows_at_ends = [], []
        self.cur, self._has_padded = 0, False

    def hard_reset(self) -> None:
        """Start the next epoch, without any rows that were rolled over."""
        self._rows_at_ends = []
        self.reset()

    def next(self) -> DataBatch:
        """The next batch. Calling it again after a `DataError` loses no good sample."""
        while len(self._rows) < self.batch_size:
            try:
                self._rows.append(self._row(*self.next_sample()))
            except StopIteration:
                if not self._goes_round():
                    raise
            except LeftOut:
                pass
            except DataError as error:
                if not (self._rows_at_ends and self.last_batch_handle == "pad"):  # It was told.
                    self._bad_records.settle([self._located(error)])
        rows, pad = self._rows, self.batch_size - min(self._rows_at_ends, default=self.batch_size)
        self._has_padded = pad > 0 and self.last_batch_handle == "pad"
        self._rows, self._rows_at_ends = [], []
        data = np.stack([pixels for pixels, _ in rows])
        labels = self._stack_labels([label for _, label in rows])
        self.current_batch = make_batch([to_caller(data)], [to_caller(labels)], pad)
        return self.current_batch

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image. After `StopIteration` it starts again, as in MXNet."""
        if self._has_padded:
            raise StopIteration
        # A part with one sample fewer than others repeats its first, unless `pad` can count that.
        if self.cur >= self.num_image + (self._is_short and self.last_batch_handle != "pad"):
            if self.last_batch_handle != "discard":
                self.cur = 0
            raise StopIteration
        self._key = self.seq[self.cur % self.num_image]
        self.cur += 1
        if self._records:
            label, content = self._records.read(self._key, self.imglist)
        else:
            label, name = self.imglist[self._key]
            content = self.read_image(name)
        return label if self.imglist is None else to_caller(label.astype(self._dtype)), content

    def read_image(self, fname: Path) -> bytes:
        """The bytes of a file under `path_root`."""
        return image.read_image(os.path.join(self.path_root or "", fname), self._limits)

    def imdecode(self, s: Any) -> Any:
        """The RGB pixels of an encoded image."""
        return image.imdecode(s, limits=self._limits)

    def check_valid_image(self, data: Any) -> None:
        """For a subclass, which raises a `RuntimeError` to leave a decoded image out."""

    def augmentation_transform(self, data: Any) -> Any:
        """The image after all of `auglist`."""
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: Any) -> Any:
        """The augmented image with its channels first."""
        return ndarray.transpose(datum, (2, 0, 1))

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        """Refuse all but (3, height, width)."""
        require(
            np.shape(data_shape) == (3,) and data_shape[0] == 3,
            f"data_shape must be (3, height, width), not {data_shape!r}",
        )
        for side in data_shape:
            whole_number("a side of data_shape", side, 1)

    def _open(self, records: Any, index: Any, list_path: Any, listed: Any) -> list[Any]:
        """The keys of all samples."""
        self.imglist: Any = None
        self._lines: dict[Any, dict[str, Any]] = {}
        if list_path:
            self.imglist, self._lines = image_samples.read_entries(list_path, self._limits)
        elif listed is not None:
            require(not records, "imglist names files, so it cannot go with path_imgrec")
            self.imglist = image_samples.take_list(listed)
        elif not records:
            raise ConfigError("give one of path_imgrec, path_imglist and imglist")
        self._records = (
            image_samples.Records(records, index, self.label_width, self._limits)
            if records
            else None
        )
        self.imgrec = self._records.reader if self._records else None
        self.imgidx = getattr(self.imgrec, "keys", None)
        listed = {key: position for position, key in enumerate(self.imglist or ())}
        self._positions = self._records.positions if self._records else listed
        return list(self._positions)

    def _goes_round(self) -> bool:
        """At the end of the samples: whether the batch is filled from their start."""
        rows, ends = len(self._rows), self._rows_at_ends
        # A longer part has one more batch here, so this one owes a batch of filler.
        owes = self._is_short and self.last_batch_handle == "pad" and not self._has_padded
        if self.last_batch_handle == "discard" or not (rows or owes) or ends[-1:] == [rows]:
            self._rows, self._rows_at_ends = [], []
            return False
        ends.append(rows)
        return self.last_batch_handle == "pad" or len(ends) > 1

    def _row(self, label: Any, content: Any) -> Row:
        values = to_numpy(label).ravel()
        if values.size != self.label_width:
            raise SchemaError(
                f"the sample has {values.size} labels, but label_width is {self.label_width}",
                hint="set label_width to match; ImageDetIter takes boxes",
            )
        floats = values.astype(np.float32)
        if values.dtype.kind == "i" and (floats != values).any():
            told = "a batch's labels are float32, as in MXNet, which changes those past 2**24"
            self._notices.give([("labels", told)])
        return self._finished(self.augmentation_transform(self._decoded(content))), floats

    def _decoded(self, content: Any) -> Any:
        pixels = self.imdecode(content)
        try:
            self.check_valid_image(pixels)
        except RuntimeError as error:
            raise LeftOut from error
        return pixels

    def _finished(self, augmented: Any) -> NDArray[np.float32]:
        if len(getattr(augmented, "shape", ())) != 3:
            found = getattr(augmented, "shape", type(augmented).__name__)
            raise ConfigError(f"an augmenter must return an image of (H, W, C), not {found}")
        pixels = to_numpy(self.postprocess_data(augmented))
        if pixels.shape != self.data_shape:
            raise SchemaError(
                f"the augmented image has the shape {pixels.shape}, but data_shape is "
                f"{self.data_shape}",
                hint="put a crop or a ForceResizeAug into aug_list",
            )
        return pixels.astype(np.float32, copy=False)

    def _stack_labels(self, labels: list[NDArray[Any]]) -> NDArray[np.float32]:
        return np.stack(labels).reshape(self.provide_label[0][1])

    def _located(self, error: DataError) -> DataError:
        """Name the latest sample in `error`."""
        place: dict[str, Any] = {"record": self._positions.get(self._key)}
        if self._records:
            place |= self._records.place(self._key)
        elif self._key in self.imglist:
            file = os.path.join(self.path_root or "", self.imglist[self._key][1])
            if line := self._lines.get(self._key):
                error.excerpt = f"listed in {line['path']}, line {line['lineno']}"
            place |= {"path": os.path.abspath(file)}
        vars(error).update({k: v for k, v in place.items() if getattr(error, k) is None})
        return error


def choose_augmenters(
    owner: ImageIter, create: Callable[..., list[Any]], given: Any, kwargs: dict[str, Any]
) -> list[Any]:
    name = type(owner).__name__
    if given is None:
        refuse_unknown(name, kwargs.keys() - (known := inspect.signature(create).parameters), known)
        return create(owner.data_shape, **kwargs)
    if kwargs:
        warn(f"with aug_list, {name} ignores {', '.join(kwargs)}, as MXNet does")
    return callables("aug_list", given)
