"""MXNet's `mx.io.ImageRecordIter`, on safeio's engine."""

from safeio._compat.mxnet.protocol import DataBatch, DataDesc
from safeio._compat.mxnet.record_iter import (
    ImageRecordInt8Iter,
    ImageRecordIter,
    ImageRecordUInt8Iter,
)

__all__ = [
    "DataBatch",
    "DataDesc",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
]
