"""Caffe's mean.binaryproto."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, flag
from safeio._base.limits import Limits, native_limits
from safeio._storage.paths import existing_path, read_file
from safeio._storage.urls import StorageOptions
from safeio.errors import FormatError, SchemaError


def read_mean(
    path: Path,
    *,
    bgr: bool = True,
    storage_options: StorageOptions = None,
    limits: Limits | None = None,
) -> NDArray[np.float32]:
    """The mean image in a BlobProto file, as float32 of (C, H, W), in RGB, on its own scale.

    Args:
        bgr: Whether three channels are stored with blue first. Pass what `LMDBSource` is given,
            or False for the mean of `float_data`.
        storage_options: fsspec's, if `path` is a URL.
        limits: Ceilings on what the input may claim.
    """
    bgr, path = flag("bgr", bgr), existing_path("path", path, storage_options)
    try:
        shape, values = _core.lmdb.parse_blob(read_file(path, native_limits(limits).record_bytes))
    except FormatError as error:
        error.path, error.hint = path, "give the file that compute_image_mean wrote"
        raise
    if len(shape) < 2 or any(side != 1 for side in shape[:-3]):
        raise SchemaError(f"the blob has the shape {tuple(shape)}, and is no one image", path=path)
    if not np.isfinite(values).all():
        raise FormatError("the mean has values that are not finite", path=path)
    mean = values.reshape(-1, *shape[-2:])
    return mean[::-1].copy() if bgr and len(mean) == 3 else mean
