"""Where loaders leave what they learn about JPEGs for one another. It all goes by content."""

from __future__ import annotations

import hashlib
import os

from safeio import _core
from safeio._formats.source import Source
from safeio._loading.order import Order
from safeio._storage.cache import CacheDir, Kind

_DISK_BLOCK = 4096


def open_stores(source: Source, folder: CacheDir | None) -> _core.cache.JpegStores:
    if folder is None:
        return _core.cache.JpegStores(None, None)
    name = _name_of(source)
    # A file's entry points take a whole block, for which they push out coefficients.
    affordable = folder.size is None or 4 * _DISK_BLOCK * len(source) <= folder.size
    entry_points = folder.open(name, Kind.ENTRY_POINTS) if affordable else None
    return _core.cache.JpegStores(folder.open(name, Kind.DECODED), entry_points)


def share_among_ranks(
    stores: _core.cache.JpegStores, source: Source, order: Order, budget: int
) -> None:
    """If an epoch takes only a share of the data, others on the machine may be taking the rest."""
    if budget and 4 * len(order.positions) <= 3 * len(source):
        stores.join_ranks(_name_of(source), len(source), budget)


def _name_of(source: Source) -> str:
    """The same for all views of a data set. Two sets that got one name would only share room."""
    first = source._files()[:1] or [source._origin()]
    place = os.path.realpath(first[0]) if os.path.exists(first[0]) else first[0]
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:24]
