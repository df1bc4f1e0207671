from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ._image import Role, Step
from ._source import Field, Source

class Branch:
    def __init__(self, steps: Sequence[Step], parent: int) -> None: ...

class Output:
    def __init__(
        self,
        *,
        field: int,
        role: Role,
        branch: int,
        dtype: str,
        channels_last: bool,
        mean: Sequence[float],
        gain: Sequence[float],
        mean_image: NDArray[np.float32],
    ) -> None: ...

class Recipe:
    def __init__(
        self,
        *,
        branches: Sequence[Branch],
        outputs: Sequence[Output],
        channels: int,
        exif: bool,
        reduced_decode: bool,
        seek_bytes: int,
        cache_bytes: int,
    ) -> None: ...

class Pipeline:
    def __init__(
        self, source: Source, recipe: Recipe | None, batch_size: int, prefetch: int
    ) -> None: ...
    @property
    def fields(self) -> list[Field]: ...
    @property
    def remembered_bytes(self) -> tuple[int, int]: ...
