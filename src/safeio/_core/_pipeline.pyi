from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._image import Role, Size, Step
from ._source import Field, Source
from .cache import JpegStores

def one_of_lists(lists: Sequence[Sequence[Step]], weights: Sequence[float]) -> Step: ...
def shuffled_lists(lists: Sequence[Sequence[Step]]) -> Step: ...
def corner_crop(size: Size, right: bool, bottom: bool) -> Step: ...
def to_channels(channels: int) -> Step: ...
def python_step(function: Callable[[NDArray[Any], int], NDArray[Any] | str], name: str) -> Step: ...
def stored_pixel_type(source: Source, field: int, keep_depth: bool) -> tuple[str, int]: ...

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
        converts_mask: bool,
        mean: Sequence[float],
        gain: Sequence[float],
        mean_image: NDArray[np.float32],
        stored_dtype: str,
        stored_channels: int,
        channels: int,
    ) -> None: ...

class Mix:
    NONE: ClassVar[Mix]
    MIX_UP: ClassVar[Mix]
    CUT_MIX: ClassVar[Mix]

class Mixing:
    def __init__(
        self,
        *,
        kinds: Sequence[Mix],
        alphas: Sequence[float],
        weights: Sequence[float],
        label_field: int,
        classes: int,
    ) -> None: ...

class Recipe:
    jpeg_stores: JpegStores | None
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
        keep_depth: bool,
        keep_channels: bool,
        fill_truncated: bool,
        mixing: Mixing | None,
        pad_to: int,
    ) -> None: ...

class Pipeline:
    def __init__(
        self,
        source: Source,
        recipe: Recipe | None,
        batch_size: int,
        prefetch: int,
        first_positions: Sequence[int] = (),
    ) -> None: ...
    @property
    def fields(self) -> list[Field]: ...
    @property
    def remembered_bytes(self) -> tuple[int, int]: ...
