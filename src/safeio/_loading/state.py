"""The saved state of a loader: a small dictionary of JSON's types."""

from __future__ import annotations

import dataclasses
import itertools
import weakref
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from safeio._base.arguments import one_of, whole_number
from safeio._base.stored import check_version
from safeio._base.wording import quoted
from safeio._formats.source import Source
from safeio._loading.dealing import MOST_DEALS
from safeio._loading.engine import Engine
from safeio._loading.iterator import Place
from safeio._loading.order import Deals, shard_order
from safeio._loading.schedule import KINDS, MIXED_FIRST, Kind, Schedule
from safeio._storage.files import at_once
from safeio.errors import ConfigError, DataError

VERSION = 2
_PROBES = 32
_ENTRIES: dict[str, Any] = {
    "epoch": int,
    "batch": int,
    "seed": int,
    "kind": str,
    "earlier": list | tuple,
    "settings": Mapping,
    "data": Mapping,
    "order": int | None,
    "sampler": Mapping,
    "skipped": list | tuple,
}

_fingerprints: weakref.WeakKeyDictionary[Source, dict[str, Any]] = weakref.WeakKeyDictionary()


def save_state(
    schedule: Schedule, place: Place | None, next_epoch: int, engine: Engine
) -> dict[str, Any]:
    """With no place, it is the beginning of `next_epoch`."""
    skipped = engine.bad_records.skipped
    received = itertools.islice(skipped, len(skipped) - (place.early_skips if place else 0))
    return {
        "version": VERSION,
        "epoch": place.epoch.number if place else next_epoch,
        "batch": place.batch if place else 0,
        "seed": schedule.seed,
        "kind": schedule.kind,
        "earlier": [list(deal) for deal in place.epoch.earlier] if place else [],
        "settings": schedule.settings(),
        "data": dict(_fingerprint(engine)),
        "order": place.epoch.checksum if place else None,
        "sampler": dict(place.epoch.sampler) if place else schedule.sampler_snapshot(),
        "skipped": [record for record in received if record is not None],
        **({} if schedule.budget is None else {"budget": schedule.budget}),
    }


def load_state(
    state: Any, schedule: Schedule, engine: Engine, *, in_worker: bool = False
) -> tuple[int, Place | None]:
    """Returns the epoch, and the place in it. If the state is refused, nothing has changed."""
    state = _upgraded(state)
    kind = one_of("the state's kind", state["kind"], KINDS)
    epoch = whole_number("the state's epoch", state["epoch"])
    seed = whole_number("the state's seed", state["seed"], 0, 2**64 - 1)
    if (budget := state.get("budget")) is not None:
        budget = whole_number("the state's budget", budget, 1)
    afresh = f"to start afresh with what you have now, call set_epoch({epoch}) instead"
    _check_data(state["data"], engine, afresh)
    # What several workers have had of a share is not its front, so the rest cannot be dealt anew.
    any_world = schedule.sampler is None and not in_worker
    _check_settings(state, schedule, any_world, afresh)
    world_size = whole_number("the state's world_size", state["settings"].get("world_size"), 1)
    earlier = _checked_deals(state["earlier"], schedule)
    batches = schedule.batches(world_size, earlier)
    batch = whole_number("the state's batch", state["batch"], 0, batches)
    skipped = _still_bad(state["skipped"], engine)

    before = schedule.seed, schedule.kind, schedule.budget, schedule.sampler_snapshot()
    over = batch == batches and world_size != schedule.settings()["world_size"]
    begun = (batch > 0 or earlier) and not over
    may_differ = begun and (schedule.shuffle or schedule.sampler is not None)
    try:
        _rewind(schedule, seed, kind, budget, state["sampler"])
        place = None
        if state["order"] is not None:
            place = schedule.place(epoch, earlier, world_size, batch, in_worker=in_worker)
        if place and len(place.epoch.earlier) > MOST_DEALS:
            raise ConfigError(
                f"the world size has changed over {MOST_DEALS:,} times in one epoch", hint=afresh
            )
        if place and may_differ and place.epoch.checksum != state["order"]:
            why = (
                "the sampler has randomness or contents of its own, which must be restored first"
                if schedule.sampler is not None
                else "the data is stored in other chunks or files, or chunk_memory differs"
            )
            raise ConfigError(
                f"epoch {epoch} has another order now than when the state was saved: {why}",
                hint=afresh,
            )
    except BaseException:
        _rewind(schedule, *before)
        raise
    engine.bad_records.skipped = skipped
    return epoch, place


