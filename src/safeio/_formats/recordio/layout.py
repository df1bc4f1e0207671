"""Where the records of a .rec lie, found by walking it, and how an .idx compares with that."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import native_limits
from safeio._base.notices import warn
from safeio._formats.recordio.header import read_header
from safeio._formats.recordio.index import Index, rebuild_hint
from safeio.errors import DataError, FormatError

_Int64s = NDArray[np.int64]
_SAMPLED_KEYS = 256


class Layout:
    """A .rec as spans of bytes, each of which is one whole record or is damaged."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file = _core.recordio.File(os.fsencode(path))
        spans = self._file.scan().astype(np.int64)
        self._starts, self._sizes, self._intact = spans[:, 0], spans[:, 1], spans[:, 2] == 1
        self.records: _Int64s = self._starts[self._intact]

    def read(self, offset: int, in_order: bool = True) -> bytes:
        """If its neighbours are read next, a remote file fetches them too."""
        return self._file.read_at(offset, native_limits(None), in_order)[0]

    def damage(self, index: Index | None = None) -> Iterator[DataError]:
        """The damaged spans; with `index`, only those in which it lists nothing."""
        damaged = zip(self._starts[~self._intact], self._sizes[~self._intact], strict=True)
        for start, size in damaged:
            if index is None or np.ptp(np.searchsorted(index.offsets, [start, start + size])) == 0:
                yield FormatError(
                    f"{size:,} bytes are damaged, and hold no whole record",
                    path=self.path,
                    offset=int(start),
                )

    def mismatch(self, index: Index) -> DataError | None:
        """The error of an index that leaves out a record, or that points into the middle of one."""
        absent = self.records[index.find(self.records) < 0]
        spans = np.searchsorted(self._starts, index.offsets, "right") - 1
        within = index.offsets - self._starts[spans]
        astray = np.flatnonzero(self._intact[spans] & (within > 0) & (within < self._sizes[spans]))
        faults = []
        if len(absent):
            faults.append(f"it lacks {len(absent):,} of them, the first at byte {absent[0]:,}")
        if len(astray):
            faults.append(f"{len(astray):,} of its lines point where none starts")
        if not faults:
            return None
        return FormatError(
            f"the index does not match the {len(self.records):,} records of {self.path}: "
            + ", and ".join(faults),
            path=index.path,
            lineno=int(index.linenos[astray].min()) if len(astray) else None,
            hint=rebuild_hint(self.path),
        )

    def compare_keys(self, index: Index) -> None:
        """Warns if the index and the records number them differently."""
        sampled = self.records[:: max(1, len(self.records) // _SAMPLED_KEYS)]
        ids = self._ids(sampled)
        if ids is None or len(set(ids)) < len(ids):
            return
        for place, own in zip(index.find(sampled), ids, strict=True):
            if index.key(place) != own and index.key(place).lstrip("0") != own.lstrip("0"):
                warn(
                    f"line {index.linenos[place]} of {index.path} gives the key {index.key(place)} "
                    f"to the record whose own id is {own}; `batch.key` holds the ids"
                )
                return

    def keys(self, index_path: str | None) -> list[str]:
        """A key for each of `records`: the old index's where it still holds, or else the record's
        own id. If those don't tell the records apart, their positions stand in."""
        listed: list[str | None] = [None] * len(self.records)
        if index_path is not None:
            listed = self._listed_keys(index_path) or listed
        if None not in listed and len(set(listed)) == len(listed):
            return [key or "" for key in listed]
        ids = self._ids(self.records)
        numbers = list(map(str, range(len(self.records))))
        for known, rest in ((listed, ids), (listed, numbers), ([None] * len(listed), ids)):
            if rest is None or (rest is numbers and not any(known)):
                continue
            keys = [key or other for key, other in zip(known, rest, strict=True)]
            if len(set(keys)) == len(keys):
                return keys
        warn("the records have no ids that tell them apart, so their keys count from 0")
        return numbers

    def _listed_keys(self, path: str) -> list[str | None] | None:
        try:
            index = Index(path)
        except DataError as error:
            warn(f"the keys of the old index are not kept: on line {error.lineno}, {error.cause}")
            return None
        return [index.key(place) if place >= 0 else None for place in self._places(index)]

    def lost(self, index: Index) -> dict[int, range]:
        """By the start of each damaged span, the places in `index` of the records that it held.

        Where the file is cut between two records, its end counts as a span.
        """
        places = self._places(index)
        end = [self._file.size] if self._intact[-1] else []
        lost = {}
        for start in self._starts[~self._intact].tolist() + end:
            after = int(np.searchsorted(self.records, start))
            around = places[max(after - 1, 0) : after + 1]
            if min(around, default=0) >= 0:
                stop = places[after] if after < len(places) else len(index.offsets)
                lost[start] = range(places[after - 1] + 1 if after else 0, stop)
        return lost

    def _places(self, index: Index) -> list[int]:
        """The place in `index` of each of `records`, or -1."""
        runs = np.split(self.records, np.searchsorted(self.records, self._starts[~self._intact]))
        return [place for run in runs if len(run) for place in index.follow(run).tolist()]

    def _ids(self, offsets: _Int64s) -> list[str] | None:
        """The ids in the records' headers, or None if most of them are not image records."""
        ids, headless, in_order = [], 0, 2 * len(offsets) > len(self.records)
        for offset in offsets.tolist():
            try:
                (_, _, own_id, _), _ = read_header(self.read(offset, in_order))
                ids.append(str(own_id))
            except DataError:
                ids.append("")
                headless += 1
        if 2 * headless > len(ids):
            return None
        spare = iter(range(max((int(i) for i in ids if i), default=0) + 1, 2**65))
        return [own or str(next(spare)) for own in ids]
