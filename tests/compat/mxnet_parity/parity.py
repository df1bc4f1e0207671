"""Runs the real MXNet beside safeio. Without MXNet, importing this skips a module."""

import importlib.util
import random

import numpy as np
import pytest

import safeio
from support.mxnet_inputs import epochs

if importlib.util.find_spec("mxnet") is None:
    pytest.skip("needs mxnet==1.9.1, which has an environment of its own", allow_module_level=True)

import mxnet as mx

__all__ = ["assert_same_epochs", "both", "epoch", "images", "mx", "seeded"]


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


def seeded(work, seed=0):
    """What `work(library)` gives with MXNet and with safeio, from the same random state."""
    results = []
    for library in (mx, safeio):
        random.seed(seed)
        np.random.seed(seed)
        results.append(work(library))
    return results


def assert_same_epochs(make, count=3, atol=0):
    """`make(library)` gives an iterator."""

    def run(library):
        iterator = make(library)
        assert isinstance(iterator, mx.io.DataIter)
        provided = [tuple(entry) for entry in iterator.provide_data + iterator.provide_label]
        return provided, epochs(iterator, count)

    (their_names, theirs), (our_names, ours) = seeded(run)
    assert our_names == their_names
    assert [[b[2] for b in run] for run in ours] == [[b[2] for b in run] for run in theirs]
    assert any(theirs)
    for their_run, our_run in zip(theirs, ours, strict=True):
        for their, our in zip(their_run, our_run, strict=True):
            for part, tolerance in enumerate([atol, min(atol, 1e-5)]):
                for expected, found in zip(their[part], our[part], strict=True):
                    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
                    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
