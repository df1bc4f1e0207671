"""WebDataset's tar shards."""

from __future__ import annotations

import re
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.shards.source import ShardSource


class TarSource(ShardSource):
    """WebDataset shards, plain or in gzip. A sample's `key` is its `__key__`.

    Neighbouring members whose names agree up to the first dot are a sample. The first field is the
    image. `cls` gives an int64, `npy` an array, `txt` and `json` a string, and any other member its
    bytes, which a loader decodes if it gives that field the role of an image or a mask.

    Args:
        path: A file, a folder, a glob, a range such as "train-{0000..1023}.tar", or a list of them.
        fields: Maps each field's name to an extension, or to several as in "jpg;png", of which each
            sample gives the first that it has. By default `data` is the image, and `label` is `cls`
            if the first samples have one.
        varying: The fields whose arrays differ in length, if the first samples don't show that.
        index: With False, sidecar indexes are ignored.
        block_memory: Bytes of memory for inflated shards, and for remote ones if all fit.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, for programs that need `len` before they have
            one, and for the indexes of local shards.
        limits: Ceilings on what the input may claim.
    """

    _format = _core.shards.TAR
    _noun, _part = "a tar archive", "member"
    _shard_name = re.compile(r"(?i)\.(tar|tar\.gz|tgz)$")
    _default_fields: ClassVar[dict[str, str]] = {
        "data": "jpg;jpeg;png;webp;avif;bmp;tif;tiff;ppm;pgm;pbm;gif;img;image",
        "label": "cls",
    }

    def _keys(self, index: NDArray[np.int64], ids: NDArray[np.int64]) -> list[str]:
        return self._native.keys(index)

    @staticmethod
    def _spelt(part: bytes) -> bytes:
        return part.strip().lstrip(b".").lower()
