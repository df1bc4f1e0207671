"""What a loader takes from torch: its shard and its default seed. It never imports torch."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

from safeio._base.arguments import whole_number
from safeio.errors import ConfigError

Shard = tuple[int, int]


def _process_group() -> Any:
    """`torch.distributed`, if the program has started it."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def own_shard() -> Shard:
    """This process's rank and the world's size; (0, 1) if it runs alone."""
    group = _process_group()
    return (group.get_rank(), group.get_world_size()) if group else (0, 1)


def resolve_shard(shard: Any) -> Shard:
    if isinstance(shard, str) and shard == "auto":
        launched = os.environ.get("WORLD_SIZE", "")
        if launched.isdecimal() and int(launched) > 1 and not _process_group():
            raise ConfigError(
                f'shard="auto" found WORLD_SIZE={launched}, but torch.distributed is not started, '
                "so every rank would read all the data",
                hint="call torch.distributed.init_process_group() before making the loader, "
                "or pass shard=(rank, world_size)",
            )
        return own_shard()
    if isinstance(shard, str | bytes) or not isinstance(shard, Sequence) or len(shard) != 2:
        raise ConfigError(f'shard must be "auto" or (rank, world_size), not {shard!r}')
    world_size = whole_number("shard's world_size", shard[1], 1)
    return whole_number("shard's rank", shard[0], 0, world_size - 1), world_size


def torch_seed() -> int:
    """torch's initial seed if the program has imported torch, else 0."""
    torch = sys.modules.get("torch")
    return int(torch.initial_seed()) if torch else 0


def agree(settings: dict[str, Any], seed: int) -> int:
    """Check that all ranks have the same `settings`, and return rank 0's seed. All must call it."""
    world_size = own_shard()[1]
    if world_size == 1:
        return seed
    everybody: list[Any] = [None] * world_size
    _process_group().all_gather_object(everybody, (settings, seed))
    first, first_seed = everybody[0]
    for rank, (theirs, _) in enumerate(everybody):
        for name in (name for name in first if theirs[name] != first[name]):
            raise ConfigError(
                f'shard="auto" needs the same {name} on every rank, but it is {first[name]!r} on '
                f"rank 0 and {theirs[name]!r} on rank {rank}",
                hint="give every rank the same data and arguments; the loader splits the data, "
                "and gives each rank random choices of its own",
            )
    return int(first_seed)
