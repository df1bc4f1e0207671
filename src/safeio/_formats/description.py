"""What `safeio info` says of a data set."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Sequence

from safeio._base.wording import size_text
from safeio._storage.files import getsize
from safeio.errors import DataError

Fact = tuple[str, str]
Table = list[Sequence[str]]
"""A header, and rows."""


class Remark(enum.Enum):
    NOTE = "note"
    HINT = "hint"
    ADVICE = "advice"
    WARNING = "warning"


@dataclasses.dataclass
class Description:
    """It is for people. `problems` are only those that were met on the way."""

    facts: list[Fact] = dataclasses.field(default_factory=list)
    tables: list[Table] = dataclasses.field(default_factory=list)
    remarks: list[tuple[Remark, str]] = dataclasses.field(default_factory=list)
    problems: list[DataError] = dataclasses.field(default_factory=list)


def size_fact(files: Sequence[str]) -> Fact:
    size = size_text(sum(map(getsize, files)))
    return (
        ("file size", size) if len(files) == 1 else ("files", f"{len(files):,}, of {size} in all")
    )
