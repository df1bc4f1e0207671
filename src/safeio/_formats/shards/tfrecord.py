"""TensorFlow's TFRecord files."""

from __future__ import annotations

import re
from typing import ClassVar

from safeio import _core
from safeio._formats.shards.source import ShardSource


class TFRecordSource(ShardSource):
    """Records of `tf.train.Example`, plain or in gzip or zlib. Both checksums are always verified.

    The first field is the image. Numbers come as int64 or float32, text as a string, and other
    bytes as they are, which a loader decodes if it gives that field the role of an image or a mask.
    Labels are as stored: the usual ImageNet files count them from 1.

    Args:
        path: A file, a folder, a glob, a range such as "train-{00000..01023}-of-01024", or a list
            of them.
        fields: Maps each field's name to a feature, or to several as in "image;image/encoded", of
            which each record gives the first that it has. By default `data` is "image/encoded", and
            `label` is "image/class/label" if the first records have it.
        varying: The fields whose lists differ in length, if the first records don't show that.
        index: With False, sidecar indexes are ignored.
        block_memory: Bytes of memory for inflated shards, and for remote ones if all fit.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, for programs that need `len` before they have
            one, and for the indexes of local shards.
        limits: Ceilings on what the input may claim.
    """

    _format = _core.shards.TFRECORD
    _noun, _part = "a TFRecord file", "feature"
    _shard_name = re.compile(r"(?i)(\.(tfrec|tfrecords?|records?)|-\d+-of-\d+)(\.gz|\.zz|\.zlib)?$")
    _default_fields: ClassVar[dict[str, str]] = {
        "data": "image/encoded",
        "label": "image/class/label",
    }

    @staticmethod
    def _always_varies(part: str) -> bool:
        """These have a value for each object in the image."""
        return part.startswith(("image/object/", "objects/"))
