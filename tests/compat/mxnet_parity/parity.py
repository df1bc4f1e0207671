"""Runs the real MXNet beside safeio. Without MXNet, importing this skips a module."""

import importlib.util

import numpy as np
import pytest

import safeio

if importlib.util.find_spec("mxnet") is None:
    pytest.skip("needs mxnet==1.9.1, which has an environment of its own", allow_module_level=True)

import mxnet as mx

__all__ = ["both", "epoch", "images", "mx"]


def both(name="ImageRecordIter", **keywords):
    """MXNet's iterator and ours, made with the same keywords."""
    # A batch that MXNet recycles keeps its old `pad`; with this many buffers, none is recycled.
    keywords = {"prefetch_buffer": 100, "preprocess_threads": 1, "verbose": False, **keywords}
    return [getattr(library.io, name)(**keywords) for library in (mx, safeio)]


def epoch(iterator):
    """Each batch of the next epoch as (data, label, pad)."""
    batches = [(b.data[0].asnumpy(), b.label[0].asnumpy(), b.pad) for b in iterator]
    iterator.reset()
    return batches


def images(iterator):
    return np.concatenate([data for data, _, _ in epoch(iterator)])
