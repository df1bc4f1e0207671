"""The blocks by which remote data is shuffled. A seed must always give the same ones."""

from __future__ import annotations

import weakref

import numpy as np

from safeio import _core
from safeio._formats.source import Blocks, Source

# The core's Lookahead has the same budget, and counts on windows no larger than these.
BUDGET = 1 << 30
_MOST_WINDOW_SAMPLES = 1 << 18

_LARGEST_BLOCK, _SMALLEST_BLOCK = 4 << 20, 32 << 10
_FEWEST_BLOCKS = 64  # Of a small set, so that each rank gets several.
_MOST_BLOCK_SAMPLES = 4096

_known: weakref.WeakKeyDictionary[Source, dict[int, Blocks | None]] = weakref.WeakKeyDictionary()


def remote_blocks(source: Source, budget: int) -> Blocks | None:
    """Runs of about 4 MiB, in windows of which `budget` holds two and a part of the third.

    None if each sample is a file of its own.
    """
    known = _known.setdefault(source, {})
    if budget not in known:
        known[budget] = _blocks(source, budget)
    return known[budget]


def _blocks(source: Source, budget: int) -> Blocks | None:
    sizes = _core.stored_bytes(source._native)
    if not (total := int(sizes.sum())):
        return None
    block = min(max(total // _FEWEST_BLOCKS, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    block = min(block, max(total * _MOST_BLOCK_SAMPLES // len(sizes), 1))
    # A sample with no bytes of its own shares a chunk with the one before it.
    own = np.flatnonzero(sizes)
    numbers = (np.cumsum(sizes)[own] - sizes[own]) // block
    starts = np.append(0, own[1:][np.diff(numbers) > 0])
    window = min(budget * 3 // 8 * len(sizes) // total, _MOST_WINDOW_SAMPLES)
    return Blocks.fitting(starts, len(sizes), window)
