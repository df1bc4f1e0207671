"""Small data sets, and ways to compare batches, for the tests of orders, states and outputs."""

import numpy as np

import safeio
from safeio import _core
from safeio import transforms as T
from safeio._formats.source import Blocks
from support.data import encode, picture, write_rec

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
AUGMENT = [T.RandomResizedCrop((10, 14)), T.RandomHorizontalFlip()]
NORMALIZED = [*AUGMENT, T.Normalize(MEAN, STD)]


def small_source(path, count=23, bad=(), seed=0):
    """Small JPEGs whose labels are their positions. Those at `bad` are no images."""
    files = [encode(picture(24, 20, seed + i)) for i in range(count)]
    files = [b"not an image" if i in bad else file for i, file in enumerate(files)]
    return safeio.RecordSource(write_rec(path, files))


class Counted(safeio.Source):
    """Samples that are their own positions, and cost nothing. With `starts` they lie in blocks."""

    def __init__(self, samples, starts=None, window=None, limits=None):
        arguments = {"samples": samples, "starts": starts, "window": window}
        super().__init__(_core.idle_source(samples, 0), limits, **arguments)
        self._plan = None if starts is None else Blocks(starts, window)

    def _blocks(self):
        return self._plan


def make_loader(source, batch_size=4, **options):
    defaults = {"transforms": AUGMENT, "seed": 7, "threads": 2}
    return safeio.Loader(source, batch_size, **{**defaults, **options})


def _bytes(value):
    if not isinstance(value, np.ndarray):
        import torch

        value = value.cpu().contiguous().view(torch.uint8).numpy()
    return value.tobytes()


def contents(batches):
    """Everything in the batches, in a form that compares byte for byte."""
    return [(b.index.tolist(), b.pad, *map(_bytes, b)) for b in batches]
