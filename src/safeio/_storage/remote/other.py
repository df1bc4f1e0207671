"""Any other store, through the calls that all of fsspec's file systems have."""

from __future__ import annotations

from typing import Any

import fsspec

from safeio._storage.remote.store import Changed, Identity, Listing, Store, Try, listing_of
from safeio._storage.urls import Address

# What the file systems call an object's version, or else its date.
_VERSIONS = ("generation", "etag", "ETag", "blob_id", "CRC", "mtime", "last_modified", "created")


class OtherStore(Store):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options

    def open(self, address: Address, count: int, attempt: Try) -> Identity:
        known = _identify(*self._find(address))
        if known.size:
            self.read(address, known, 0, min(count, known.size), attempt)
        return known

    def read(self, address: Address, known: Identity, start: int, stop: int, attempt: Try) -> None:
        system, path = self._find(address)
        data = system.cat_file(path, start=start, end=stop)
        # No request here is conditional, so the bytes count only if the object is still the same.
        if _identify(system, path) != known:
            raise Changed
        attempt.take(data)

    def list(self, address: Address, attempt: Try) -> Listing:
        system, path = self._find(address)
        system.invalidate_cache(path)
        return listing_of(system.ls(path, detail=True), path)

    def _find(self, address: Address) -> tuple[Any, str]:
        """fsspec keeps a file system for each process, and for each thread where it needs to."""
        query = address.access.query
        system, path = fsspec.url_to_fs(address.url + (query and f"?{query}"), **self._options)
        return system, path


def _identify(system: Any, path: str) -> Identity:
    system.invalidate_cache(path)
    info = system.info(path)
    if info["type"] == "directory":
        raise IsADirectoryError
    return Identity(
        int(info["size"]), next((str(info[k]) for k in _VERSIONS if info.get(k)), ""), {}
    )
