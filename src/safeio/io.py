"""MXNet's `mx.io.ImageRecordIter`, on safeio's engine."""

from safeio._compat.mxnet.protocol import DataBatch, DataDesc
from safeio._compat.mxnet.record_iter import (
    ImageRecordInt8Iter,
    ImageRecordIter,
    ImageRecordUInt8Iter,
)
from safeio._compat.pickles import publish as _publish
from safeio._outputs.mxnet_arrays import Array  # noqa: F401

__all__ = [
    "DataBatch",
    "DataDesc",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
]

_publish(__name__, "Array")
