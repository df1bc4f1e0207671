"""Random orders, of which a rank keeps only its share. A seed must always give the same one."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from safeio._formats.source import Blocks

Positions = NDArray[np.integer[Any]]

_AT_ONCE = 2**16  # Positions that are widened for the checksum.


def shuffled_range(start: int, stop: int, random: RandomState) -> Positions:
    """In 32 bits if they fit, which does not change the permutation."""
    positions = np.arange(start, stop, dtype=_narrow(stop))
    random.shuffle(positions)
    return positions


def whole_order(samples: int, blocks: Blocks | None, random: RandomState) -> Iterator[Positions]:
    """Every position once, in pieces. Blocks come in a random order, mixed within windows."""
    if blocks is None:
        return iter([shuffled_range(0, samples, random)])
    return _windows(*_shuffled_blocks(samples, blocks, random), blocks.window, random)


def cut(pieces: Iterable[Positions], start: int, stop: int) -> tuple[NDArray[np.int64], int]:
    """The places from `start` to `stop` of an order, and the checksum of all of it."""
    share, checksum, done = np.empty(stop - start, np.int64), 0, 0
    for piece in pieces:
        inside = piece[max(start - done, 0) : max(stop - done, 0)]
        share[max(done - start, 0) :][: len(inside)] = inside
        checksum = checksum_of(piece, checksum)
        done += len(piece)
    return share, checksum


def block_share(
    samples: int, blocks: Blocks, random: RandomState, start: int, stop: int
) -> tuple[NDArray[np.int64], int]:
    """As `cut`, but the shuffled blocks are cut before their rows are mixed, so that a share needs
    only blocks of its own. The checksum is of what all shares have in common."""
    firsts, sizes = _shuffled_blocks(samples, blocks, random)
    checksum = checksum_of(np.append(firsts, blocks.window))
    ends = np.cumsum(sizes)
    skipped = np.maximum(start - (ends - sizes), 0)
    sizes = sizes - skipped - np.maximum(ends - stop, 0)
    own = sizes > 0
    # A generator for each share, or all would take the same rows of their blocks at each step.
    mixer = RandomState([random.randint(2**32), *divmod(start, 2**32)])
    windows = _windows((firsts + skipped)[own], sizes[own], blocks.window, mixer)
    return cut(windows, 0, stop - start)[0], checksum


def checksum_of(positions: Positions, checksum: int = 0) -> int:
    for at in range(0, len(positions), _AT_ONCE):
        checksum = zlib.crc32(positions[at : at + _AT_ONCE].astype("<i8").data, checksum)
    return checksum


def _narrow(stop: int) -> type[np.integer[Any]]:
    return np.uint32 if stop <= 2**32 else np.int64


def _shuffled_blocks(
    samples: int, blocks: Blocks, random: RandomState
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each block's first position and size, in a random order."""
    order = random.permutation(len(blocks.starts))
    return blocks.starts[order], np.diff(blocks.starts, append=samples)[order]


def _windows(
    firsts: NDArray[np.int64], sizes: NDArray[np.int64], window: int, random: RandomState
) -> Iterator[Positions]:
    """The rows of as many blocks at a time as fit `window`, mixed."""
    ends = np.cumsum(sizes)
    shifts, kind = firsts - (ends - sizes), _narrow(int((firsts + sizes).max(initial=0)))
    rows, largest, done, block = int(sizes.sum()), int(sizes.max(initial=0)), 0, 0
    while done < rows:
        # Windows of equal size, since a small last one would be poorly mixed.
        count = -(-(rows - done) // window)
        room = max(largest, min(window, (rows - done) // count + largest - 1))
        after = int(np.searchsorted(ends, done + room, side="right"))
        positions = np.repeat(shifts[block:after], sizes[block:after])
        positions += np.arange(done, done + len(positions))
        random.shuffle(positions)
        yield positions.astype(kind)
        done, block = done + len(positions), after
