from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from safeio.errors import DataError

from . import Limits, Source

class DatumSource(Source):
    def __init__(self, path: bytes, bgr: bool, limits: Limits) -> None: ...
    @property
    def holding(self) -> Literal["encoded", "pixels", "floats"]:
        """What the usual record holds."""

    def keys(self, positions: Sequence[int]) -> list[str]: ...
    def scan_labels(
        self, start: int, stop: int
    ) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64], list[DataError]]: ...

def has_signature(start: bytes) -> bool: ...
def parse_blob(content: bytes) -> tuple[list[int], NDArray[np.float32]]:
    """A BlobProto's shape, and as many values. Anything else is a FormatError."""
