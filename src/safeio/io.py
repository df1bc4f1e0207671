"""The iterators of MXNet's `mx.io`. Those over records run on safeio's engine."""

import sys as _sys

from safeio._compat.mxnet.array_iter import NDArrayIter
from safeio._compat.mxnet.box_record_iter import ImageDetRecordIter
from safeio._compat.mxnet.data_iter import DataBatch, DataDesc, DataIter
from safeio._compat.mxnet.record_iter import (
    ImageRecordInt8Iter,
    ImageRecordIter,
    ImageRecordUInt8Iter,
)
from safeio._compat.mxnet.sparse import CSRArray  # noqa: F401
from safeio._compat.mxnet.table_iters import CSVIter, LibSVMIter, MNISTIter
from safeio._compat.mxnet.wrapping_iters import PrefetchingIter, ResizeIter
from safeio._compat.pickles import publish as _publish
from safeio._outputs.mxnet_arrays import Array  # noqa: F401

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "LibSVMIter",
    "MNISTIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]

_publish(__name__, "Array", "CSRArray")

# MXNet's older implementations, which take the same keywords, and its inner module.
ImageRecordIter_v1, ImageRecordUInt8Iter_v1 = ImageRecordIter, ImageRecordUInt8Iter
io = _sys.modules[__name__]
