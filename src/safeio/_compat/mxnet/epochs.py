"""The orders of ImageRecordIter's epochs: parts, passes, and the roll-over between them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from safeio._compat.mxnet.keywords import Keywords
from safeio._loading.order import Order, epoch_random, shard_bounds
from safeio.errors import ConfigError


class Epochs:
    """One part's epochs. An epoch runs to the end of a pass, and may borrow from the next.

    Every part counts as if it were as long as the longest, so that all have the same number of
    batches in every epoch. A shorter one makes up the difference with one more row of `pad`.
    """

    def __init__(self, k: Keywords, records: int) -> None:
        if records < k.num_parts:
            raise ConfigError(f"num_parts is {k.num_parts:,}, but there are {records:,} records")
        self._k = k
        self._start, self._stop = shard_bounds(records, k.part_index, k.num_parts)
        self._longest = -(-records // k.num_parts)
        self._epoch = 0
        self._borrowed = 0  # Records of this pass that ended the epoch before.

    @property
    def batches(self) -> int:
        return int(-(-(self._longest - self._borrowed) // self._k.batch_size))

    def order(self) -> Order:
        k = self._k
        positions = own = self._pass(self._epoch)[self._borrowed :]
        missing = self.batches * k.batch_size - len(own)
        if k.round_batch and missing:
            positions = np.concatenate([own, np.resize(self._pass(self._epoch + 1), missing)])
        seed = k.seed if k.seed_aug is None else k.seed_aug
        # Parts are far apart in place, so that no two make the same random choices.
        return Order(positions, len(own), self.batches, True, seed, self._epoch, k.part_index << 32)

    def advance(self, *, finished: bool) -> None:
        """Move to the next epoch, which is a whole pass unless this one was finished."""
        reached = self._borrowed + self.batches * self._k.batch_size
        self._borrowed = reached % self._longest if finished and self._k.round_batch else 0
        self._epoch += 1

    def _pass(self, number: int) -> NDArray[np.int64]:
        positions = np.arange(self._start, self._stop)
        if self._k.shuffle:
            epoch_random(self._k.seed, number).shuffle(positions)
        return positions
