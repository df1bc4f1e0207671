"""A loader's pickled form. It holds plain values, so that it names none of our private classes."""

from __future__ import annotations

from typing import Any, NamedTuple

from safeio._base.stored import check_version
from safeio._loading.epochs import Epochs
from safeio._loading.iterator import Place
from safeio._loading.order import Epoch, Order
from safeio._loading.sampler import Sampler
from safeio._loading.schedule import MIXED_FIRST, Schedule

VERSION = 1
Form = dict[str, Any]


def pack(attributes: dict[str, Any], schedule: Schedule, epochs: Epochs) -> Form:
    """`attributes` are the loader's own: its source and keywords, and whatever a user has added."""
    sampler = schedule.sampler
    return {
        "version": VERSION,
        "attributes": attributes,
        "schedule": {
            **vars(schedule),
            "sampler": None if sampler is None else (sampler.given, sampler.rank()),
        },
        "epochs": _pack_epochs(epochs),
    }


def unpack_schedule(form: Form) -> Schedule:
    sampler = form["schedule"]["sampler"]
    return Schedule(**{**form["schedule"], "sampler": sampler and Sampler(*sampler)})


def unpack_epochs(form: Form, epochs: Epochs) -> None:
    saved = form["epochs"]
    epochs.next_epoch, epochs.times_set = saved["next_epoch"], saved["times_set"]
    epochs.resumed, epochs.running = map(_unpack_place, (saved["resumed"], saved["running"]))


def upgraded(form: Form) -> Form:
    """Any release's form as today's."""
    if "_progress" in form:
        return _from_first_release(dict(form))
    check_version("the pickled loader", form["version"], VERSION)
    return form


def _pack_epochs(epochs: Any) -> Form:
    return {
        "next_epoch": epochs.next_epoch,
        "times_set": epochs.times_set,
        "resumed": _pack_place(epochs.resumed),
        "running": _pack_place(epochs.running),
    }


def _pack_place(place: Place | None) -> Form | None:
    """With its positions, since a sampler may not draw them again."""
    if place is None:
        return None
    epoch = {**vars(place.epoch), "order": dict(vars(place.epoch.order))}
    return {"epoch": epoch, "batch": place.batch, "early_skips": place.early_skips}


def _unpack_place(saved: Form | None) -> Place | None:
    if saved is None:
        return None
    epoch = Epoch(**{**saved["epoch"], "order": Order(**saved["epoch"]["order"])})
    return Place(epoch, saved["batch"], saved["early_skips"])


class FirstPlace(NamedTuple):
    """What `Place` was in 0.1.0."""

    epoch: Epoch
    batch: int
    early_skips: int


def _from_first_release(attributes: dict[str, Any]) -> Form:
    """0.1.0 pickled its own objects. They arrive as bare instances, with the attributes of then."""
    progress = attributes.pop("_progress")
    old = progress.schedule
    schedule = {
        "source": old._source,
        "batch_size": old._batch_size,
        "shuffle": old._shuffle,
        "last_batch": old._last_batch,
        "sampler": None if old.sampler is None else (old.sampler._sampler, 0),
        "shard": vars(old)["_shard"] if old.sharded else None,
        "seed": old.seed,
        "seed_is_given": old.seed_is_given,
        "may_warn": old._may_warn,
        "kind": MIXED_FIRST,
    }
    return {"attributes": attributes, "schedule": schedule, "epochs": _pack_epochs(progress)}
