"""Turns ImageRecordIter's keywords into a recipe for the engine."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import path_text
from safeio._base.notices import warn
from safeio._compat.mxnet import mean_image
from safeio._compat.mxnet.keywords import Keywords, aspect_range
from safeio._formats.source import Source
from safeio.transforms._recipe import Branch, Output, Recipe

_COLOUR = ("brightness", "contrast", "saturation", "pca_noise", "random_h", "random_s", "random_l")
_MEANS, _STDS = ([f"{kind}_{channel}" for channel in "rgba"] for kind in ("mean", "std"))
# Keywords that only some types of output use, with the values at which they do nothing.
_CENTRING: dict[str, Any] = {"mean_img": "", **dict.fromkeys(_MEANS, 0)}
_SCALING: dict[str, Any] = {
    **dict.fromkeys([*_STDS, "scale"], 1),
    "max_random_contrast": 0,
    "max_random_illumination": 0,
}


def make_recipe(k: Keywords, dtype: str, source: Source) -> Recipe:
    """`source` is read only if a mean image has to be computed."""
    channels = k.data_shape[0]
    steps = _pixel_steps(k)
    pixels = Recipe(
        branches=[Branch(tuple(steps))], channels=channels, exif=k.exif and channels != 4
    )
    if k.mirror or k.rand_mirror:
        steps.append(_core.vision.random_mirror(1 if k.mirror else 0.5))
    if dtype not in ("uint8", "int8") and (k.max_random_contrast or k.max_random_illumination):
        steps.append(_core.mxnet.lighting(k.max_random_contrast, k.max_random_illumination))
    return dataclasses.replace(
        pixels,
        branches=[Branch(steps)],
        outputs=[image_output(k, dtype, source, pixels)],
        channels_last=k.layout == "NHWC",
    )


def image_output(k: Keywords, dtype: str, source: Source, pixels: Recipe) -> Output:
    unused = {"uint8": _CENTRING | _SCALING, "int8": _SCALING}.get(dtype, {})
    if names := [name for name, idle in unused.items() if getattr(k, name) not in (idle, None)]:
        warn(f"with dtype {dtype}, ImageRecordIter ignores {', '.join(names)}, as MXNet does")
    if dtype == "uint8":
        return Output()

    def centre(values: NDArray[np.float32]) -> NDArray[np.float32]:
        return (
            np.trunc(values + np.copysign(np.float32(0.5), values)) if dtype == "int8" else values
        )

    image = None
    if k.mean_img:
        image = centre(_mean_image(k, source, pixels))
        image = np.ascontiguousarray(image.transpose(1, 2, 0) if k.layout == "NHWC" else image)
    gain = (
        []
        if dtype == "int8"
        else (np.float32(k.scale) / _floats(k, _STDS[: pixels.channels])).tolist()
    )
    return Output(
        dtype=dtype, mean=centre(_floats(k, _MEANS)).tolist(), gain=gain, mean_image=image
    )


def _floats(k: Keywords, names: list[str]) -> NDArray[np.float32]:
    return np.array([getattr(k, name) for name in names], np.float32)


def _pixel_steps(k: Keywords) -> list[_core.Step]:
    _, height, width = k.data_shape
    geometry = _core.mxnet.geometry(
        _core.Size(width, height),
        resize=k.resize,
        inter_method=k.inter_method,
        rand_crop=k.rand_crop,
        random_resized_crop=k.random_resized_crop,
        random_area=(k.min_random_area, k.max_random_area),
        aspect_ratio=aspect_range(k),
        random_scale=(k.min_random_scale, k.max_random_scale),
        img_size=(k.min_img_size, min(k.max_img_size, 1e10)),
        crop_size=(k.min_crop_size, k.max_crop_size),
        max_rotate_angle=k.max_rotate_angle,
        rotate_list=k.rotate_list or [k.rotate] * (k.rotate > 0),
        max_shear_ratio=k.max_shear_ratio,
        pad=k.pad,
        fill_value=min(max(k.fill_value, 0), 255),
    )
    colour: dict[str, Any] = {name: getattr(k, name) for name in _COLOUR}
    return [geometry, _core.mxnet.colour(**colour)] if any(colour.values()) else [geometry]


def _mean_image(k: Keywords, source: Source, pixels: Recipe) -> NDArray[np.float32]:
    path = path_text("mean_img", k.mean_img)
    if os.path.exists(path):
        return mean_image.read(path, k.data_shape)
    options = {"threads": k.preprocess_threads, "on_error": k.on_error, "max_errors": k.max_errors}
    return mean_image.create(path, source, pixels, **options)
