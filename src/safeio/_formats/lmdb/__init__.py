"""Caffe's LMDB databases."""
