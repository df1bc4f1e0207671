"""What a loader takes from torch: its shard and its default seed. It never imports torch."""

from __future__ import annotations

import collections
import json
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from safeio._base.arguments import whole_number
from safeio._base.cpus import count_in
from safeio._base.wording import quoted
from safeio.errors import ConfigError

Shard = tuple[int, int]


class Agreement(NamedTuple):
    """Rank 0's seed, and how many ranks run on this machine."""

    seed: int
    ranks_here: int


def _process_group() -> Any:
    """`torch.distributed`, if the program has started it."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def has_group() -> bool:
    return _process_group() is not None


def own_shard() -> Shard:
    """This process's rank and the world's size; (0, 1) if it runs alone."""
    group = _process_group()
    return (group.get_rank(), group.get_world_size()) if group else (0, 1)


def resolve_shard(shard: Any) -> Shard:
    if isinstance(shard, str) and shard == "auto":
        return own_shard()
    if isinstance(shard, str | bytes) or not isinstance(shard, Sequence) or len(shard) != 2:
        raise ConfigError(f'shard must be "auto" or (rank, world_size), not {quoted(shard)}')
    world_size = whole_number("shard's world_size", shard[1], 1)
    return whole_number("shard's rank", shard[0], 0, world_size - 1), world_size


def refuse_if_launched() -> None:
    """For a process that has no group."""
    if (launched := count_in("WORLD_SIZE")) > 1:
        raise ConfigError(
            f'shard="auto" found WORLD_SIZE={launched}, but torch.distributed is not started, '
            "so every rank would read all the data",
            hint="call torch.distributed.init_process_group() before iterating, "
            "or pass shard=(rank, world_size)",
        )


def launched_tasks() -> int:
    """How many processes srun or mpirun has started, or 0. They need not be ranks of one job."""
    return count_in("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def torch_seed() -> int:
    """torch's initial seed if the program has imported torch, else 0."""
    torch = sys.modules.get("torch")
    return int(torch.initial_seed()) if torch else 0


def agree(settings: dict[str, Any], seed: int) -> Agreement:
    """Check that all ranks have the same `settings`. All must call it."""
    if own_shard()[1] == 1:
        return Agreement(seed, 1)
    host = socket.gethostname()
    verdict = _ask_rank_zero({"settings": settings, "seed": seed, "host": host}, _verdict)
    if verdict["difference"]:
        raise ConfigError(
            verdict["difference"],
            hint="give every rank the same data and arguments; the loader splits the data, "
            "and gives each rank random choices of its own",
        )
    return Agreement(verdict["seed"], verdict["hosts"][host])


def _verdict(everybody: list[Any]) -> dict[str, Any]:
    first = everybody[0]["settings"]
    differences = (
        f'shard="auto" needs the same {name} on every rank, but it is {value!r} on rank 0 and '
        f"{other['settings'][name]!r} on rank {rank}"
        for rank, other in enumerate(everybody)
        for name, value in first.items()
        if other["settings"][name] != value
    )
    return {
        "difference": next(differences, None),
        "seed": everybody[0]["seed"],
        "hosts": collections.Counter(other["host"] for other in everybody),
    }


def _ask_rank_zero(own: Any, decide: Callable[[list[Any]], Any]) -> Any:
    """What `decide` makes of every rank's value, in JSON's types.

    It goes through the group's store. Under NCCL a collective call would use the current GPU, which
    is the same one for all ranks until they have set theirs.
    """
    rank, world_size = own_shard()
    store = _process_group().distributed_c10d._get_default_store()
    # No rank comes a second time before all have come once.
    meeting = f"safeio/{(store.add('safeio/arrivals', 1) - 1) // world_size}"
    if rank > 0:
        store.set(f"{meeting}/{rank}", json.dumps(own))
        answer = json.loads(store.get(f"{meeting}/answer"))
        store.set(f"{meeting}/{rank}/served", "yes")
        return answer
    others = [f"{meeting}/{other}" for other in range(1, world_size)]
    answer = decide([own, *(json.loads(store.get(key)) for key in others)])
    store.set(f"{meeting}/answer", json.dumps(answer))
    store.wait([f"{key}/served" for key in others])  # The store may end with this process.
    return answer
