from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio.errors import DataError

from ._pipeline import Pipeline
from ._source import Source, _Int64s, _Notices

def idle_source(samples: int, microseconds: int) -> Source: ...
def lend_buffers(
    pipeline: Pipeline, allocate: Callable[[int], NDArray[np.uint8]], count: int
) -> None: ...
def recall_buffers(pipeline: Pipeline) -> None: ...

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
        read_timeout: float | None = None,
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
