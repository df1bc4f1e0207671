"""A fast CPU training-data loader that never dies without saying why."""

from safeio import caffe, errors, image, io, recordio, transforms
from safeio._batch import Batch, Sample
from safeio._hdf5.source import HDF5Source
from safeio._limits import Limits
from safeio._loading.loader import Loader
from safeio._sources.base import Source
from safeio._sources.csr import CSR
from safeio._sources.ctf import CTFSource, Stream
from safeio._sources.folders import FolderSource
from safeio._sources.kaldi import KaldiSource
from safeio._sources.records import RecordSource
from safeio._tools.check import check
from safeio._tools.report import CheckReport
from safeio._version import __version__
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
    "ConfigError",
    "DataError",
    "DataWarning",
    "DecodeError",
    "FolderSource",
    "FormatError",
    "HDF5Error",
    "HDF5Source",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "KaldiSource",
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
    "__version__",
    "caffe",
    "check",
    "errors",
    "image",
    "io",
    "recordio",
    "transforms",
]
