"""Which names are near misses of another."""

from __future__ import annotations

import difflib
import heapq
import os
from collections.abc import Iterable

KINDRED_EXTENSIONS = (
    (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    (".h5", ".hdf5", ".hdf", ".mat"),
    (".txt", ".lst", ".list", ".csv", ".tsv"),
)

_LONGEST = 255
_SHORTLIST = 24  # Only so many names get the dear comparison.
_LEAST_LIKENESS = 0.6


def near_names(wanted: str, names: Iterable[str]) -> list[str]:
    """The near misses, the likeliest first. Letter case does not count."""
    matcher, folded = difflib.SequenceMatcher(autojunk=False), _folded(wanted)
    matcher.set_seq2(folded)

    def against(name: str) -> difflib.SequenceMatcher[str]:
        matcher.set_seq1(_folded(name))
        return matcher

    others = (name for name in names if name != wanted)
    likely = heapq.nlargest(_SHORTLIST, others, lambda name: against(name).quick_ratio())
    near = [name for name in likely if _is_near(folded, _folded(name))]
    return sorted(near, key=lambda name: (-against(name).ratio(), name))


def _is_near(wanted: str, name: str) -> bool:
    """A shared extension makes no names alike, but a slip in the stem needs one that fits."""
    (stem, extension), (other_stem, other) = os.path.splitext(wanted), os.path.splitext(name)
    if {stem, wanted} & {other_stem, name}:
        return True
    kindred = any({extension, other} <= set(kin) for kin in KINDRED_EXTENSIONS)
    fits = kindred or not extension or _alike(extension, other)
    return fits and _alike(stem, other_stem)


def _alike(one: str, other: str) -> bool:
    return difflib.SequenceMatcher(None, other, one, autojunk=False).ratio() >= _LEAST_LIKENESS


def _folded(name: str) -> str:
    return name[:_LONGEST].strip().lower()
