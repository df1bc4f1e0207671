import enum

from typing_extensions import Buffer

class Kind(enum.Enum):
    """From the cheapest to make again, which is evicted first, to the dearest."""

    DECODED = 0
    FETCHED = 1
    INDEX = 2

class Claim:
    def close(self) -> None: ...

class DiskCache:
    """The entries of one kind for one data set. See storage/disk_cache.h."""

    def __init__(self, folder: bytes, size: int | None, data_set: bytes, kind: Kind) -> None: ...
    def find(self, key: bytes, offset: int = 0, count: int | None = None) -> bytes | None:
        """The value, or a range of it. None if that is missing or damaged."""
    def keep(self, key: bytes, value: Buffer) -> bool: ...
    def try_claim(self, key: bytes) -> Claim | None:
        """None while another thread or process is making the entry."""
    @property
    def takes_more(self) -> bool: ...
