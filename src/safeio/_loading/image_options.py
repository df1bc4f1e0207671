"""Turns a loader's image keywords into a recipe."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from safeio._base.arguments import byte_count, dtype_name, flag, one_of
from safeio._formats.source import Source
from safeio.errors import ConfigError
from safeio.transforms._base import Transforms
from safeio.transforms._compile import compile_transforms
from safeio.transforms._recipe import Recipe


def make_recipe(
    source: Source,
    transforms: Transforms | None,
    *,
    roles: Mapping[str, str] | None = None,
    channels: int,
    exif: bool,
    dtype: Any,
    layout: str,
    reduced_decode: bool,
    cache: int | None,
    seek_memory: int,
) -> Recipe | None:
    """None if the first field is to be delivered as it is stored."""
    channels = one_of("channels", channels, (1, 3, 4))
    channels_last = one_of("layout", layout, ("NCHW", "NHWC", "channels_last")) != "NCHW"
    if dtype is not None:
        dtype = dtype_name("dtype", dtype, ("uint8", "float32", "float16", "bfloat16"))
    first = source._stored[0]
    if cache and not first.encoded_image:
        raise ConfigError(f"cache keeps decoded images, but {first.name!r} holds no encoded ones")
    if cache and reduced_decode:
        raise ConfigError("cache keeps images at full size, so it cannot go with reduced_decode")
    if not first.encoded_image and not transforms and dtype in (None, first.dtype.name):
        return None
    return dataclasses.replace(
        compile_transforms(transforms or (), channels=channels, dtype=dtype),
        exif=flag("exif", exif),
        channels_last=channels_last,
        reduced_decode=flag("reduced_decode", reduced_decode),
        cache=byte_count("cache", 0 if cache is None else cache),
        seek_memory=byte_count("seek_memory", seek_memory),
    )
