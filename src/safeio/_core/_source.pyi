from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_Buffer = bytes | bytearray | memoryview | NDArray[Any]
_Notices = list[tuple[str, str]]
_Int64s = NDArray[np.int64]

class Limits:
    pixels: int
    record_bytes: int
    scans: int
    line_bytes: int
    chunk_bytes: int
    nesting: int

class Field:
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def encoded_image(self) -> bool: ...

class LabelOptions:
    def __init__(self, dtype: str | None, width: int | None) -> None: ...

class Source:
    def __len__(self) -> int: ...
    @property
    def fields(self) -> list[Field]: ...
    @property
    def notices(self) -> _Notices: ...
    def read(self, position: int) -> tuple[list[NDArray[Any]], int, _Notices]: ...
    def locate(self, position: int) -> dict[str, Any]: ...

def is_remark(text: bytes) -> bool:
    """Whether it starts with "#", and not with a sheet's error such as #N/A."""

def read_lines(path: bytes, limits: Limits) -> list[tuple[int, str]]: ...

class Fault:
    OTHER: ClassVar[Fault]
    CUT_SHORT: ClassVar[Fault]

class Content:
    UNKNOWN: ClassVar[Content]
    IMAGE: ClassVar[Content]
    RECORDIO: ClassVar[Content]
    HDF5: ClassVar[Content]
    NUMPY: ClassVar[Content]
    COMPRESSED: ClassVar[Content]
    OTHER: ClassVar[Content]

def identify(start: _Buffer) -> Content: ...
def is_text(start: _Buffer) -> bool: ...
def decode_start(start: _Buffer) -> bytes: ...
def describe(start: _Buffer) -> str: ...
