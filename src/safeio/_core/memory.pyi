from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from typing_extensions import Buffer

from ._source import Limits, Source, _Int64s

# A field's name, its type's name, its shape with -1 for a varying side, and whether it is an image.
_Form = tuple[bytes, str, tuple[int, ...], bool]

class Table:
    """`columns` are `_formats.table.columns.Column`s, whose memory it holds and does not copy.

    `origins` has each file's first row and path, and `root` ends in a slash. `access` is from
    `lent_access`. `first_row` is where it starts, if it is a part of a larger table.
    """

    def __init__(
        self,
        rows: int,
        forms: list[_Form],
        columns: list[Any],
        root: bytes,
        access: bytes,
        origins: Sequence[tuple[int, bytes]],
        linenos: _Int64s | None,
        first_row: int = 0,
    ) -> None: ...
    def source(self, of_files: Sequence[int], limits: Limits) -> Source: ...

class Files:
    """Paths and URLs, read through the storage layer. Safe across threads and fork."""

    def add(self, path: bytes) -> tuple[int, int]:
        """Returns the file's number and its size."""
    def read_into(self, number: int, offset: int, into: Buffer) -> None:
        """Fills `into`. If the file has changed since it was added, that is a StorageError."""

class RowGroups:
    """A table of which the groups of rows that were used last are in memory.

    `load` runs on I/O and helper threads, many at once. Its FormatError or SchemaError makes a bad
    record of each row. `starts` ends with the number of rows, and `sizes` count against `budget`.
    """

    def __init__(
        self,
        load: Callable[[int], Table],
        starts: Sequence[int],
        sizes: Sequence[int],
        origins: Sequence[tuple[int, bytes]],
        budget: int,
    ) -> None: ...
    def source(
        self, forms: list[_Form], of_files: Sequence[int], threads: int, reach: int, limits: Limits
    ) -> Source:
        """In a run, so many `threads` load the groups of the next `reach` rows."""

def view(parts: Sequence[Source], positions: _Int64s | None, limits: Limits) -> Source: ...

class Failure:
    DATA: ClassVar[Failure]
    SCHEMA: ClassVar[Failure]
    MISSING_FILE: ClassVar[Failure]
    STORAGE: ClassVar[Failure]

# The kind, the cause, the hint, the path, the errno or 0, and the exception behind it.
_Failed = tuple[Failure, bytes, bytes, bytes | None, int, BaseException | None]

def dataset(
    supply: Callable[[int], list[bytes] | _Failed],
    name: bytes,
    size: int,
    forms: list[_Form],
    threads: int,
    limits: Limits,
) -> Source:
    """`supply` runs on I/O and helper threads, and gives each field of a position as plain bytes,
    since dropping any other object could run the user's code."""
