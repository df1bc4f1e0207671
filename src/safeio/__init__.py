"""A fast CPU training-data loader that never dies without saying why."""

import sys as _sys

from safeio import base, caffe, errors, image, io, ndarray, recordio, transforms
from safeio import image as img
from safeio import ndarray as nd
from safeio._base.limits import Limits
from safeio._base.version import __version__
from safeio._compat import pickles as _pickles
from safeio._formats.annotated.coco import CocoSource
from safeio._formats.annotated.voc import VocSource
from safeio._formats.annotated.yolo import YoloSource
from safeio._formats.ctf.source import CTFSource, Stream
from safeio._formats.dataset.source import DatasetSource
from safeio._formats.folder.source import FolderSource
from safeio._formats.hdf5.source import HDF5Source
from safeio._formats.kaldi.source import KaldiSource
from safeio._formats.lmdb.source import LMDBSource
from safeio._formats.recordio.source import RecordSource
from safeio._formats.shards.tar import TarSource
from safeio._formats.shards.tfrecord import TFRecordSource
from safeio._formats.source import Source, SubsetSource  # noqa: F401
from safeio._formats.table.source import TableSource
from safeio._formats.views.concat import ConcatSource
from safeio._loading.engine import Stats  # noqa: F401
from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch, Sample
from safeio._outputs.csr import CSR
from safeio._tools.check import check
from safeio._tools.report import CheckReport
from safeio.errors import (
    ConfigError,
    DataError,
    DataWarning,
    DecodeError,
    FormatError,
    HDF5Error,
    LimitError,
    MissingFileError,
    OpenCVError,
    SafeIOError,
    SchemaError,
    StorageError,
)
from safeio.io import ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter

__all__ = [
    "CSR",
    "Batch",
    "CTFSource",
    "CheckReport",
    "CocoSource",
    "ConcatSource",
    "ConfigError",
    "DataError",
    "DataWarning",
    "DatasetSource",
    "DecodeError",
    "FolderSource",
    "FormatError",
    "HDF5Error",
    "HDF5Source",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "KaldiSource",
    "LMDBSource",
    "LimitError",
    "Limits",
    "Loader",
    "MissingFileError",
    "OpenCVError",
    "RecordSource",
    "SafeIOError",
    "Sample",
    "SchemaError",
    "Source",
    "StorageError",
    "Stream",
    "TFRecordSource",
    "TableSource",
    "TarSource",
    "VocSource",
    "YoloSource",
    "__version__",
    "base",
    "caffe",
    "check",
    "errors",
    "image",
    "img",
    "io",
    "nd",
    "ndarray",
    "recordio",
    "transforms",
]

_pickles.publish(transforms.__name__)
_pickles.publish(__name__, "Stats", "SubsetSource")
_sys.meta_path.append(_pickles.MovedModules())
