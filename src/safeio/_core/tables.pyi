from collections.abc import Sequence
from typing import Literal

from . import Limits, Source

class CtfSource(Source):
    def __init__(
        self,
        path: bytes,
        streams: Sequence[tuple[bytes, bytes, int, bool]],
        dtype: str,
        csr: bool,
        sequences: bool | None,
        limits: Limits,
    ) -> None: ...
    @property
    def has_steps(self) -> bool: ...

def infer_streams(path: bytes, limits: Limits) -> list[tuple[str, int, bool]]: ...

class KaldiSource(Source):
    def __init__(
        self,
        path: bytes,
        scp: bool,
        root: bytes,
        targets: bool,
        limits: Limits,
        access: bytes = b"",
    ) -> None: ...
    @property
    def kind(self) -> Literal["arrays", "examples", "chain examples"]: ...
    @property
    def constant_rows(self) -> list[int | None]: ...
    def keys(self, positions: Sequence[int]) -> list[str]: ...
    def layouts(self) -> list[tuple[int, int, list[tuple[str, bool, int, int, int]]]]: ...
