"""Describes the datasets of an HDF5 file, and says which are chunked badly for training."""

from __future__ import annotations

import math
import shlex
from collections.abc import Sequence

from safeio._base.wording import counted, size_text
from safeio._formats.description import Table
from safeio._formats.hdf5.headers import DatasetInfo
from safeio._formats.hdf5.source import DEFAULT_CHUNK_MEMORY

_MOST_LISTED = 200
_MOST_PIECES = 8
_MOST_BYTES_A_READ = 256 << 10
_GOOD_CHUNK_BYTES = 16 << 10


def dataset_table(datasets: Sequence[DatasetInfo]) -> Table:
    table: Table = [("dataset", "shape", "type", "chunks", "filters")]
    for info in datasets[:_MOST_LISTED]:
        name = "str" if info.is_text else info.dtype
        kind = info.holds or f"{name}{list(info.cell) or ''}{', varying' * info.varying}"
        storage = str(info.chunks or info.layout.value)
        table.append((info.name, str(info.shape), kind, storage, ", ".join(info.filters) or "none"))
    if len(datasets) > _MOST_LISTED:
        table.append((f"and {len(datasets) - _MOST_LISTED:,} more", "", "", "", ""))
    return table


def chunking_advice(info: DatasetInfo, axis: int) -> str | None:
    """What to do, if one sample along `axis` costs much more to read than its own bytes."""
    if not info.chunks or info.dtype is None or 0 in info.shape:
        return None
    if info.varying or info.is_text or info.member:
        return None
    item = info.dtype.itemsize * math.prod(info.cell)
    others = [i for i in range(len(info.shape)) if i != axis]
    pieces = math.prod(-(-info.shape[i] // info.chunks[i]) for i in others)
    sample = item * math.prod(info.shape[i] for i in others)
    touched = pieces * item * math.prod(info.chunks)
    scattered = pieces > _MOST_PIECES and sample < pieces * _GOOD_CHUNK_BYTES
    wasteful = bool(info.filters) and touched > max(2 * sample, _MOST_BYTES_A_READ)
    if not (scattered or wasteful):
        return None

    better = list(info.shape)
    better[axis] = min(info.shape[axis], max(1, _GOOD_CHUNK_BYTES // sample))
    layout = shlex.quote(f"{info.name}:CHUNK={'x'.join(map(str, better))}")
    if not info.filters:
        effect = "so reading it is slow"
    elif sample * info.shape[axis] > DEFAULT_CHUNK_MEMORY:
        effect = "so it is slow to read at random, and safeio shuffles it only by blocks"
    else:
        effect = "so it is slow to read at random until safeio has all of it in memory"
    return (
        f"one sample of {info.name!r} ({size_text(sample)}) lies in {counted(pieces, 'chunk')} "
        f"({size_text(touched)}), {effect}. Write it with chunks={tuple(better)}, or run "
        f"`h5repack -l {layout} {shlex.quote(info.path)} rechunked.h5`"
    )
