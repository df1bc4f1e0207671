from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from safeio.errors import DataError

from . import folder as folder
from . import hdf5 as hdf5
from . import mxnet as mxnet
from . import recordio as recordio
from . import tables as tables
from . import tools as tools
from . import vision as vision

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

def idle_source(samples: int, microseconds: int) -> Source: ...
def read_lines(path: bytes, limits: Limits) -> list[tuple[int, str]]: ...
def describe(start: _Buffer) -> str: ...
def decode(
    file: _Buffer, channels: int, exif: bool, bgr: bool, limits: Limits
) -> tuple[NDArray[np.uint8], _Notices]: ...
def read_header(file: _Buffer, limits: Limits) -> dict[str, Any]: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...

class Size:
    def __init__(self, width: int, height: int) -> None: ...

class Filter:
    NEAREST: ClassVar[Filter]
    LINEAR: ClassVar[Filter]
    CUBIC: ClassVar[Filter]
    AREA: ClassVar[Filter]
    LANCZOS: ClassVar[Filter]
    NEAREST_EXACT: ClassVar[Filter]
    ANTIALIASED_LINEAR: ClassVar[Filter]
    ANTIALIASED_CUBIC: ClassVar[Filter]

class PadMode:
    CONSTANT: ClassVar[PadMode]
    EDGE: ClassVar[PadMode]
    REFLECT: ClassVar[PadMode]
    SYMMETRIC: ClassVar[PadMode]

class Padding:
    def __init__(
        self, left: int, top: int, right: int, bottom: int, mode: PadMode, fill: Sequence[int]
    ) -> None: ...

class Step:
    @property
    def touches_values(self) -> bool: ...

class ImageRecipe:
    def __init__(
        self,
        *,
        steps: Sequence[Step],
        channels: int,
        exif: bool,
        dtype: str,
        channels_last: bool,
        mean: Sequence[float],
        gain: Sequence[float],
        mean_image: NDArray[np.float32],
        reduced_decode: bool,
        seek_bytes: int,
        cache_bytes: int,
    ) -> None: ...

class Pipeline:
    def __init__(
        self, source: Source, recipe: ImageRecipe | None, batch_size: int, prefetch: int
    ) -> None: ...
    def lend(self, allocate: Callable[[int], NDArray[np.uint8]], count: int) -> None: ...
    @property
    def fields(self) -> list[Field]: ...
    @property
    def remembered_bytes(self) -> tuple[int, int]: ...

class Run:
    def __init__(
        self,
        pipeline: Pipeline,
        *,
        positions: _Int64s,
        own_rows: int,
        batches: int,
        full: bool,
        seed: int,
        epoch: int,
        first_place: int,
        first_batch: int,
        threads: int,
    ) -> None: ...
    @property
    def inherited(self) -> bool: ...
    def next(
        self,
    ) -> tuple[
        list[NDArray[Any]], list[_Int64s | None], _Int64s, _Int64s, int, list[DataError], _Notices
    ]: ...
    def stop(self) -> None: ...
    def take_stats(self) -> list[int]: ...
