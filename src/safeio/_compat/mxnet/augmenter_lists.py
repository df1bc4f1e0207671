"""The functions of `mx.image` that turn keywords into augmenters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from safeio._compat.mxnet import augmenters as plain
from safeio._compat.mxnet import box_augmenters as boxes
from safeio._compat.mxnet import colour_augmenters as colours
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError

# ImageNet's statistics.
_MEAN, _STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_EIGENVALUES = (55.46, 4.794, 1.148)
_EIGENVECTORS = ((-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.814), (-0.5836, -0.6948, 0.4203))


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[plain.Augmenter]:
    """Augmenters that resize, crop, mirror, cast to float32, change colours and normalise.

    Args:
        data_shape: (channels, height, width) of the result.
        resize: The length that the shorter side is first resized to.
        rand_crop: Whether the crop is placed at random, and not in the middle.
        rand_resize: With `rand_crop`, whether its area and aspect are random too.
        mean, std: One value or three, or True for ImageNet's.
        rand_gray: The probability of a grey image.
    """
    size = data_shape[2], data_shape[1]
    chosen: list[plain.Augmenter] = [plain.ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize and not rand_crop:
        raise ConfigError("rand_resize needs rand_crop=True")
    if rand_resize:
        chosen.append(plain.RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        chosen.append(
            (plain.RandomCropAug if rand_crop else plain.CenterCropAug)(size, inter_method)
        )
    if rand_mirror:
        chosen.append(plain.HorizontalFlipAug(0.5))
    return chosen + _values(
        (brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std
    )


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> boxes.DetRandomSelectAug:
    """A random choice among `DetRandomCropAug`s. A list has a value for each of them."""
    given = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    columns = [value if isinstance(value, list) else [value] for value in given]
    lengths = {len(column) for column in columns}
    if len(lengths - {1}) > 1 or 0 in lengths:
        raise ConfigError(
            f"the lists must have one value for each crop, but their lengths are {sorted(lengths)}",
            hint="write a range that all crops share as a tuple",
        )
    rows = ([column[i % len(column)] for column in columns] for i in range(max(lengths)))
    return boxes.DetRandomSelectAug([boxes.DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: float | Sequence[float] = (127, 127, 127),
) -> list[boxes.DetAugmenter]:
    """Augmenters that resize, crop, mirror, pad and stretch, and go on as `CreateAugmenter`'s do.

    `rand_crop` and `rand_pad` are probabilities. The arguments from `min_object_covered` on are
    those of `CreateMultiRandCropAugmenter` and `DetRandomPadAug`.
    """
    chosen: list[boxes.DetAugmenter] = []
    if resize > 0:
        chosen.append(boxes.DetBorrowAug(plain.ResizeAug(resize, inter_method)))
    if rand_crop > 0:
        crop = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        chosen.append(CreateMultiRandCropAugmenter(*crop, skip_prob=1 - rand_crop))
    if rand_mirror:
        chosen.append(boxes.DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        areas = 1.0, float(np.max(area_range))
        pad = boxes.DetRandomPadAug(aspect_ratio_range, areas, max_attempts, pad_val)
        chosen.append(boxes.DetRandomSelectAug(pad, 1 - rand_pad))
    stretch = plain.ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    values = _values((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std)
    return [*chosen, *map(boxes.DetBorrowAug, [stretch, *values])]


def _values(
    jitter: Sequence[float], hue: float, pca_noise: float, rand_gray: float, mean: Any, std: Any
) -> list[plain.Augmenter]:
    mean, std = _statistic("mean", mean, _MEAN), _statistic("std", std, _STD)
    candidates = [
        (True, plain.CastAug()),
        (any(jitter), colours.ColorJitterAug(*jitter)),
        (bool(hue), colours.HueJitterAug(hue)),
        (pca_noise > 0, colours.LightingAug(pca_noise, _EIGENVALUES, _EIGENVECTORS)),
        (rand_gray > 0, colours.RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, colours.ColorNormalizeAug(mean, std)),
    ]
    return [augmenter for wanted, augmenter in candidates if wanted]


def _statistic(name: str, given: Any, usual: Sequence[float]) -> Any:
    if given is None or isinstance(given, bool):
        return np.array(usual) if given else None
    values = to_numpy(given)
    if values.dtype.kind not in "iuf" or values.shape[-1:] not in ((), (1,), (3,)):
        raise ConfigError(f"{name} must be one number, three numbers or True, not {given!r}")
    return values
