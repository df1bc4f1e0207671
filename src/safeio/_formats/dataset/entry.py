"""Users' own datasets, for the tools. No path holds one."""

from __future__ import annotations

from safeio._formats.dataset.source import DatasetSource
from safeio._formats.entry import SKIPPING, Format, Target
from safeio.errors import DataError


class Dataset(Format):
    name = "dataset"
    source = DatasetSource
    phrase = ""

    def remedy(self, target: Target, error: DataError) -> str:
        return f"correct the item, or leave it out, {SKIPPING}"


ENTRIES = [Dataset()]
