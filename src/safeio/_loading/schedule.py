"""A loader's ordering arguments, and the order that they give to each epoch."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np

from safeio._base.arguments import flag, one_of, whole_number
from safeio._base.notices import warn
from safeio._formats.source import Source
from safeio._loading.distributed import agree, own_shard, resolve_shard, torch_seed
from safeio._loading.order import LastBatch, Order, batch_count, epoch_random, shard_order
from safeio._loading.sampler import Sampler
from safeio.errors import ConfigError


@dataclasses.dataclass(frozen=True)
class Epoch:
    """One epoch's order, with what a saved state needs to find it again.

    Attributes:
        checksum: Of the positions of all shards together.
        sampler: The sampler's snapshot from before the positions were drawn.
    """

    order: Order
    checksum: int
    sampler: dict[str, Any]

    @property
    def number(self) -> int:
        return self.order.epoch


class Schedule:
    """Which samples each batch of each epoch holds. The arguments are those of `Loader`."""

    def __init__(
        self,
        source: Source,
        batch_size: int,
        *,
        shuffle: bool,
        seed: int | None,
        sampler: Any,
        shard: Any,
        last_batch: LastBatch,
    ) -> None:
        self._source = source
        self._batch_size = batch_size
        self._shuffle = flag("shuffle", shuffle)
        self._last_batch: LastBatch = one_of("last_batch", last_batch, ("partial", "drop", "pad"))
        self.sharded = shard is not None
        if sampler is not None and (shuffle or self.sharded):
            other = "shuffle" if shuffle else "shard"
            raise ConfigError(
                f"sampler sets the whole order, so it cannot go with {other}",
                hint=f"leave {other} out; a DistributedSampler shuffles and shards by itself",
            )
        self.sampler = None if sampler is None else Sampler(sampler)
        self._shard = resolve_shard(shard) if self.sharded else (0, 1)
        self.seed_is_given = seed is not None
        automatic = isinstance(shard, str)
        if seed is not None:
            self.seed = seed = whole_number("seed", seed, 0, 2**64 - 1)
        else:  # Ranks that we cannot ask must still shuffle alike.
            self.seed = torch_seed() if automatic or not self.sharded else 0
        if automatic:
            shared = {**self.settings(), "number of samples": len(source), "seed": seed}
            self.seed = agree(shared, self.seed)
        self._may_warn = not self.sharded and sampler is None
        self._warn_if_unsharded()

    def __len__(self) -> int:
        samples = len(self._source if self.sampler is None else self.sampler)
        return batch_count(samples, self._shard[1], self._batch_size, self._last_batch)

    def settings(self) -> dict[str, Any]:
        """All that decides which samples a batch holds, but for the data, the seed and the rank."""
        return {
            "batch_size": self._batch_size,
            "last_batch": self._last_batch,
            "shuffle": self._shuffle,
            "world_size": self._shard[1],
            "len(sampler)": None if self.sampler is None else len(self.sampler),
            # Shards share one order, but each rank's sampler has an order of its own.
            "sampler's rank": None if self.sampler is None else own_shard()[0],
        }

    def sampler_snapshot(self) -> dict[str, Any]:
        return {} if self.sampler is None else self.sampler.snapshot()

    def epoch(self, number: int, *, in_worker: bool = False) -> Epoch:
        if not in_worker:
            self._warn_if_unsharded()
        snapshot, random = self.sampler_snapshot(), epoch_random(self.seed, number)
        if self.sampler is not None:
            everything = self.sampler.draw(int(random.randint(2**32)), reseed=in_worker)
        elif self._shuffle:
            everything = self._source._shuffled(random)
        else:
            everything = np.arange(len(self._source))
        order = shard_order(
            everything, self._shard, self._batch_size, self._last_batch, self.seed, number
        )
        return Epoch(order, zlib.crc32(np.ascontiguousarray(everything, "<i8").data), snapshot)

    def _warn_if_unsharded(self) -> None:
        if self._may_warn and (world_size := own_shard()[1]) > 1:
            self._may_warn = False
            warn(
                f"this is one of {world_size} ranks, but its loader reads all the data: "
                'pass shard="auto" to split it, or shard=(0, 1) if that is what you want'
            )
