"""Images that show their own number, for the tests of tables, datasets and views."""

import functools

import numpy as np

from support.data import encode


@functools.cache
def shade(number):
    return encode(np.full((2, 2, 3), number, np.uint8), ".png")


def shades(batches):
    """The one value of each sample's first field."""
    return [np.unique(row).item() for b in batches for row in b[0][: len(b.index) - b.pad]]


def column(batches, name):
    return [value for batch in batches for value in np.asarray(batch[name]).tolist()]
