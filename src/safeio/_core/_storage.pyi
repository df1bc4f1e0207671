from collections.abc import Callable, Hashable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ._source import Source
from .cache import DiskCache

class _Stored(Protocol):
    """What Python supplies for a URL. It is called on I/O threads, many at once, and after a fork.

    An exception becomes a StorageError, chained to it; from the opener, a FileNotFoundError becomes
    a MissingFileError. An OSError with EINTR or ESTALE is first tried again.
    """

    @property
    def size(self) -> int: ...
    @property
    def version(self) -> Hashable: ...
    @property
    def cache_key(self) -> bytes:
        """Names this version in the disk cache. If it is empty, nothing is kept."""
    def read_into(self, offset: int, into: memoryview, timeout: float | None, /) -> None:
        """Fills `into` with bytes of that version, or raises. The range lies within `size`."""

def set_url_opener(opener: Callable[[str, int, float | None], _Stored] | None) -> None:
    """Sets what opens every name of the form scheme://... that a native source is given.

    If the object is one sample, it is told how many bytes to bring at once; else 0.
    """

def set_own_timeout(seconds: float | None) -> float | None:
    """Sets the time-out of reads that this thread makes itself. Returns the one that it had."""

def own_terms() -> tuple[float | None, DiskCache | None, bool]: ...
def set_own_terms(seconds: float | None, cache: DiskCache | None, remote: bool) -> None:
    """See storage/terms.h."""

def stored_bytes(source: Source) -> NDArray[np.int64]:
    """For each sample, the bytes of its ranges that the sample before it does not have too."""

class StoredFile:
    def __init__(self, path: bytes) -> None: ...
    @property
    def size(self) -> int: ...
    def read(self, offset: int, count: int) -> bytes: ...

def shut_down() -> None:
    """Keeps native threads that still hang from running on while the interpreter exits."""
