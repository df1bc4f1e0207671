"""Describes a data set: its counts, formats, sizes and labels."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from safeio._base.cpus import thread_count
from safeio._formats.contents import Contents
from safeio._formats.description import Description, Remark
from safeio._formats.entry import Target
from safeio._formats.survey import Samples
from safeio._tools import values
from safeio._tools.collecting import collected_warnings
from safeio._tools.isolation import Crash, isolated
from safeio._tools.parallel import Progress, map_slices, no_progress
from safeio._tools.summary import Summary

_MOST_SAMPLES = 5000


def info(
    target: Target,
    *,
    label: str | None = None,
    everything: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Description:
    """Reads an even spread of a large set, unless `everything` is asked for. It decodes nothing."""
    found, threads = Description(), thread_count(threads)
    patience = target.format.patience(target, threads)
    try:
        for message in isolated(_describe, target, label, everything, threads, patience=patience):
            if isinstance(message, Description):
                found = message
            else:
                progress(*message)
    except Crash as crash:
        raise crash.as_problem("reading the file", path=target.path) from None
    return found


def _describe(
    target: Target, label: str | None, everything: bool, threads: int
) -> Iterator[Description | tuple[int, int]]:
    found, warnings = Description([("format", target.format.name)]), list[str]()
    with collected_warnings(warnings):
        source = target.format.introduce(target, found)
        if source is not None:
            yield from _read(Contents(target, source), found, label, everything, threads)
    found.remarks += [(Remark.WARNING, message) for message in warnings]
    yield found


def _read(
    data: Contents, found: Description, label: str | None, everything: bool, threads: int
) -> Iterator[tuple[int, int]]:
    """Fills in `found`, and yields its progress."""
    found.facts.append(("samples", f"{len(data):,}"))
    found.facts += data.target.format.facts(data.source)
    positions = np.arange(len(data))
    if not everything and len(data) > _MOST_SAMPLES:
        positions = _spread(len(data))
        found.facts.append(("read for sizes", f"{len(positions):,} samples; --all reads all"))

    label = values.label_field(data, label)
    summary = Summary(data, label)

    def read(part: range) -> tuple[Samples, int]:
        samples = data.inspect(positions[part.start : part.stop], decode=False)
        return samples, samples.nbytes

    for samples, done, _ in map_slices(read, range(len(positions)), threads, data.is_remote):
        summary.add(samples)
        found.problems += samples.errors
        data.warn(samples.notices)
        yield done, len(positions)

    if data.has_images:
        found.facts += summary.image_facts()
    if data.lists_labels:
        summary.scan_all_labels()
    else:
        found.tables.append(summary.field_table())
    facts, table = summary.labels(data.class_names(), everything)
    found.facts += facts
    found.tables += [table] if table else []


def _spread(count: int) -> NDArray[np.int64]:
    """Short runs, since a compressed chunk costs as much for one row as for all of its rows."""
    run = 10
    starts = np.linspace(0, count - run, _MOST_SAMPLES // run).astype(np.int64)
    return np.unique(starts[:, None] + np.arange(run))
