from collections.abc import Sequence
from typing import ClassVar

from . import Fill, Filter, Padding, Size, Step

_Range = Sequence[float]  # (min, max)

class Resizing:
    def __init__(self, filter: Filter, as_torchvision: bool) -> None: ...

class Canvas:
    def __init__(self, filter: Filter, fill: Fill, centre: Sequence[float] | None) -> None: ...

class Patch:
    def __init__(
        self, probability: float, scale: _Range, ratio: _Range, count: Sequence[int]
    ) -> None: ...

class Stretching:
    def __init__(
        self,
        scale_probability: float,
        scale: _Range,
        scale_is_area: bool,
        aspect_probability: float,
        aspect: _Range,
    ) -> None: ...

class LevelChange:
    INVERT: ClassVar[LevelChange]
    SOLARIZE: ClassVar[LevelChange]
    POSTERIZE: ClassVar[LevelChange]
    AUTOCONTRAST: ClassVar[LevelChange]
    EQUALIZE: ClassVar[LevelChange]

class Convention:
    TORCHVISION: ClassVar[Convention]
    TORCHVISION_FILL: ClassVar[Convention]
    PILLOW: ClassVar[Convention]

class Brush:
    def __init__(self, filter: Filter, convention: Convention, fill: Fill) -> None: ...

class Magnitude:
    def __init__(
        self,
        levels: Sequence[float],
        deviation: float,
        most: float,
        slope: float,
        offset: float,
        either_sign: bool,
        whole: bool,
        bounds: _Range,
    ) -> None: ...

class OperationKind:
    __members__: ClassVar[dict[str, OperationKind]]

class Operation:
    def __init__(
        self,
        kind: OperationKind,
        probability: float,
        magnitude: Magnitude,
        brushes: Sequence[Brush],
    ) -> None: ...

def resize_to(size: Size, how: Resizing) -> Step: ...
def resize_shorter(shorter: int | None, longest: int | None, how: Resizing) -> Step: ...
def center_crop(size: Size, pad_if_needed: bool) -> Step: ...
def random_crop(size: Size, padding: Padding, pad_if_needed: bool) -> Step: ...
def random_resized_crop(size: Size, scale: _Range, ratio: _Range, how: Resizing) -> Step: ...
def random_mirror(probability: float) -> Step: ...
def random_vertical_flip(probability: float) -> Step: ...
def border(padding: Padding) -> Step: ...
def random_rotation(degrees: _Range, expand: bool, canvas: Canvas) -> Step: ...
def random_affine(
    degrees: _Range,
    translate: Sequence[float],
    scale: _Range,
    shear_x: _Range,
    shear_y: _Range,
    canvas: Canvas,
) -> Step: ...
def colour_jitter(
    brightness: _Range, contrast: _Range, saturation: _Range, hue: _Range
) -> Step: ...
def random_grey(probability: float) -> Step: ...
def gaussian_blur(kernel: Size, sigma: _Range) -> Step: ...
def erase_pixels(patch: Patch, fill: Sequence[int]) -> Step: ...
def erase_values(
    patch: Patch, means: Sequence[float], deviations: Sequence[float], flat: bool
) -> Step: ...
def random_levels(probability: float, kind: LevelChange, amount: float) -> Step: ...
def random_sharpness(probability: float, factor: float) -> Step: ...
def random_perspective(distortion: float, probability: float, brush: Brush) -> Step: ...
def resize_keeping_ratio(
    size: Size, longest: float, stretching: Stretching, how: Resizing
) -> Step: ...
def crop_or_pad(size: Size, border: Padding, at_random: bool) -> Step: ...
def policy(
    choices: Sequence[Sequence[Operation]], count: int, weights: Sequence[float]
) -> Step: ...
def augmix(operations: Sequence[Operation], width: int, depth: int, alpha: float) -> Step: ...
