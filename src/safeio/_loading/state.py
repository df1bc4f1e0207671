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
from safeio._formats.source import Source
from safeio._loading.engine import Engine
from safeio._loading.epochs import Epochs
from safeio._loading.iterator import Place
from safeio._loading.order import shard_order
from safeio._loading.schedule import KINDS, MIXED_FIRST, Kind, Schedule
from safeio.errors import ConfigError, DataError

VERSION = 2
_PROBES = 32
_ENTRIES: dict[str, Any] = {
    "epoch": int,
    "batch": int,
    "seed": int,
    "kind": str,
    "settings": Mapping,
    "data": Mapping,
    "order": int | None,
    "sampler": Mapping,
    "skipped": list | tuple,
}

_fingerprints: weakref.WeakKeyDictionary[Source, dict[str, Any]] = weakref.WeakKeyDictionary()


def save_state(schedule: Schedule, epochs: Epochs, engine: Engine) -> dict[str, Any]:
    place = epochs.place
    skipped = engine.bad_records.skipped
    received = itertools.islice(skipped, len(skipped) - (place.early_skips if place else 0))
    return {
        "version": VERSION,
        "epoch": place.epoch.number if place else epochs.next_epoch,
        "batch": place.batch if place else 0,
        "seed": schedule.seed,
        "kind": schedule.kind,
        "settings": schedule.settings(),
        "data": dict(_fingerprint(engine.source)),
        "order": place.epoch.checksum if place else None,
        "sampler": dict(place.epoch.sampler) if place else schedule.sampler_snapshot(),
        "skipped": [record for record in received if record is not None],
    }


def load_state(state: Any, schedule: Schedule, epochs: Epochs, engine: Engine) -> None:
    """If the state is refused, nothing has changed."""
    state = _upgraded(state)
    kind = one_of("the state's kind", state["kind"], KINDS)
    epoch = whole_number("the state's epoch", state["epoch"])
    seed = whole_number("the state's seed", state["seed"], 0, 2**64 - 1)
    afresh = f"to start afresh with what you have now, call set_epoch({epoch}) instead"
    _check_data(state["data"], engine.source, afresh)
    _check_settings(state, schedule, afresh)
    batch = whole_number("the state's batch", state["batch"], 0, len(schedule))
    skipped = _still_bad(state["skipped"], engine)

    before = schedule.seed, schedule.kind, schedule.sampler_snapshot()
    may_differ = batch > 0 and (schedule.shuffle or schedule.sampler is not None)
    try:
        _rewind(schedule, seed, kind, state["sampler"])
        place = None if state["order"] is None else Place(schedule.epoch(epoch), batch)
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
    epochs.resume(epoch, place)


def _rewind(schedule: Schedule, seed: int, kind: Kind, sampler: dict[str, Any]) -> None:
    schedule.seed, schedule.kind = seed, kind
    if schedule.sampler is not None:
        schedule.sampler.restore(sampler)


def _upgraded(state: Any) -> Mapping[str, Any]:
    """A state of any version as today's, once its form is checked."""
    hint = "pass what Loader.state_dict() returned, not the whole checkpoint"
    if not isinstance(state, Mapping) or "version" not in state:
        raise ConfigError(f"this {type(state).__name__} is not the state of a loader", hint=hint)
    check_version("the state", state["version"], VERSION)
    if state["version"] == 1:
        state = {**state, "kind": MIXED_FIRST}
    for name, kind in _ENTRIES.items():
        if name not in state or not isinstance(state[name], kind):
            raise ConfigError(f"the state's entry {name!r} is missing or damaged", hint=hint)
    if state["order"] is None and state["batch"] != 0:
        raise ConfigError("the state's entry 'order' is missing or damaged", hint=hint)
    return dict(state)


def _check_data(saved: Mapping[str, Any], source: Source, afresh: str) -> None:
    for name, value in _fingerprint(source).items():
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


def _check_settings(state: Mapping[str, Any], schedule: Schedule, afresh: str) -> None:
    saved, current = {**state["settings"], "seed": state["seed"]}, schedule.settings()
    if schedule.seed_is_given:
        current["seed"] = schedule.seed
    changes = [
        f"{name} was {saved.get(name)!r} and is now {value!r}"
        for name, value in current.items()
        if saved.get(name) != value
    ]
    if changes:
        raise ConfigError(
            f"the state was saved with other settings: {'; '.join(changes)}",
            hint=f"use the same ones; or, {afresh}",
        )


def _fingerprint(source: Source) -> dict[str, Any]:
    """Tells data sets apart by the stored bytes of samples spread over them, not by their paths."""
    if source not in _fingerprints:
        checksum, last = 0, len(source) - 1
        probes = {last * i // (_PROBES - 1) for i in range(_PROBES)} if len(source) else set()
        for position in sorted(probes):
            try:
                arrays = source._native.read(position)[0]
            except DataError:
                continue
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
