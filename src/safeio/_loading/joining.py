"""How a loader with shard="auto" joins a process group, which may start after it was made."""

from __future__ import annotations

from safeio._base.notices import warn
from safeio._loading.distributed import (
    Shard,
    agree,
    has_group,
    launched_tasks,
    own_shard,
    refuse_if_launched,
)
from safeio._loading.epochs import Epochs
from safeio._loading.schedule import Schedule


def take_shard(schedule: Schedule, epochs: Epochs) -> None:
    """The part of joining that asks no other rank."""
    if schedule.unsettled and schedule.shard != own_shard():
        _change(schedule, epochs, own_shard(), schedule.seed)


def settle(schedule: Schedule, epochs: Epochs) -> None:
    """Join the group, if there is one by now. The first time, all its ranks must call this."""
    if not (schedule.unsettled and has_group()):
        return
    take_shard(schedule, epochs)
    given = schedule.seed if schedule.seed_is_given else None
    shared = {**schedule.settings(), "number of samples": schedule.samples, "seed": given}
    shared["reading from URLs"] = schedule.budget is not None
    seed, schedule.ranks_here = agree(shared, schedule.seed)
    schedule.unsettled = False
    _change(schedule, epochs, own_shard(), seed)


def check_alone(schedule: Schedule, epoch: int) -> None:
    """For an epoch that begins with no group. In the first one, that may be just a peek."""
    refuse_if_launched()
    if epoch > 0 and (tasks := launched_tasks()) > 1 and not schedule.warned_of_tasks:
        schedule.warned_of_tasks = True
        warn(
            f'this is one of {tasks} tasks, but torch.distributed is not started, so shard="auto" '
            "gives it all the data: call torch.distributed.init_process_group(), or pass "
            "shard=(rank, world_size)"
        )


def _change(schedule: Schedule, epochs: Epochs, shard: Shard, seed: int) -> None:
    """A loaded place is carried over, and a peek is forgotten."""
    before, place = (schedule.shard, schedule.seed), epochs.resumed
    world_size = schedule.settings()["world_size"]
    schedule.shard, schedule.seed = shard, seed
    try:
        if place is not None and before != (shard, seed):
            place = schedule.place(place.epoch.number, place.epoch.earlier, world_size, place.batch)
    except BaseException:
        schedule.shard, schedule.seed = before
        raise
    epochs.replace(place)
