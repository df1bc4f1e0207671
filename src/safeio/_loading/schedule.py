"""A loader's ordering arguments, and the order that they give to each epoch."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import flag, one_of, whole_number
from safeio._base.notices import warn
from safeio._formats.source import Source
from safeio._loading.distributed import Shard, agree, own_shard, resolve_shard, torch_seed
from safeio._loading.order import (
    Epoch,
    LastBatch,
    batch_count,
    epoch_random,
    shard_bounds,
    share_order,
)
from safeio._loading.sampler import Sampler, checked_sampler
from safeio._loading.shuffle import block_share, checksum_of, cut, whole_order
from safeio.errors import ConfigError

# How several ranks share data that is shuffled by blocks. With the second, a rank reads many
# blocks of the others, so it is only for runs that began in 0.1.0.
Kind = Literal["cut, then mixed", "mixed, then cut"]
KINDS: tuple[Kind, Kind] = ("cut, then mixed", "mixed, then cut")
CUT_FIRST, MIXED_FIRST = KINDS


@dataclasses.dataclass
class Schedule:
    """Which samples each batch of each epoch holds. `shard` is None if it was not given."""

    source: Source
    batch_size: int
    shuffle: bool
    last_batch: LastBatch
    sampler: Sampler | None
    shard: Shard | None
    seed: int
    seed_is_given: bool
    may_warn: bool
    kind: Kind = CUT_FIRST

    def __len__(self) -> int:
        samples = len(self.source if self.sampler is None else self.sampler)
        return batch_count(samples, self._shard[1], self.batch_size, self.last_batch)

    def settings(self) -> dict[str, Any]:
        """All that decides which samples a batch holds, but for the data, the seed and the rank."""
        return {
            "batch_size": self.batch_size,
            "last_batch": self.last_batch,
            "shuffle": self.shuffle,
            "world_size": self._shard[1],
            "len(sampler)": None if self.sampler is None else len(self.sampler),
            # Shards share one order, but each rank's sampler has an order of its own.
            "sampler's rank": None if self.sampler is None else own_shard()[0],
        }

    def sampler_snapshot(self) -> dict[str, Any]:
        return {} if self.sampler is None else self.sampler.snapshot()

    def epoch(self, number: int, *, in_worker: bool = False) -> Epoch:
        if not in_worker:
            self.warn_if_unsharded()
        snapshot, random = self.sampler_snapshot(), epoch_random(self.seed, number)
        if self.sampler is None:
            share, checksum = self._share(self._shard, random)
            first_place = shard_bounds(len(self.source), *self._shard)[0]
        else:
            share = self.sampler.draw(int(random.randint(2**32)), reseed=in_worker)
            # Ranks are far apart in place, so that no two make the same random choices.
            checksum, first_place = checksum_of(share), self.sampler.rank() << 40
        order = share_order(
            share, first_place, len(self), self.batch_size, self.last_batch, self.seed, number
        )
        return Epoch(order, checksum, snapshot)

    def warn_if_unsharded(self) -> None:
        if self.may_warn and (world_size := own_shard()[1]) > 1:
            self.may_warn = False
            warn(
                f"this is one of {world_size} ranks, but its loader reads all the data: "
                'pass shard="auto" to split it, or shard=(0, 1) if that is what you want'
            )

    @property
    def _shard(self) -> Shard:
        return self.shard or (0, 1)

    def _share(self, shard: Shard, random: np.random.RandomState) -> tuple[NDArray[np.int64], int]:
        """A shard's positions, and a checksum that all shards agree on: 0 with no shuffling."""
        samples = len(self.source)
        start, stop = shard_bounds(samples, *shard)
        if not self.shuffle:
            return np.arange(start, stop), 0
        blocks = self.source._blocks()
        if blocks is not None and shard[1] > 1 and self.kind == CUT_FIRST:
            return block_share(samples, blocks, random, start, stop)
        return cut(whole_order(samples, blocks, random), start, stop)


def make_schedule(
    source: Source,
    batch_size: int,
    *,
    shuffle: bool,
    seed: int | None,
    sampler: Any,
    shard: Any,
    last_batch: LastBatch,
) -> Schedule:
    """From the arguments of `Loader`. With shard="auto", all ranks must call it."""
    shuffle = flag("shuffle", shuffle)
    last_batch = one_of("last_batch", last_batch, ("partial", "drop", "pad"))
    sharded, automatic = shard is not None, isinstance(shard, str)
    if sampler is not None and (shuffle or sharded):
        other = "shuffle" if shuffle else "shard"
        raise ConfigError(
            f"sampler sets the whole order, so it cannot go with {other}",
            hint=f"leave {other} out; a DistributedSampler shuffles and shards by itself",
        )
    if seed is not None:
        chosen = seed = whole_number("seed", seed, 0, 2**64 - 1)
    else:  # Ranks that we cannot ask must still shuffle alike.
        chosen = torch_seed() if automatic or not sharded else 0
    schedule = Schedule(
        source,
        batch_size,
        shuffle,
        last_batch,
        sampler=None if sampler is None else checked_sampler(sampler),
        shard=resolve_shard(shard) if sharded else None,
        seed=chosen,
        seed_is_given=seed is not None,
        may_warn=not sharded and sampler is None,
    )
    if automatic:
        shared = {**schedule.settings(), "number of samples": len(source), "seed": seed}
        schedule.seed = agree(shared, chosen)
    schedule.warn_if_unsharded()
    return schedule
