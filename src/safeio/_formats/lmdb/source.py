"""Caffe's Datums in an LMDB database."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, flag, path_text
from safeio._base.limits import Limits, native_limits
from safeio._formats.labels import LabelledSource
from safeio._storage.paths import existing_path
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, FormatError

DATA_FILE = "data.mdb"


class LMDBSource(LabelledSource):
    """An LMDB database of Caffe's Datums, in the order of its keys. It is never locked or written.

    The fields are `data` and `label`, and a sample's `key` is its key in the database. Images,
    encoded or raw, come as those of every source do, in RGB. `float_data`, and raw data of other
    than 1 or 3 channels, are arrays of (C, H, W), as they are stored.

    Args:
        path: The folder that holds data.mdb, or that file under any name.
        bgr: Whether raw images are stored with blue first, as `convert_imageset` stores them. Pass
            False for those of Caffe's CIFAR-10 converter, which has red first.
        limits: Ceilings on what the input may claim.
    """

    _native: _core.lmdb.DatumSource

    def __init__(self, path: Path, *, bgr: bool = True, limits: Limits | None = None) -> None:
        if is_url(text := path_text("path", path)) and not text.startswith("file://"):
            raise ConfigError(
                "an LMDB database cannot be read from a URL",
                hint="copy it to a disk, or mount the store",
            )
        path = existing_path("path", path)
        file = os.fsencode(data_file(path))
        native = _core.lmdb.DatumSource(file, flag("bgr", bgr), native_limits(limits))
        super().__init__(native, limits, path=path, bgr=bgr)

    def _keys(self, index: NDArray[np.int64], ids: NDArray[np.int64]) -> list[str]:
        return self._native.keys(index.tolist())


def data_file(path: str) -> str:
    """The file that holds the records of the database at `path`."""
    if not os.path.isdir(path):
        return path
    if os.path.exists(os.path.join(path, "CURRENT")):
        raise FormatError(
            "this is a LevelDB database, and safeio reads only Caffe's other kind, LMDB",
            path=path,
            hint="write it again with --backend=lmdb",
        )
    return existing_path("path", os.path.join(path, DATA_FILE))
