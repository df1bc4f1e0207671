import enum

from typing_extensions import Buffer

class Kind(enum.Enum):
    """DECODED is evicted first, then ENTRY_POINTS, FETCHED and INDEX."""

    DECODED = 0
    FETCHED = 1
    INDEX = 2
    ENTRY_POINTS = 3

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

class JpegStores:
    """What is learnt about JPEGs for other processes too. See image/jpeg/memory.h."""

    def __init__(self, coefficients: DiskCache | None, entry_points: DiskCache | None) -> None: ...
    def join_ranks(self, name: str, samples: int, budget: int) -> None:
        """From now on, share entry points with the processes that give the same arguments."""
    @property
    def bytes_among_ranks(self) -> int: ...
