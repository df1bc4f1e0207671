"""Reads a whole data set in another process, and gathers everything that is wrong with it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import Path, whole_number
from safeio._base.cpus import thread_count
from safeio._formats.contents import Contents
from safeio._formats.entry import Keys, Target
from safeio._formats.registry import name_records, target_of
from safeio._formats.source import Source
from safeio._storage.paths import existing_path
from safeio._storage.urls import shown
from safeio._tools import structure, values
from safeio._tools.collecting import collected_warnings
from safeio._tools.isolation import Crash, isolated
from safeio._tools.parallel import Progress, map_slices, no_progress
from safeio._tools.report import CheckReport
from safeio.errors import ConfigError, DataError, FormatError

_MOST_CRASHES = 40


def check(
    data: Path | Source,
    *,
    classes: int | None = None,
    label: str | None = None,
    model: Path | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CheckReport:
    """Read and decode every sample in full, and report all that is wrong.

    Besides what a loader would raise, it finds what would spoil training silently: an index that
    doesn't match, duplicate ids, NaN and infinite values, and labels that are no class. It reads
    in a process of its own, so a native library's crash is one more problem in the report.
    Only a `DatasetSource` is read in this one.

    Args:
        data: A source, or the path of anything that a source reads. Its format is told by content.
        classes: The number of classes, if labels are to be whole numbers from 0 and below it.
        label: The field that holds the labels, if its name does not show it.
        model: A Kaldi nnet3 model or config, whose inputs and outputs the examples must fit.
        threads: By default the CPUs that this process may use.
        progress: Called now and then with the samples done, and their total.
        options: With a path, arguments for its source, such as `root`, `fields` or `streams`.

    Raises:
        ConfigError, MissingFileError: For a bad argument.
        StorageError: If the disk or the network fails.
    """
    if classes is not None:
        classes = whole_number("classes", classes, 1)
    if model is not None:
        model = existing_path("model", model)
    try:
        target = target_of(data, options)
    except FormatError as error:
        return CheckReport(error.path or shown(str(data)), "unknown", 0, [error], [])
    if model is not None and not target.format.takes_model:
        raise ConfigError(
            f"a model goes with Kaldi's nnet3 examples, not with {target.format.name} data"
        )
    job = _Job(target, thread_count(threads), True, classes, label, model)
    tally = _run(job, progress or no_progress)

    problems, warnings = tally.problems, list(tally.warnings.values())
    if tally.keys:
        with collected_warnings(warnings):
            problems += structure.repeated_keys(tally.target, tally.positions, tally.keys)
    warnings += values.label_warnings(tally.labels, classes, target.labels_loosened)
    problems.sort(key=lambda error: -1 if error.record is None else error.record)
    name_records(data, problems)
    problems = tally.general + problems
    for problem in problems:
        problem.hint = problem.hint or target.format.remedy(target, problem)
    return CheckReport(shown(target.path), target.format.name, tally.done, problems, warnings)


def unreadable(
    target: Target, threads: int | None, progress: Progress
) -> tuple[list[DataError], int]:
    """The errors of the samples that don't read and decode, and the number of samples."""
    tally = _run(_Job(target, thread_count(threads), False), progress)
    return tally.general + tally.problems, tally.done


@dataclasses.dataclass(frozen=True)
class _Job:
    """`thorough` asks for more than that each sample reads. Up to `careful_until`, samples are
    read and reported one at a time, so that a crash can be laid to one of them."""

    target: Target
    threads: int
    thorough: bool
    classes: int | None = None
    label: str | None = None
    model: str | None = None
    start: int = 0
    careful_until: int = 0
    resumed: bool = False


@dataclasses.dataclass
class _Findings:
    """One message from the reading process.

    Attributes:
        done, begun: The end of the samples that are checked, and of those that may be under way.
        general: The problems that were found on opening.
        next_place: Where the one sample is that a careful reading takes next.
        opened: What was opened in the end, or None for the job's target; and how many samples.
    """

    done: int
    begun: int = 0
    general: list[DataError] = dataclasses.field(default_factory=list)
    problems: list[DataError] = dataclasses.field(default_factory=list)
    warnings: dict[str, str] = dataclasses.field(default_factory=dict)
    labels: values.LabelCounts = dataclasses.field(default_factory=values.LabelCounts)
    positions: list[NDArray[np.int64]] = dataclasses.field(default_factory=list)
    keys: list[NDArray[np.int64]] = dataclasses.field(default_factory=list)
    next_place: dict[str, Any] | None = None
    opened: tuple[Target | None, int] | None = None


