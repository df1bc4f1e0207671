"""Counts, sizes and values, as messages give them."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence

from safeio.errors import shortened

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 120


def quoted(value: object) -> str:
    """`repr(value)`, with the most of a long one left out."""
    return shortened(_brief.repr(value), 300)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
