"""A random order that needs only a few blocks of rows in memory at a time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def block_shuffled(
    starts: NDArray[np.int64], rows: int, window_rows: int, random: np.random.RandomState
) -> NDArray[np.int64]:
    """Each of `rows` positions once. The blocks, which begin at `starts`, come in a random order,
    and the rows of as many as fit `window_rows` are mixed."""
    order = random.permutation(len(starts))
    sizes = np.diff(starts, append=rows)[order]
    ends = np.cumsum(sizes)
    positions: NDArray[np.int64] = np.repeat(starts[order] - (ends - sizes), sizes)
    positions += np.arange(rows)
    largest, done = int(sizes.max()), 0
    while done < rows:
        # Windows of equal size, since a small last one would be poorly mixed.
        windows = -(-(rows - done) // window_rows)
        room = max(largest, min(window_rows, (rows - done) // windows + largest - 1))
        end = int(ends[np.searchsorted(ends, done + room, side="right") - 1])
        random.shuffle(positions[done:end])
        done = end
    return positions
