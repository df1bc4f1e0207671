"""`mx.image.ImageDetIter`."""

from __future__ import annotations

import logging
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, whole_number
from safeio._compat.mxnet.augmenter_lists import CreateDetAugmenter
from safeio._compat.mxnet.data_iter import describe
from safeio._compat.mxnet.image_iter import ImageIter, Row, choose_augmenters
from safeio._compat.mxnet.keywords import require
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError, DataError, SchemaError


class ImageDetIter(ImageIter):
    """An `ImageIter` for detection. Labels are (batch, most objects, width), padded with -1.

    A stored label is the header's width, an object's width, any more of the header, and then for
    each object its class, x1, y1, x2, y2 as fractions, and any extras. Empty boxes are dropped.

    Args:
        aug_list: Callables on (image, objects). By default, `CreateDetAugmenter(**kwargs)`.
        kwargs: Also `on_error`, `max_errors` and `limits`.

    Attributes:
        label_shape: (most objects, width), from the labels of all parts.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        ours = {name: kwargs.pop(name) for name in {"on_error", "max_errors", "limits"} & {*kwargs}}
        files = path_imgrec, path_imglist, path_root, path_imgidx
        order = shuffle, part_index, num_parts
        ours |= {"imglist": imglist, "data_name": data_name, "last_batch_handle": last_batch_handle}
        super().__init__(batch_size, data_shape, 1, *files, *order, [], **ours)
        self.auglist = choose_augmenters(self, CreateDetAugmenter, aug_list, kwargs)
        self.label_shape = self._survey_labels()
        self.provide_label = [describe(label_name, (self.batch_size, *self.label_shape))]
        for _ in range(2):  # MXNet shuffles twice more, and a seed is to give its order.
            self.reset()

    def augmentation_transform(self, data: Any, label: Any) -> tuple[Any, Any]:  # type: ignore[override]
        """The image and its objects after all of `auglist`."""
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def reshape(
        self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None
    ) -> None:
        """Change the shapes of a sample. The augmenters must then give the new `data_shape`."""
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = label_shape[0], label_shape[1]
        self.provide_data = [describe(self.provide_data[0][0], (self.batch_size, *self.data_shape))]
        name = self.provide_label[0][0]
        self.provide_label = [describe(name, (self.batch_size, *self.label_shape))]

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        """Refuse room for fewer objects than now, or for objects of another width."""
        most, width = self.label_shape
        require(
            np.shape(label_shape) == (2,)
            and whole_number("label_shape's objects", label_shape[0]) >= most
            and label_shape[1] == width,
            f"label_shape must be ({most} or more, {width}), not {label_shape!r}",
        )

    def sync_label_shape(self, it: ImageDetIter, verbose: bool = False) -> ImageDetIter:
        """Give this iterator and `it` the larger of their label shapes, and return `it`."""
        shape = max(self.label_shape, it.label_shape)
        for iterator in (self, it):
            iterator.reshape(label_shape=shape)
        if verbose:
            logging.getLogger("safeio").info("ImageDetIter: labels have the shape %s", shape)
        return it

    def _survey_labels(self) -> tuple[int, int]:
        """A bad label is left for its sample to report, unless there is no other."""
        counts, widths, first_error = [1], [], None
        for key in self._keys:
            self._key, records = key, self._records
            try:
                label, _ = records.read(key, self.imglist) if records else self.imglist[key]
                objects = self._parse_label(label)
            except DataError as error:
                first_error = first_error or self._located(error)
            else:
                counts.append(len(objects))
                widths.append(objects.shape[1])
        if first_error and not widths:
            raise first_error
        return max(counts), statistics.mode(widths)

    def _parse_label(self, label: Any) -> NDArray[np.float32]:
        packed = np.ascontiguousarray(to_numpy(label), np.float32).ravel()
        header, width = _core.mxnet.label_widths(packed)
        objects = packed[header:].reshape(-1, width)
        kept: NDArray[np.float32] = objects[(objects[:, 3:5] > objects[:, 1:3]).all(axis=1)]
        return kept

    def _row(self, label: Any, content: Any) -> Row:
        objects, (most, width) = self._parse_label(label), self.label_shape
        if objects.shape[1] != width:
            raise SchemaError(f"the objects have {objects.shape[1]} numbers, and most have {width}")
        pixels, label = self.augmentation_transform(self._decoded(content), objects)
        objects = to_numpy(label)
        if objects.shape[1:] != (width,) or len(objects) > most:
            raise ConfigError(
                f"the augmented label is {objects.shape}, but label_shape is {most, width}",
                hint="reshape(label_shape=...) makes room for more objects",
            )
        return self._finished(pixels), objects

    def _stack_labels(self, labels: list[NDArray[Any]]) -> NDArray[np.float32]:
        padded = np.full((len(labels), *self.label_shape), -1, np.float32)
        for row, objects in zip(padded, labels, strict=True):
            row[: len(objects)] = objects
        return padded
