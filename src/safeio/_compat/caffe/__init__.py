"""Caffe's HDF5Data layer and snapshots."""
