"""Caffe's HDF5 files: the stream of its HDF5Data layer, and its snapshots."""

from safeio._hdf5.caffe_stream import HDF5DataIter
from safeio._hdf5.snapshot import Snapshot, load_snapshot

__all__ = ["HDF5DataIter", "Snapshot", "load_snapshot"]
