"""Describes a data set: its counts, formats, sizes and labels."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from safeio._formats.ctf.source import CTFSource
from safeio._formats.hdf5.files import hdf5_files
from safeio._formats.hdf5.headers import describe_file
from safeio._formats.hdf5.reading import Reading
from safeio._formats.hdf5.source import HDF5Source
from safeio._formats.kaldi.source import KaldiSource
from safeio._formats.labels import LabelledSource
from safeio._formats.recordio.source import RecordSource
from safeio._formats.source import Source
from safeio._tools import values
from safeio._tools.chunking import chunking_advice, dataset_table
from safeio._tools.isolation import Crash, isolated
from safeio._tools.parallel import Progress, map_slices, no_progress, thread_count
from safeio._tools.report import counted, size_text
from safeio._tools.summary import Fact, Summary, Table
from safeio._tools.survey import Samples, Surveyor, collected_warnings
from safeio._tools.targets import Target
from safeio.errors import DataError, SchemaError

_MOST_SAMPLES = 5000


@dataclasses.dataclass
class Info:
    """A description for people. `problems` are only those that were met on the way."""

    facts: list[Sequence[str]] = dataclasses.field(default_factory=list)
    tables: list[Table] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    problems: list[DataError] = dataclasses.field(default_factory=list)


def info(
    target: Target,
    *,
    label: str | None = None,
    everything: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Info:
    """Reads an even spread of a large set, unless `everything` is asked for. It decodes nothing."""
    found, threads = Info(), thread_count(threads)
    patience = target.patience(threads)
    try:
        for message in isolated(_describe, target, label, everything, threads, patience=patience):
            if isinstance(message, Info):
                found = message
            else:
                progress(*message)
    except Crash as crash:
        raise crash.as_problem("reading the file", path=target.path) from None
    return found


def _describe(
    target: Target, label: str | None, everything: bool, threads: int
) -> Iterator[Info | tuple[int, int]]:
    found, warnings = Info([("format", target.format)]), list[str]()
    with collected_warnings(warnings):
        source = _open_hdf5(target, found) if target.format == "HDF5" else target.open()
        if source is not None:
            yield from _read(target, source, found, label, everything, threads)
    found.notes += [f"warning: {message}" for message in warnings]
    yield found


def _open_hdf5(target: Target, found: Info) -> Source | None:
    """Lists the datasets even if they make up no source as they stand, which is no fault."""
    files = hdf5_files("path", target.path, None)
    found.facts.append(_size_fact(files))
    datasets = describe_file(files[0])
    if len(files) > 1:
        found.facts.append(("datasets", f"as in the first file, {os.path.basename(files[0])}"))
    found.tables.append(dataset_table(datasets))
    source, axes = None, {}
    try:
        source = target.open()
    except SchemaError as error:
        if len(files) > 1 or "fields" in target.arguments:
            found.problems.append(error)
        else:
            found.notes += [f"note: {error.cause}", f"hint: {error.hint}"][: 1 + bool(error.hint)]
    if isinstance(source, HDF5Source):
        given = source._arguments
        chosen = Reading(source._datasets, given["order"], given["sample_axis"])
        axes = {infos[0].name: chosen.axes(name)[0] for name, infos in source._datasets.items()}
    advice = (chunking_advice(dataset, axes.get(dataset.name, 0)) for dataset in datasets)
    found.notes += [f"advice: {text}" for text in advice if text]
    return source


def _size_fact(files: Sequence[str]) -> Fact:
    size = size_text(sum(map(os.path.getsize, files)))
    return (
        ("file size", size) if len(files) == 1 else ("files", f"{len(files):,}, of {size} in all")
    )


def _read(
    target: Target, source: Source, found: Info, label: str | None, everything: bool, threads: int
) -> Iterator[tuple[int, int]]:
    """Fills in `found`, and yields its progress."""
    if target.format in ("CTF", "Kaldi") and os.path.isfile(target.path):
        found.facts.append(_size_fact([target.path]))
    found.facts.append(("samples", f"{len(source):,}"))
    found.facts += _format_facts(source)
    positions = np.arange(len(source))
    if not everything and len(source) > _MOST_SAMPLES:
        positions = _spread(len(source))
        found.facts.append(("read for sizes", f"{len(positions):,} samples; --all reads all"))

    label = values.label_field(source, label)
    summary, surveyor = Summary(source, label), Surveyor(source, decode=False)

    def read(part: range) -> tuple[Samples, int]:
        samples = surveyor.read(positions[part.start : part.stop])
        return samples, samples.nbytes

    for samples, done, _ in map_slices(read, range(len(positions)), threads):
        summary.add(samples)
        found.problems += samples.errors
        source._notices.give(samples.notices)
        yield done, len(positions)

    if source._stored[0].encoded_image:
        found.facts += summary.image_facts()
    if isinstance(source, LabelledSource):
        summary.scan_all_labels(source)
    else:
        found.tables.append(summary.field_table())
    facts, table = summary.labels(target.class_names(source), everything)
    found.facts += facts
    found.tables += [table] if table else []


def _spread(count: int) -> NDArray[np.int64]:
    """Short runs, since a compressed chunk costs as much for one row as for all of its rows."""
    run = 10
    starts = np.linspace(0, count - run, _MOST_SAMPLES // run).astype(np.int64)
    return np.unique(starts[:, None] + np.arange(run))


def _format_facts(source: Source) -> Iterator[Fact]:
    if isinstance(source, RecordSource):
        yield from _record_facts(source)
    elif isinstance(source, KaldiSource):
        yield "holds", source._table.kind
    elif isinstance(source, CTFSource):
        streams = (
            f"{name!r}: "
            + (f"Stream({stream.dim}, sparse=True)" if stream.sparse else str(stream.dim))
            for name, stream in source._streams.items()
        )
        yield "streams", f"{{{', '.join(streams)}}}"


def _record_facts(source: RecordSource) -> Iterator[Fact]:
    files, indexes = source._arguments["path"], source._arguments["index"] or [None]
    yield _size_fact(files)
    if len(files) == 1 and indexes[0]:
        yield "index", os.path.basename(indexes[0])
    if not all(indexes):
        yield "index", "missing, so opening scans the file; `safeio index` writes one"
    if metadata := source._records.metadata():
        yield "layout", f"InsightFace's, with {counted(len(metadata), 'metadata record')} besides"
