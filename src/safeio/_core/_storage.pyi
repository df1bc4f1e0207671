from collections.abc import Callable, Hashable
from typing import Protocol

from typing_extensions import Buffer

class _Stored(Protocol):
    """What Python supplies for a URL. It is called on I/O threads, many at once, and after a fork.

    An exception becomes a StorageError, chained to it; from the opener, a FileNotFoundError becomes
    a MissingFileError. An OSError with EINTR or ESTALE is first tried again.
    """

    @property
    def size(self) -> int: ...
    @property
    def version(self) -> Hashable:
        """Looked at after every read. Another value is a StorageError."""
    def read(self, offset: int, count: int, /) -> Buffer:
        """Exactly `count` bytes, which lie within `size`."""

def set_url_opener(opener: Callable[[str], _Stored] | None) -> None:
    """Sets what opens every name of the form scheme://... that a native source is given."""

def set_own_timeout(seconds: float | None) -> float | None:
    """Sets the time-out of reads that this thread makes itself. Returns the one that it had."""

def shut_down() -> None:
    """Keeps native threads that still hang from running on while the interpreter exits."""
