from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._source import Limits, _Buffer, _Notices

def decode(
    file: _Buffer, channels: int, exif: bool, bgr: bool, limits: Limits
) -> tuple[NDArray[np.uint8], _Notices]: ...
def decode_deep(file: _Buffer, exif: bool, limits: Limits) -> tuple[NDArray[Any], _Notices]: ...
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

class Role:
    IMAGE: ClassVar[Role]
    MASK: ClassVar[Role]
    BOXES: ClassVar[Role]
    KEYPOINTS: ClassVar[Role]
    PER_BOX: ClassVar[Role]
    VOLUME: ClassVar[Role]
    VOLUME_MASK: ClassVar[Role]

class Fill:
    def __init__(self, image: Sequence[float], mask: float) -> None: ...

class Padding:
    def __init__(
        self, left: int, top: int, right: int, bottom: int, mode: PadMode, fill: Fill
    ) -> None: ...

class Step:
    @property
    def touches_values(self) -> bool: ...
