from collections.abc import Callable, Sequence

from . import Field, Limits, Source
from ._source import _Buffer, _Int64s
from .cache import DiskCache

class Format:
    def starts(self, start: _Buffer) -> bool:
        """Whether a file with these first bytes is of this format, plain or compressed."""

TAR: Format
TFRECORD: Format

class Wish:
    def __init__(
        self, name: bytes, parts: Sequence[bytes], optional: bool, varying: bool
    ) -> None: ...

class Column:
    @property
    def field(self) -> Field: ...
    @property
    def text(self) -> bool: ...

class ShardFiles:
    def __init__(
        self, format: Format, shards: Sequence[tuple[bytes, bytes]], most_bytes: int | None = None
    ) -> None:
        """Each is a path or a URL, with a URL's `cache_key`. `most_bytes` cuts each short."""
    @property
    def compressed(self) -> list[bool]: ...

class ShardSet:
    def __init__(
        self,
        files: ShardFiles,
        memory: int,
        limits: Limits,
        saved: dict[bytes, bytes] = ...,
        cache: DiskCache | None = None,
        find_sidecars: Callable[[list[int]], list[list[bytes]]] | None = None,
    ) -> None:
        """`find_sidecars` is asked about the shards whose index is neither saved nor cached."""
    def saved(self) -> dict[bytes, bytes]:
        """Each index, under a key that no other version of its shard has."""
    @property
    def firsts(self) -> list[int]:
        """Each shard's first position, and then the number of samples."""
    @property
    def sidecars(self) -> list[str]:
        """For each shard, the one that was used, or an empty name."""
    def damaged(self) -> list[int]: ...
    def sidecar(self, shard: int) -> bytes: ...
    def blocks(self) -> tuple[_Int64s, int]: ...
    def survey(self, wishes: Sequence[Wish]) -> tuple[list[Column], list[str], list[str]]:
        """The fields, the names of the parts that were seen, and the fields that no sample has."""

class ShardSource(Source):
    def __init__(self, shards: ShardSet, columns: Sequence[Column]) -> None: ...
    def keys(self, positions: _Int64s) -> list[str]: ...
