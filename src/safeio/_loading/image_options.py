"""Turns a loader's image keywords into a recipe."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from safeio import _core
from safeio._base.arguments import byte_count, did_you_mean, dtype_name, flag, one_of, whole_number
from safeio._formats.source import Source
from safeio.errors import ConfigError
from safeio.transforms._base import Transforms
from safeio.transforms._compile import Pixels, compile_transforms
from safeio.transforms._recipe import ROLES, Recipe, Role

_LEADING = (Role.IMAGE, Role.VOLUME)  # The roles that the others follow.


def make_recipe(
    source: Source,
    transforms: Transforms | None,
    *,
    roles: Mapping[str, str] | None = None,
    channels: int | None,
    keep_depth: bool = False,
    truncated: str = "raise",
    pad_to: int | None = None,
    exif: bool,
    dtype: Any,
    layout: str,
    reduced_decode: bool,
    cache: int | None,
    seek_memory: int,
) -> Recipe | None:
    """None if all fields are to be delivered as they are stored."""
    channels = None if channels is None else one_of("channels", channels, (1, 3, 4))
    keep_depth = flag("keep_depth", keep_depth)
    fill_truncated = one_of("truncated", truncated, ("raise", "fill")) == "fill"
    channels_last = one_of("layout", layout, ("NCHW", "NHWC", "channels_last")) != "NCHW"
    if dtype is not None:
        dtype = dtype_name("dtype", dtype, ("uint8", "float32", "float16", "bfloat16"))
    pad_to = 0 if pad_to is None else whole_number("pad_to", pad_to, 1, 2**16)
    declared = source._roles()
    by_number = _numbered(roles, declared, source)
    images = [source._stored[field] for field, role in by_number.items() if role in _LEADING]
    first = images[0]
    if cache and not any(image.shape == [-1] for image in images):
        raise ConfigError(f"cache keeps decoded images, but {first.name!r} holds no encoded ones")
    if cache and reduced_decode:
        raise ConfigError("cache keeps images at full size, so it cannot go with reduced_decode")
    if not (roles or declared or pad_to or transforms or _needs_converting(first, channels, dtype)):
        return None
    pixels = {
        field: _pixels(source, field, channels, keep_depth)
        if role == Role.IMAGE
        else Pixels(*_core.targets.stored_voxel_type(source._native, field), volume=True)
        for field, role in by_number.items()
        if role in _LEADING
    }
    if cache and any(p.dtype != "uint8" or p.channels not in (1, 3, 4) for p in pixels.values()):
        raise ConfigError("cache keeps 8-bit grey, RGB and RGBA alone", hint="leave it out")
    recipe = compile_transforms(
        transforms or (), pixels=pixels, roles=by_number, fields=source._stored, dtype=dtype
    )
    if pad_to and (recipe.mixing or Role.VOLUME in by_number.values()):
        raise ConfigError("pad_to cannot go with volumes, MixUp or CutMix")
    return dataclasses.replace(
        recipe,
        pad_to=pad_to,
        keep_depth=keep_depth,
        keep_channels=channels is None,
        fill_truncated=fill_truncated,
        exif=flag("exif", exif),
        channels_last=channels_last,
        reduced_decode=flag("reduced_decode", reduced_decode),
        cache=byte_count("cache", 0 if cache is None else cache),
        seek_memory=byte_count("seek_memory", seek_memory),
    )


def _pixels(source: Source, field: int, channels: int | None, keep_depth: bool) -> Pixels:
    if channels is not None and not keep_depth:
        return Pixels("uint8", channels)
    dtype, stored = _core.stored_pixel_type(source._native_for([field]), field, keep_depth)
    if channels is None:
        return Pixels(dtype, stored)
    plain = dtype == "uint8" and stored <= 4
    if not (plain or stored == channels or (stored in (1, 3, 4) and channels != 4)):
        raise ConfigError(
            f"the images in {source._names[field]!r} have {stored} channels of {dtype}, which "
            f"cannot be made {channels}",
            hint="pass channels=None to keep them as they are stored",
        )
    return Pixels(dtype, channels)


def _needs_converting(field: _core.Field, channels: int | None, dtype: str | None) -> bool:
    if field.encoded_image or dtype not in (None, field.dtype.name):
        return True
    if channels in (3, None) or field.dtype.name != "uint8" or len(field.shape) != 3:
        return False  # Three is the default, and so asks for nothing.
    stored = [side for side in (field.shape[2], field.shape[0]) if side in (1, 3, 4)]
    return stored[:1] not in ([], [channels])


def _numbered(roles: Any, declared: Mapping[str, str], source: Source) -> dict[int, Role]:
    """The roles by the fields' numbers. Unless one is an image or a volume, the first field is."""
    if roles is not None and not isinstance(roles, Mapping):
        raise ConfigError(
            f"roles must map fields to roles, not {roles!r}",
            hint='as in roles={"image": "image", "mask": "mask"}',
        )
    numbered = {}
    for name, role in {**declared, **(roles or {})}.items():
        if name not in source.fields:
            raise ConfigError(
                f"roles names {name!r}, but the fields are {', '.join(map(repr, source.fields))}",
                hint=did_you_mean(name, source.fields),
            )
        numbered[source._names.index(name)] = ROLES[one_of(f"the role of {name!r}", role, ROLES)]
    given = set(numbered.values())
    voxels = given & {Role.VOLUME, Role.VOLUME_MASK}
    if voxels and voxels != given:
        raise ConfigError("roles names volumes beside images or their targets", hint="choose one")
    leader, word = (Role.VOLUME, "volume") if voxels else (Role.IMAGE, "image")
    if leader not in given and numbered.setdefault(0, leader) != leader:
        raise ConfigError(
            f"roles names no {word}, and the first field has another role",
            hint=f'give the role "{word}" to the field that the others belong to',
        )
    if Role.PER_BOX in given and Role.BOXES not in given:
        raise ConfigError('roles has "per_box" without "boxes"', hint="name the boxes' field too")
    return dict(sorted(numbered.items()))
