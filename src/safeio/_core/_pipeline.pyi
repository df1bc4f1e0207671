from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ._image import Step
from ._source import Field, Source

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
