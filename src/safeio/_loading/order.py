"""Order is data: shuffling, sharding and samplers only produce an array of positions."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

LastBatch = Literal["partial", "drop", "pad"]
# For each world that has run a part of an epoch: its size, and how many batches each rank took.
Deals = tuple[tuple[int, int], ...]


@dataclasses.dataclass(frozen=True)
class Order:
    """One epoch, as the engine runs it. Batch b takes `positions` from b times the batch size on.

    Attributes:
        own_rows: Positions from here on count as `pad`.
        batches: A batch that the positions don't reach holds filler.
        full: Whether a short batch is filled up with repeats of its own rows.
        seed, epoch, first_place: A row's random choices are a function of the seed, the epoch, and
            `first_place` plus its place in `positions`.
    """

    positions: NDArray[np.int64]
    own_rows: int
    batches: int
    full: bool
    seed: int
    epoch: int
    first_place: int = 0


@dataclasses.dataclass(frozen=True)
class Epoch:
    """One epoch's order, with what a saved state needs to find it again.

    Attributes:
        checksum: Tells this order from another, and is the same for all shards.
        sampler: The sampler's snapshot from before the positions were drawn.
        earlier: If there are any, the order is a share of only what they have left.
    """

    order: Order
    checksum: int = 0
    sampler: dict[str, Any] = dataclasses.field(default_factory=dict)
    earlier: Deals = ()

    @property
    def number(self) -> int:
        return self.order.epoch


def epoch_random(seed: int, epoch: int) -> np.random.RandomState:
    """NumPy's legacy generator, whose stream is frozen, so that saved states keep their order."""
    return np.random.RandomState([*divmod(seed, 2**32), *divmod(epoch, 2**32)])


def shard_bounds(samples: int, rank: int, world_size: int) -> tuple[int, int]:
    """The start and stop of a contiguous part. Parts differ by one sample at most."""
    base, extra = divmod(samples, world_size)
    start = rank * base + min(rank, extra)
    return start, start + base + (rank < extra)


def batch_count(samples: int, world_size: int, batch_size: int, last_batch: LastBatch) -> int:
    """The same for every shard, so that ranks stay in step."""
    if last_batch == "drop":
        return samples // world_size // batch_size
    return -(-samples // (world_size * batch_size))


def share_order(
    share: NDArray[np.int64],
    first_place: int,
    batches: int,
    batch_size: int,
    last_batch: LastBatch,
    seed: int,
    epoch: int,
) -> Order:
    """The order that visits as much of one shard's positions as fits `batches`."""
    share = share[: batches * batch_size]
    return Order(share, len(share), batches, last_batch != "partial", seed, epoch, first_place)


def shard_order(
    everything: NDArray[np.int64],
    shard: tuple[int, int],
    batch_size: int,
    last_batch: LastBatch,
    seed: int,
    epoch: int,
) -> Order:
    """One shard's part of an epoch that visits `everything`."""
    batches = batch_count(len(everything), shard[1], batch_size, last_batch)
    start, stop = shard_bounds(len(everything), *shard)
    return share_order(everything[start:stop], start, batches, batch_size, last_batch, seed, epoch)
