"""Data for the tests of URLs."""

import numpy as np

from support.data import write_rec
from support.engine import flat_images


def heavy_rec(path, count, size=8000, **options):
    """Tiny images that tell their positions, padded to about `size` bytes each."""
    random = np.random.default_rng(count)
    files = [
        f + random.bytes(random.integers(size // 2, size * 3 // 2)) for f in flat_images(count)
    ]
    return write_rec(path, files, **options)
