from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Limits, Source
from ._source import _Buffer, _Int64s, _Notices

class Inspector:
    def __init__(self, source: Source, decode: bool) -> None: ...
    def inspect(self, positions: _Int64s) -> dict[str, Any]: ...

class Converter:
    def __init__(
        self,
        limits: Limits,
        *,
        resize: int,
        center_crop: bool,
        antialias: bool,
        channels: int,
        exif: bool,
        png: bool,
        quality: int,
    ) -> None: ...
    def convert(self, file: _Buffer) -> tuple[bytes, _Notices]: ...

def lettering(text: str, width: int, height: int) -> NDArray[np.uint8]: ...
def library_versions() -> list[tuple[str, str]]: ...
