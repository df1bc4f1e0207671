from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Size, Source, Step
from ._source import _Int64s

def lend(array: NDArray[Any]) -> object: ...
def collect() -> None: ...
def resize(image: NDArray[Any], into: NDArray[Any], interpolation: int) -> None: ...
def border(
    image: NDArray[Any], into: NDArray[Any], left: int, top: int, type: int, values: Sequence[float]
) -> None: ...
def encode(image: NDArray[Any], extension: str, options: Sequence[int]) -> bytes: ...
def geometry(
    size: Size,
    *,
    resize: int,
    inter_method: int,
    rand_crop: bool,
    random_resized_crop: bool,
    random_area: Sequence[float],
    aspect_ratio: Sequence[float],
    random_scale: Sequence[float],
    img_size: Sequence[float],
    crop_size: Sequence[int],
    max_rotate_angle: int,
    rotate_list: Sequence[int],
    max_shear_ratio: float,
    pad: int,
    fill_value: int,
) -> Step: ...
def colour(
    *,
    brightness: float,
    contrast: float,
    saturation: float,
    pca_noise: float,
    random_h: int,
    random_s: int,
    random_l: int,
) -> Step: ...
def lighting(max_random_contrast: float, max_random_illumination: float) -> Step: ...
def relabel(
    images: Source,
    path: bytes,
    ids: _Int64s,
    labels: NDArray[np.float32],
    starts: Sequence[int] = (),
) -> Source:
    """`labels` has a row for each id or, with `starts`, is their labels back to back."""

def detection(
    size: Size,
    *,
    resize: int,
    inter_method: int,
    jitters: Sequence[tuple[float, float]],
    rand_mirror_prob: float,
    rand_pad_prob: float,
    max_pad_scale: float,
    fill_value: int,
    rand_crop_prob: float,
    samplers: Sequence[Sequence[Any]],
    emit_overlap: float | None,
    resize_mode: int,
    label_pad_value: float,
) -> Step: ...
def box_rows(images: Source, room: int, label_width: int, pad_value: float) -> Source: ...
def label_widths(label: NDArray[np.float32]) -> tuple[int, int]:
    """Of a detection label's header, and of each object. A bad label is a SchemaError."""
