"""What `safeio pack`, `repair` and `index` need from the format that they write."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from safeio._base.arguments import Path
from safeio._formats.entry import Format, Target
from safeio.errors import DataError

Checker = Callable[[Target], tuple[list[DataError], int]]
"""Gives the errors of the samples that don't read and decode, and the number of samples."""


@dataclasses.dataclass
class Outcome:
    """What a command that writes has done.

    Attributes:
        records: How many records are in `files`.
        files: What was made. Empty if the run failed.
        problems: What was wrong with the input.
        remark: What the problems mean for an index.
    """

    records: int
    files: list[str]
    problems: list[DataError]
    remark: str = "The file is damaged; `safeio repair` makes a sound copy."


class NewSet(Protocol):
    """A data set that is being written. Leaving the `with` without `finish` makes no file."""

    def __enter__(self) -> NewSet: ...

    def __exit__(self, *exception: object) -> None: ...

    def write(self, payload: bytes, key: int | str) -> None: ...

    def finish(self, classes: Sequence[str], problems: list[DataError]) -> Outcome: ...


class IndexedFormat(Format, abc.ABC):
    """Without `force`, its methods replace no file. They never change an input."""

    @abc.abstractmethod
    def write_index(self, path: Path, output: Path | None, force: bool) -> Outcome:
        """Indexes the whole records at a path. The problems are its damaged spans."""


class WritableFormat(IndexedFormat):
    """One of which `safeio pack` and `repair` make new files."""

    @abc.abstractmethod
    def new_set(self, path: Path, inputs: Sequence[str], force: bool) -> NewSet: ...

    @abc.abstractmethod
    def refusal(self, key: int, labels: Any) -> str | None:
        """Why a record cannot hold this key or these labels, if it cannot."""

    @abc.abstractmethod
    def record(self, key: int, label: Any, image: bytes | memoryview) -> bytes:
        """The payload for an encoded image. `label` is a number, or an array of them."""

    @abc.abstractmethod
    def repair(
        self,
        path: Path,
        output: Path,
        force: bool,
        checker: Checker,
        progress: Callable[[int, int], object],
    ) -> Outcome:
        """Copies the records that `checker` finds good. The problems are the others."""
