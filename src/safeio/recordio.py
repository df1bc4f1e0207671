"""MXNet's `mx.recordio`: read and write .rec and .idx files, byte for byte as MXNet does."""

from safeio._compat.mxnet.recordio import (
    IRHeader,
    MXIndexedRecordIO,
    MXRecordIO,
    pack,
    pack_img,
    unpack,
    unpack_img,
)
from safeio._compat.pickles import publish as _publish

__all__ = [
    "IRHeader",
    "MXIndexedRecordIO",
    "MXRecordIO",
    "pack",
    "pack_img",
    "unpack",
    "unpack_img",
]

_publish(__name__)
