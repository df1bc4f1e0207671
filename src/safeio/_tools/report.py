"""What a check found, as data and as text."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from safeio._base.wording import counted
from safeio.errors import DataError, printable

Role = Literal["problem", "place", "hint", "warning", "good", "bad"]
Line = tuple[Role, str]

_JSON_VERSION = 1
_PARTICULARS = re.compile(
    r"""((?<!\w)'[^']*'|"[^"]*"|(?<=that start)(?: [0-9a-f]{2})+|(?<!\w)/\S+"""
    r"""|-?\d(?:[\d,.]*\d)?(?:e[-+]\d+)?)"""
)


@dataclasses.dataclass(frozen=True)
class CheckReport:
    """The result of `safeio.check`. Printing it gives the problems, grouped by cause.

    Attributes:
        path: What was checked.
        format: Its name, such as "RecordIO", "image folder", "image list" or "HDF5".
        samples: How many samples were read, good or bad.
        problems: Everything that is wrong, as exceptions with their places and hints.
        warnings: What loads, but may not be meant.
    """

    path: str
    format: str
    samples: int
    problems: list[DataError]
    warnings: list[str]

    @property
    def ok(self) -> bool:
        """Whether there is no problem."""
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        """The report in JSON's types. A problem has its `type`, `message` and every attribute."""
        problems = [
            {"type": type(error).__name__, "message": str(error), **vars(error)}
            for error in self.problems
        ]
        return {"version": _JSON_VERSION, "ok": self.ok, **vars(self), "problems": problems}

    def __str__(self) -> str:
        return "\n".join(text for _, text in report_lines(self))


def with_short_paths(text: str) -> str:
    """Printable text, with the paths under the working directory made relative."""
    here = re.escape(os.path.join(os.getcwd(), ""))
    return printable(text if here == "/" else re.sub(rf"(?<![^\s`'\"(]){here}(?=\S)", "", text))


def report_lines(report: CheckReport, most: int | None = None) -> Iterator[Line]:
    yield from problem_lines(report.problems, most)
    for message in report.warnings:
        yield "warning", with_short_paths(f"warning: {message}")
    found = counted(len(report.problems), "problem") if report.problems else "no problems"
    read = f" in {counted(report.samples, 'sample')}" if report.samples else ""
    summary = f"{report.path} ({report.format}): {found}{read}"
    yield "good" if report.ok else "bad", with_short_paths(summary)


def problem_lines(problems: Sequence[DataError], most: int | None = None) -> Iterator[Line]:
    """The problems, grouped by cause. Each group shows `most` places, or all."""
    groups: dict[tuple[str, ...], list[DataError]] = {}
    for error in problems:
        key = type(error).__name__, *_PARTICULARS.split(error.cause)[::2]
        groups.setdefault(key, []).append(error)
    shared_hint = problems[0].hint if len({error.hint for error in problems}) == 1 else None
    for errors in groups.values():
        yield from _group_lines(errors, most, with_hints=not shared_hint)
    if shared_hint:
        yield "hint", with_short_paths(f"{'  ' * (len(groups) == 1)}hint: {shared_hint}")


def _group_lines(errors: list[DataError], most: int | None, with_hints: bool) -> Iterator[Line]:
    cause = _common_cause(errors)
    first, *rest = cause.split("\n")
    count = f" ({len(errors):,} times)" if len(errors) > 1 else ""
    yield "problem", with_short_paths(f"{type(errors[0]).__name__}: {first}{count}")
    yield from (("place", with_short_paths(line)) for line in rest)
    runs = _runs(errors)[:most]
    left_out = len(errors) - sum(map(len, runs))
    one_hint = len({run[0].hint for run in runs}) == 1
    for run in runs:
        error, last = run[0], run is runs[-1]
        place, *excerpt = error._place() or [""]  # noqa: SLF001
        if len(run) > 1:
            start, _, end = place.rpartition(f"record {error.record}")
            place = f"{start}records {error.record} to {run[-1].record}{end}"
        own = "" if error.cause == cause else error.cause
        if place or own:
            yield "place", with_short_paths("  " + ": ".join(filter(None, [place, own])))
        yield from (("place", f"  {line}") for line in excerpt)
        if last and left_out:
            yield "place", f"  and {left_out:,} more; pass --all to list them"
        if with_hints and error.hint and (last or not one_hint):
            yield "hint", with_short_paths(f"  hint: {error.hint}")


def _runs(errors: list[DataError]) -> list[list[DataError]]:
    """Joins the rows of a dataset that follow one another and differ in nothing else."""
    runs: list[list[DataError]] = []
    for error in errors:
        is_row = error.dataset and error.record is not None
        before = {**vars(error), "record": (error.record or 0) - 1}
        if runs and is_row and vars(runs[-1][-1]) == before:
            runs[-1].append(error)
        else:
            runs.append([error])
    return runs


def _common_cause(errors: list[DataError]) -> str:
    """The errors' cause, with "..." for each number or name in which they differ."""
    causes = map(_PARTICULARS.split, {error.cause for error in errors})
    parts = zip(*causes, strict=True)
    return "".join(
        part[0] if len(set(part)) == 1 else " ..." if part[0].startswith(" ") else "..."
        for part in parts
    )
