"""Subsets and concatenations, for the tools. No path holds one."""

from __future__ import annotations

from safeio._formats.entry import Format, Target
from safeio._formats.source import SubsetSource
from safeio._formats.views.concat import ConcatSource


class Subset(Format):
    name = "subset"
    source: type[SubsetSource | ConcatSource] = SubsetSource
    phrase = ""

    def patience(self, target: Target, threads: int) -> float:
        return max(part.format.patience(part, threads) for part in target.parts)


class Concatenation(Subset):
    name = "concatenation"
    source = ConcatSource


ENTRIES = [Subset(), Concatenation()]
