"""The orders of ImageRecordIter's epochs: parts, passes, and the roll-over between them."""

from __future__ import annotations

import numpy as np

from safeio._compat.mxnet.keywords import Keywords
from safeio._loading.order import Epoch, Order, epoch_random, shard_bounds
from safeio._loading.shuffle import Positions, shuffled_range
from safeio.errors import ConfigError


class Passes:
    """One part's orders. An epoch runs to the end of a pass, and may borrow from the next.

    Every part counts as if it were as long as the longest, so that all have the same number of
    batches in every epoch. A shorter one makes up the difference with one more row of `pad`.

    Attributes:
        whole_from: The latest epoch that follows no finished one, and so has lent nothing.
    """

    def __init__(self, k: Keywords, records: int) -> None:
        if records < k.num_parts:
            raise ConfigError(f"num_parts is {k.num_parts:,}, but there are {records:,} records")
        self._k = k
        self._start, self._stop = shard_bounds(records, k.part_index, k.num_parts)
        self._longest: int = -(-records // k.num_parts)
        self.whole_from = 0

    def epoch(self, number: int) -> Epoch:
        k, lent = self._k, self._lent(number)
        batches = -(-(self._longest - lent) // k.batch_size)
        own_rows = self._stop - self._start - lent
        missing = batches * k.batch_size - own_rows if k.round_batch else 0
        borrowed = np.resize(self._pass(number + 1, missing), missing) if missing else None
        positions = np.empty(own_rows + missing, np.int64)
        positions[:own_rows] = self._pass(number, lent + own_rows)[lent:]
        if borrowed is not None:
            positions[own_rows:] = borrowed
        seed = k.seed if k.seed_aug is None else k.seed_aug
        # Parts are far apart in place, so that no two make the same random choices.
        return Epoch(Order(positions, own_rows, batches, True, seed, number, k.part_index << 32))

    def _lent(self, number: int) -> int:
        """Records of this epoch's pass that ended the epoch before."""
        size: int = self._k.batch_size
        finished = number - self.whole_from if self._k.round_batch else 0
        if size > self._longest:  # Each epoch is one batch.
            return finished * size % self._longest
        return -finished * self._longest % size

    def _pass(self, number: int, count: int) -> Positions:
        """Its first `count` positions, or all that it has."""
        if not self._k.shuffle:
            return np.arange(self._start, min(self._start + count, self._stop))
        return shuffled_range(self._start, self._stop, epoch_random(self._k.seed, number))[:count]
