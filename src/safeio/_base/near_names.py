"""Which names are near misses of another."""

from __future__ import annotations

import difflib
import heapq
import os
from collections.abc import Iterable

_LONGEST = 255
_SHORTLIST = 24  # Only so many names get the dear comparison.
_LEAST_LIKENESS = 0.6


def near_names(wanted: str, names: Iterable[str]) -> list[str]:
    """The near misses, the likeliest first. Neither case nor a shared extension counts."""
    whole = difflib.SequenceMatcher(b=_folded(wanted), autojunk=False)
    stem = difflib.SequenceMatcher(b=_stem(wanted), autojunk=False)

    def against(matcher: difflib.SequenceMatcher[str], text: str) -> difflib.SequenceMatcher[str]:
        matcher.set_seq1(text)
        return matcher

    others = (name for name in names if name != wanted)
    likely = heapq.nlargest(_SHORTLIST, others, lambda n: against(whole, _folded(n)).quick_ratio())
    near = [name for name in likely if against(stem, _stem(name)).ratio() >= _LEAST_LIKENESS]
    return sorted(near, key=lambda name: (-against(whole, _folded(name)).ratio(), name))


def _folded(name: str) -> str:
    return name[:_LONGEST].strip().lower()


def _stem(name: str) -> str:
    return os.path.splitext(_folded(name))[0]