@dataclasses.dataclass(kw_only=True)
class _Tally(_Findings):
    """The sum of all findings."""

    target: Target
    total: int | None = None

    def add(self, found: _Findings) -> None:
        self.done, self.begun, self.next_place = found.done, found.begun, found.next_place
        self.general += found.general
        self.problems += found.problems
        for topic, message in found.warnings.items():
            self.warnings.setdefault(topic, message)
        self.positions += found.positions
        self.keys += found.keys
        if len(self.labels) < values.MOST_LABELS:
            self.labels.update(found.labels)
        if found.opened:
            self.target, self.total = found.opened[0] or self.target, found.opened[1]


def _run(job: _Job, progress: Progress) -> _Tally:
    tally = _Tally(0, target=job.target)
    unexplained: Crash | None = None
    patience = job.target.format.patience(job.target, job.threads)
    for _ in range(_MOST_CRASHES):
        try:
            here = not job.target.portable
            for found in _examine(job) if here else isolated(_examine, job, patience=patience):
                tally.add(found)
                progress(tally.done, tally.total or 0)
        except Crash as crash:
            if tally.total is None:
                tally.problems.append(crash.as_problem("opening the file", path=job.target.path))
                return tally
            unexplained = crash
            if tally.next_place is not None:
                tally.problems.append(crash.as_problem("reading the sample", **tally.next_place))
                tally.done, tally.next_place, unexplained = tally.done + 1, None, None
                if tally.done == tally.total:
                    return tally
                if crash.stuck:  # Each further sample might cost as long a wait.
                    break
            careful_until = max(job.careful_until, tally.begun, tally.done + 4 * job.threads)
            job = dataclasses.replace(
                job,
                target=tally.target,
                start=tally.done,
                careful_until=careful_until,
                resumed=True,
            )
        else:
            if unexplained is not None:
                doing = "reading, though no sample makes it crash when read alone"
                tally.problems.append(unexplained.as_problem(doing, path=job.target.path))
            return tally
    cause = "the reader cannot get on, so this sample and all after it are unchecked"
    tally.problems.append(
        DataError(cause, path=job.target.path, record=tally.done, hint="make the file again")
    )
    return tally


def _examine(job: _Job) -> Iterator[_Findings]:
    """Runs in the reading process."""
    opening, target, messages = _Findings(job.start), job.target, list[str]()
    data = None
    with collected_warnings(messages):
        try:
            if job.thorough and not job.resumed:
                target = target.format.audit(target, opening.general)
            data = Contents(target)
            if job.thorough and not job.resumed:
                opening.general += structure.audit_contents(data, job.model)
        except DataError as error:
            opening.general.append(error)
    opening.warnings = {message: message for message in messages}
    if data is not None:
        opening.opened = None if target is job.target else target, len(data)
        label = values.label_field(data, job.label, needed=job.classes is not None)
    yield opening
    if data is not None:
        yield from _examine_samples(job, data, label)


def _examine_samples(job: _Job, data: Contents, label: str | None) -> Iterator[_Findings]:
    entry = data.target.format

    def examine(part: range) -> tuple[_Findings, int]:
        samples = data.inspect(part, decode=True)
        notices = {
            topic: text for topic, text in samples.notices if topic not in entry.audited_topics
        }
        found = _Findings(part.stop, problems=samples.errors, warnings=notices)
        if job.thorough:
            found.problems += values.not_finite(data, samples)
            if label is not None:
                found.labels = values.count_labels(data.labels(samples, label))
                if job.classes is not None:
                    found.problems += values.not_classes(data, samples, label, job.classes)
            if entry.keys is not Keys.UNCHECKED:
                found.positions = [samples.positions]
                found.keys = [structure.key_codes(data, samples)]
        return found, samples.nbytes

    careful = range(job.start, min(job.careful_until, len(data)))
    for position in careful:
        yield _Findings(position, next_place={**data.locate(position), "dataset": None})
        yield examine(range(position, position + 1))[0]
    rest = range(job.start + len(careful), len(data))
    for found, _, begun in map_slices(examine, rest, job.threads, data.is_remote):
        found.begun = begun
        yield found
