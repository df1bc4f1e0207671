"""A loader's ordering arguments, and the order that they give to each epoch."""

from __future__ import annotations

import dataclasses
import logging
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import flag, one_of, whole_number
from safeio._base.notices import warn
from safeio._formats.source import Blocks, Source
from safeio._loading.dealing import owners, places_left, samples_left
from safeio._loading.distributed import Shard, own_shard, resolve_shard, torch_seed
from safeio._loading.iterator import Place
from safeio._loading.order import (
    Deals,
    Epoch,
    LastBatch,
    batch_count,
    epoch_random,
    shard_bounds,
    share_order,
)
from safeio._loading.remote_blocks import BUDGET, remote_blocks
from safeio._loading.sampler import Sampler
from safeio._loading.shuffle import block_share, checksum_of, cut, whole_order
from safeio.errors import ConfigError

# How several ranks share data that is shuffled by blocks. With the second, a rank reads many
# blocks of the others, so it is only for the seeds and the runs that 0.1.0 gave it to.
Kind = Literal["cut, then mixed", "mixed, then cut"]
KINDS: tuple[Kind, Kind] = ("cut, then mixed", "mixed, then cut")
CUT_FIRST, MIXED_FIRST = KINDS


@dataclasses.dataclass
class Schedule:
    """Which samples each batch of each epoch holds.

    Attributes:
        shard: None if it was not given.
        unsettled: Whether the shard is "auto", and the ranks have yet to agree.
        ranks_here: How many of them they found on this machine.
        budget: If set, the data is shuffled as remote data is: by blocks, within so many bytes.
    """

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
    unsettled: bool = False
    ranks_here: int = 1
    warned_of_tasks: bool = False
    budget: int | None = None
    told_of_mixing: bool = False

    def __len__(self) -> int:
        return self.batches(self.current_shard[1])

    @property
    def samples(self) -> int:
        return len(self.source if self.sampler is None else self.sampler)

    @property
    def current_shard(self) -> Shard:
        """With that of a process group that the loader has not joined yet."""
        return own_shard() if self.unsettled else self._shard

    def batches(self, world_size: int, earlier: Deals = ()) -> int:
        left = samples_left(self.samples, self.batch_size, earlier)
        return batch_count(left, world_size, self.batch_size, self.last_batch)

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

    def epoch(self, number: int, earlier: Deals = (), *, in_worker: bool = False) -> Epoch:
        if not in_worker:
            self.warn_if_unsharded()
            self._tell_of_mixing()
        snapshot = self.sampler_snapshot()
        if self.sampler is not None:
            seed = int(epoch_random(self.seed, number).randint(2**32))
            share = self.sampler.draw(seed, reseed=in_worker)
            # Ranks are far apart in place, so that no two make the same random choices.
            checksum, first_place = checksum_of(share), self.sampler.rank() << 40
        else:
            left = samples_left(self.samples, self.batch_size, earlier)
            start, stop = shard_bounds(left, *self._shard)
            if earlier:
                places = places_left(start, stop, self.samples, self.batch_size, earlier)
                share, checksum = self._at(places, number, earlier[0][0])
            else:
                share, checksum = self._stretch(start, stop, number, self._shard[1])
            first_place = len(earlier) * self.samples + start
        batches = self.batches(self._shard[1], earlier)
        order = share_order(
            share, first_place, batches, self.batch_size, self.last_batch, self.seed, number
        )
        return Epoch(order, checksum, snapshot, earlier)

    def place(
        self, number: int, earlier: Deals, world_size: int, batch: int, *, in_worker: bool = False
    ) -> Place:
        """Where this shard goes on, once each of `world_size` ranks has had so many batches."""
        if world_size != self._shard[1] and batch == 0 and earlier:
            earlier, (world_size, batch) = earlier[:-1], earlier[-1]
        if world_size != self._shard[1] and batch > 0:
            if batch >= self.batches(world_size, earlier):
                earlier, batch = (), self.batches(self._shard[1])
            else:
                earlier, batch = (*earlier, (world_size, batch)), 0
        return Place(self.epoch(number, earlier, in_worker=in_worker), batch)

    def warn_if_unsharded(self) -> None:
        if self.may_warn and (world_size := own_shard()[1]) > 1:
            self.may_warn = False
            warn(
                f"this is one of {world_size} ranks, but its loader reads all the data: "
                'pass shard="auto" to split it, or shard=(0, 1) if that is what you want'
            )

    def _tell_of_mixing(self) -> None:
        """In the log, since a program may have made warnings errors."""
        rank, world_size = self._shard
        mixes = self.shuffle and self.kind == MIXED_FIRST and self.source._mixes_first()
        if mixes and rank == 0 and world_size > 1 and not self.told_of_mixing:
            self.told_of_mixing = True
            logging.getLogger("safeio").warning(
                "each of the %d ranks inflates chunks of the others: for a new run, "
                "HDF5Source(split_chunks=True) is faster, and shuffles in another order",
                world_size,
            )

    @property
    def _shard(self) -> Shard:
        return self.shard or (0, 1)

    def _stretch(
        self, start: int, stop: int, number: int, world_size: int
    ) -> tuple[NDArray[np.int64], int]:
        """Positions of an epoch, and a checksum that all shards agree on: 0 with no shuffling.

        If the world cuts blocks, the stretch must be one rank's share.
        """
        if not self.shuffle:
            return np.arange(start, stop), 0
        blocks, random = self._blocks(), epoch_random(self.seed, number)
        if blocks is not None and self._cuts_blocks(world_size):
            return block_share(self.samples, blocks, random, start, stop)
        return cut(whole_order(self.samples, blocks, random), start, stop)

    def _at(
        self, places: NDArray[np.int64], number: int, world_size: int
    ) -> tuple[NDArray[np.int64], int]:
        """As `_stretch`, for rising places that may lie in several shares."""
        if len(places) == 0:
            return places, self._stretch(0, 0, number, world_size)[1]
        stretches = [(int(places[0]), int(places[-1]) + 1)]
        if self._cuts_blocks(world_size):
            ranks = np.unique(owners(places, self.samples, world_size)).tolist()
            stretches = [shard_bounds(self.samples, rank, world_size) for rank in ranks]
        share = np.empty_like(places)
        for start, stop in stretches:
            positions, checksum = self._stretch(start, stop, number, world_size)
            inside = slice(*np.searchsorted(places, [start, stop]))
            share[inside] = positions[places[inside] - start]
        return share, checksum

    def _blocks(self) -> Blocks | None:
        own = self.source._blocks()
        return own if own or self.budget is None else remote_blocks(self.source, self.budget)

    def _cuts_blocks(self, world_size: int) -> bool:
        by_blocks = self.shuffle and self._blocks() is not None
        return by_blocks and world_size > 1 and self.kind == CUT_FIRST


def make_schedule(
    source: Source,
    batch_size: int,
    *,
    shuffle: bool,
    seed: int | None,
    sampler: Sampler | None,
    shard: Any,
    last_batch: LastBatch,
) -> Schedule:
    """From the arguments of `Loader`."""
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
    users_seed = seed is not None or automatic or not sharded
    schedule = Schedule(
        source,
        batch_size,
        shuffle,
        last_batch,
        sampler,
        shard=resolve_shard(shard) if sharded else None,
        seed=chosen,
        seed_is_given=seed is not None,
        may_warn=not sharded and sampler is None,
        kind=MIXED_FIRST if users_seed and source._mixes_first() else CUT_FIRST,
        unsettled=automatic,
        budget=BUDGET if source._gathers() else None,
    )
    schedule.warn_if_unsharded()
    return schedule
