from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ._source import Limits, Source, _Int64s

# A field's name, its type's name, its shape with -1 for a varying side, and whether it is an image.
_Form = tuple[bytes, str, tuple[int, ...], bool]

class Table:
    """`columns` are `_formats.table.columns.Column`s, whose memory it holds and does not copy.

    `origins` has each file's first row and path, and `root` ends in a slash.
    """

    def __init__(
        self,
        rows: int,
        forms: list[_Form],
        columns: list[Any],
        root: bytes,
        origins: Sequence[tuple[int, bytes]],
        linenos: _Int64s | None,
    ) -> None: ...
    def source(self, of_files: Sequence[int], limits: Limits) -> Source: ...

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