def _checked_deals(saved: Any, schedule: Schedule) -> Deals:
    deals: Deals = ()
    for deal in saved:
        pair = isinstance(deal, list | tuple) and len(deal) == 2
        if not pair or schedule.sampler is not None or len(deals) == MOST_DEALS:
            raise ConfigError("the state's entry 'earlier' is damaged")
        world_size = whole_number("an earlier world size of the state", deal[0], 1)
        most = schedule.batches(world_size, deals) - 1
        deals += ((world_size, whole_number("an earlier batch of the state", deal[1], 1, most)),)
    return deals


def _rewind(
    schedule: Schedule, seed: int, kind: Kind, budget: int | None, sampler: dict[str, Any]
) -> None:
    schedule.seed, schedule.kind, schedule.budget = seed, kind, budget
    if schedule.sampler is not None:
        schedule.sampler.restore(sampler)


def _upgraded(state: Any) -> Mapping[str, Any]:
    """A state of any version as today's, once its form is checked."""
    hint = "pass what Loader.state_dict() returned, not the whole checkpoint"
    if not isinstance(state, Mapping) or "version" not in state:
        raise ConfigError(f"this {type(state).__name__} is not the state of a loader", hint=hint)
    check_version("the state", state["version"], VERSION)
    if state["version"] == 1:
        state = {**state, "kind": MIXED_FIRST, "earlier": []}
    for name, kind in _ENTRIES.items():
        if name not in state or not isinstance(state[name], kind):
            raise ConfigError(f"the state's entry {name!r} is missing or damaged", hint=hint)
    if state["order"] is None and (state["batch"] != 0 or state["earlier"]):
        raise ConfigError("the state's entry 'order' is missing or damaged", hint=hint)
    return dict(state)


def _check_data(saved: Mapping[str, Any], engine: Engine, afresh: str) -> None:
    for name, value in _fingerprint(engine).items():
        if saved.get(name) == value:
            continue
        detail = f"its {name} were {saved.get(name)}, but this source's are {value}"
        if name == "samples":
            detail = f"it had {saved.get(name)} samples, but this source has {value}"
        elif name == "checksum":
            detail = "it had as many samples as this source, but other ones or in another order"
        raise ConfigError(
            f"the state was saved with a different data set: {detail}",
            hint=f"open the same data, which may have moved; or, {afresh}",
        )


def _check_settings(
    state: Mapping[str, Any], schedule: Schedule, any_world: bool, afresh: str
) -> None:
    saved, current = {**state["settings"], "seed": state["seed"]}, schedule.settings()
    if schedule.seed_is_given:
        current["seed"] = schedule.seed
    if any_world:
        del current["world_size"]
    changes = [
        f"{name} was {quoted(saved.get(name))} and is now {value!r}"
        for name, value in current.items()
        if saved.get(name) != value
    ]
    if changes:
        raise ConfigError(
            f"the state was saved with other settings: {'; '.join(changes)}",
            hint=f"use the same ones; or, {afresh}",
        )


def _fingerprint(engine: Engine) -> dict[str, Any]:
    """Tells data sets apart by the stored bytes of samples spread over them, not by their paths."""
    source = engine.source

    def read(position: int) -> list[Any]:
        try:
            with engine.terms.applied():
                return source._marks(position)
        except DataError:
            return []

    if source not in _fingerprints:
        checksum, last = 0, len(source) - 1
        probes = {last * i // (_PROBES - 1) for i in range(_PROBES)} if len(source) else set()
        each = at_once if source._is_remote() else map
        # A dataset may augment at random, and so never give the same bytes twice.
        for arrays in each(read, () if source._runs_python else sorted(probes)):
            for array in arrays:
                checksum = zlib.crc32(array.tobytes(), checksum)
        fields = ", ".join(source.fields)
        _fingerprints[source] = {"samples": len(source), "fields": fields, "checksum": checksum}
    return _fingerprints[source]


def _still_bad(records: Any, engine: Engine) -> dict[int | None, DataError]:
    """Read skipped records again, to get their errors back and to forget those now repaired."""
    last = len(engine.source) - 1
    positions = [whole_number("a skipped record of the state", r, 0, last) for r in records]
    if not positions:
        return {}
    probe = Engine(
        engine.source,
        engine.recipe and dataclasses.replace(engine.recipe, cache=0, seek_memory=0),
        batch_size=engine.batch_size,
        threads=engine.threads,
        prefetch=1,
        on_error="skip",
        max_errors=len(positions),
        read_timeout=engine.read_timeout,
    )
    for _ in probe.run(shard_order(np.array(positions), (0, 1), probe.batch_size, "partial", 0, 0)):
        pass
    return probe.bad_records.skipped
