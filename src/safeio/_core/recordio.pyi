from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio.errors import DataError

from . import LabelOptions, Limits, Source
from ._source import _Buffer, _Int64s

class RecordSource(Source):
    def __init__(
        self,
        paths: Sequence[tuple[bytes, bytes | None]],
        labels: LabelOptions,
        limits: Limits,
        checksums: bool = True,
    ) -> None: ...
    def scan_labels(
        self, start: int, stop: int
    ) -> tuple[NDArray[Any], _Int64s, _Int64s, list[DataError]]: ...
    def metadata(self) -> list[tuple[str, int]]: ...

class File:
    def __init__(self, path: bytes) -> None: ...
    @property
    def size(self) -> int: ...
    def read_at(self, offset: int, limits: Limits, in_order: bool = False) -> tuple[bytes, int]: ...
    def scan(self) -> NDArray[np.uint64]: ...

def frame(payload: _Buffer) -> bytes: ...
def checksum(payload: _Buffer) -> int: ...
def parse_index(path: bytes, limits: Limits) -> tuple[_Int64s, _Int64s, bytes]: ...
