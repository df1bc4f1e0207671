"""Caffe's files: the stream of its HDF5Data layer, its HDF5 snapshots, and its mean images."""

from safeio._compat.caffe.mean import read_mean
from safeio._compat.caffe.snapshot import Snapshot, load_snapshot
from safeio._compat.caffe.stream import HDF5DataIter
from safeio._compat.pickles import publish as _publish

__all__ = ["HDF5DataIter", "Snapshot", "load_snapshot", "read_mean"]

_publish(__name__)
