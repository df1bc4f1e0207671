"""Caffe's HDF5 files: the stream of its HDF5Data layer, and its snapshots."""

from safeio._compat.caffe.snapshot import Snapshot, load_snapshot
from safeio._compat.caffe.stream import HDF5DataIter
from safeio._compat.pickles import publish as _publish

__all__ = ["HDF5DataIter", "Snapshot", "load_snapshot"]

_publish(__name__)
