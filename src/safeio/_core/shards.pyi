from collections.abc import Sequence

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
    def __init__(self, format: Format, shards: Sequence[tuple[bytes, bytes]]) -> None:
        """Each is a path or a URL, and what names a remote object's version in the cache."""
    @property
    def compressed(self) -> list[bool]: ...

class ShardSet:
    def __init__(
        self,
        files: ShardFiles,
        sidecars: Sequence[Sequence[bytes]],
        memory: int,
        limits: Limits,
        cache: DiskCache | None,
    ) -> None: ...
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
