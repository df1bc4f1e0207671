"""What a kind of store does: single tries at a range or a listing, with no retries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from safeio._storage.urls import Address


class Identity(NamedTuple):
    """An object, as its first reply showed it.

    Attributes:
        version: Empty if the store tells none.
        conditions: What has a later request refused if the object has changed.
        ranged: Whether the server honours ranges.
    """

    size: int
    version: str
    conditions: dict[str, str]
    ranged: bool = True


class Listing(NamedTuple):
    folders: list[str]
    files: list[str]


class Refusal(Exception):
    """A reply with an HTTP status of failure, or one that amounts to it."""

    def __init__(self, status: int, reason: str = "", retry_after: float = 0) -> None:
        super().__init__(f"the server answered {status} {reason}".strip())
        self.status, self.retry_after = status, retry_after


class Changed(Exception):
    """The object is no longer the one that was opened."""


class Try:
    """One try at a request: how long it may go without a sign of life, and where its bytes go."""

    def __init__(self, patience: float, write: Callable[[bytes], Any] = len) -> None:
        self.patience, self._write, self.received = patience, write, 0

    def take(self, data: bytes) -> None:
        self._write(data)
        self.received += len(data)


class Store:
    """One fsspec file system, for one process. Any thread may call it."""

    def open(self, address: Address, count: int, attempt: Try) -> Identity:
        """Gives `attempt` at most the first `count` bytes, or else the whole object.

        Raises IsADirectoryError for what it knows to be a folder.
        """
        raise NotImplementedError

    def read(self, address: Address, known: Identity, start: int, stop: int, attempt: Try) -> None:
        raise NotImplementedError

    def list(self, address: Address, attempt: Try) -> Listing:
        raise NotImplementedError

    def passes(self, failure: Exception) -> bool:
        """Whether this is one of the client's own exceptions for a failure that may pass."""
        return False


def listing_of(entries: list[dict[str, Any]], folder: str) -> Listing:
    """From fsspec's `ls`, which may list the folder itself."""
    found = Listing([], [])
    for entry in entries:
        if (path := entry["name"].strip("/")) != folder.strip("/"):
            names = found.folders if entry["type"] == "directory" else found.files
            names.append(path.rpartition("/")[2])
    return found
