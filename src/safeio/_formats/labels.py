"""What the sources of labelled images share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import dtype_name, one_of, whole_number
from safeio._formats.source import Source
from safeio.errors import DataError, SchemaError

_SCAN_STEP = 65536  # Samples between chances for Ctrl-C.

LabelScan = tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64], list[DataError]]
LabelWidth = int | Literal["varying"] | None


class LabelledSource(Source):
    """A source whose fields are `data`, usually an encoded image, and `label` if it has labels."""

    _native: _core.recordio.RecordSource | _core.folder.FolderSource | _core.lmdb.DatumSource

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label, without reading the images: of shape (N,), or (N, width).

        Labels of varying length are padded with zeros. With `on_error="skip"`, a sample whose
        label cannot be read gets -1, so that positions still match.
        """
        one_of("on_error", on_error, ("raise", "skip"))
        if len(self._stored) == 1:
            raise SchemaError(
                "the images have no labels, since they are in no class folders",
                path=self._arguments["path"],
                hint="pass the folder above it, or move the images into one folder a class",
            )
        all_values, all_counts = [np.empty(0, self._stored[1].dtype)], [np.empty(0, np.int64)]
        for values, counts, _, errors in self._scan_labels():
            if errors and on_error == "raise":
                raise errors[0]
            all_values.append(values)
            all_counts.append(counts)
        values, counts = np.concatenate(all_values), np.concatenate(all_counts)
        shape = self._stored[1].shape
        table = np.zeros((len(self), max(counts.max(initial=1), *shape, 1)), values.dtype)
        table[np.arange(table.shape[1]) < counts[:, None]] = values
        table[counts == 0] = -1
        return table if shape else table[:, 0]

    def _scan_labels(self) -> Iterator[LabelScan]:
        """For runs of samples: their labels back to back, their counts, their ids, and errors."""
        for start in range(0, len(self) if len(self._stored) > 1 else 0, _SCAN_STEP):
            with self._terms.applied():
                scan = self._native.scan_labels(start, min(start + _SCAN_STEP, len(self)))
            yield scan


def label_options(dtype: Any, width: LabelWidth) -> _core.LabelOptions:
    if dtype is not None:
        dtype = dtype_name("label_dtype", dtype, ("int32", "int64", "float32", "float64"))
    if isinstance(width, str):
        one_of("label_width", width, ("varying",))
        return _core.LabelOptions(dtype, -1)
    if width is not None:
        width = whole_number("label_width", width, least=1, most=2**27)
    return _core.LabelOptions(dtype, width)
