import enum
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from safeio.errors import DataError

from ._source import Limits, Source

UNKNOWN: int
DROPPED: int

class Dialect(enum.Enum):
    YOLO = ...
    VOC = ...

class Masks(enum.Enum):
    NONE = ...
    CLASSES = ...
    INSTANCES = ...

class YoloOptions:
    def __init__(self, masks: bool, keypoints: int, keypoint_numbers: int) -> None: ...

class Annotations:
    numeric_keys: bool
    keypoint_count: int
    in_fractions: bool
    has_shapes: bool
    def __init__(self, dialect: Dialect) -> None: ...
    def __len__(self) -> int: ...
    def checksum(self) -> int: ...
    def category_counts(self) -> list[int]: ...
    def name(self, position: int) -> str: ...
    def key(self, position: int) -> str: ...
    def stated_size(self, position: int) -> tuple[int, int]: ...
    def add_yolo(
        self, files: Sequence[tuple[bytes, bytes]], options: YoloOptions, limits: Limits
    ) -> int: ...
    def add_image(
        self, name: bytes, key: bytes, file: bytes, mask: bytes, width: int, height: int
    ) -> None: ...
    def add_object(self, number: int, category: int, box: Sequence[float], flag: bool) -> None: ...
    def add_damage(self, cause: bytes, hint: str, lineno: int | None, missing: bool) -> None: ...

class Selection:
    def __init__(
        self,
        names: Sequence[bytes],
        labels: Sequence[int],
        masks: Masks,
        masks_optional: bool,
        background: int,
        mask_table: Sequence[int],
        keypoints: bool,
        flag: str,
        drop_flagged: bool,
    ) -> None: ...

class AnnotatedSource(Source):
    def __init__(
        self,
        annotations: Annotations,
        root: bytes,
        base_names: bool,
        selection: Selection,
        limits: Limits,
        access: bytes,
    ) -> None: ...
    def audit(self) -> list[DataError]: ...

def read_coco(
    path: bytes, masks: bool, keypoints: bool
) -> tuple[Annotations, list[tuple[int, str]]]: ...
def decode_mask(file: Any, exif: bool, limits: Limits) -> NDArray[Any]: ...
