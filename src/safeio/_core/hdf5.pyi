from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from . import Limits, Source
from ._source import _Int64s

class FieldSpec:
    def __init__(
        self,
        name: bytes,
        dataset: bytes,
        paths: Sequence[bytes],
        axes: Sequence[int],
        dtype: str,
        unpack: bool,
    ) -> None: ...

class SourceBase(Source):
    @property
    def texts(self) -> dict[int, list[int]]: ...

class GroupSource(SourceBase):
    def __init__(
        self,
        paths: Sequence[bytes],
        fields: Sequence[tuple[bytes, bytes]],
        unpack: bool,
        limits: Limits,
    ) -> None: ...
    def key(self, position: int) -> str: ...

class HDF5Source(SourceBase):
    def __init__(self, fields: Sequence[FieldSpec], chunk_memory: int, limits: Limits) -> None: ...
    @property
    def drops_blocks(self) -> bool: ...
    def shuffle_plan(self) -> tuple[_Int64s, int]: ...
    def blocks_read(self) -> list[int]: ...

def is_hdf5(path: bytes) -> bool: ...
def read_headers(
    path: bytes, names: Sequence[bytes] | None, unpack: bool, limits: Limits
) -> list[dict[str, Any]]: ...
def read_array(path: bytes, name: bytes, limits: Limits) -> NDArray[Any]: ...
def read_text(path: bytes, name: bytes, limits: Limits) -> str: ...
def add_plugin_folder(folder: bytes) -> None: ...
