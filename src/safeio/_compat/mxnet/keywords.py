"""Reads an iterator's keywords. MXNet passes each through a string, so any form will do."""

from __future__ import annotations

import functools
import inspect
import math
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from safeio._base.arguments import did_you_mean, one_of
from safeio._base.notices import warn
from safeio.errors import ConfigError

Keywords = SimpleNamespace

_INT_MAX = 2**31 - 1
_ANY_SIGN = re.compile(
    r"(mean|std)_[rgba]|scale|rotate|rotate_list|fill_value|device_id|.*seed.*|max_aspect_ratio"
    r"|label_pad_value|label_pad_width"
)
_OFF_AT_MINUS_ONE = ("resize", "min_crop_size", "max_crop_size")
_POSITIVE = ("batch_size", "label_width", "num_parts", "preprocess_threads", "prefetch_buffer")


def read_keywords(
    function: Callable[..., None], given: dict[str, Any], unknown: dict[str, Any]
) -> Keywords:
    """`convert_keywords`, and the checks of `ImageRecordIter`."""
    keywords = convert_keywords(function, given, unknown)
    check_image_input(keywords, "aug_default")
    _check_together(keywords)
    return keywords


def convert_keywords(
    function: Callable[..., None], given: dict[str, Any], unknown: dict[str, Any]
) -> Keywords:
    """The values of `function`'s keywords, each converted to the type that its signature gives."""
    parameters = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    owner = function.__qualname__.partition(".")[0]
    for name in unknown:
        hint = did_you_mean(name, parameters)
        warn(f"{owner} ignores the unknown keyword {name!r}" + f"; {hint}" * bool(hint))
    values = {}
    for name, parameter in parameters.items():
        value = given[name]
        if parameter.default is None and isinstance(value, str) and value == "None":
            value = None
        if parameter.default == -1 and str(value) == "-1":  # It is off, whatever its least.
            values[name] = -1
            continue
        convert = _CONVERTERS.get(parameter.annotation.removesuffix(" | None"))
        absent = value is None and parameter.default is None
        values[name] = value if convert is None or absent else convert(name, value)
    k = Keywords(**values)
    one_of("ctx", k.ctx, ("gpu", "cpu", "cpu_pinned"))
    if "num_parts" in values:
        require(
            k.part_index < k.num_parts,
            f"part_index must be less than num_parts, {k.num_parts}, not {k.part_index}",
        )
    return k


def aspect_range(k: Keywords) -> tuple[float, float]:
    if k.min_aspect_ratio is None:
        return 1 - k.max_aspect_ratio, 1 + k.max_aspect_ratio
    return k.min_aspect_ratio, k.max_aspect_ratio


def _real(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) < 3e38 and not (name == "max_img_size" and number > 0):
        raise ConfigError(f"{name} must be a finite number, not {value!r}")
    least = 1 if name in _POSITIVE else -1 if name in _OFF_AT_MINUS_ONE else 0
    if number < least and not _ANY_SIGN.fullmatch(name):
        raise ConfigError(f"{name} must be at least {least}, not {value!r}")
    return number


def _whole(name: str, value: Any) -> int:
    number = _real(name, value)
    if not number.is_integer():
        raise ConfigError(f"{name} must be a whole number, not {value!r}")
    if "seed" in name:  # These may have more digits than a float holds.
        return (int(value) if str(value).lstrip("-").isdecimal() else int(number)) % 2**64
    if abs(number) > _INT_MAX:
        raise ConfigError(f"{name} must be at most {_INT_MAX:,}, not {value!r}")
    return int(number)


def _flag(name: str, value: Any) -> bool:
    words = {"true": True, "1": True, "false": False, "0": False}
    if isinstance(value, str):
        value = words.get(value.strip().lower(), value)
    return one_of(name, value, (False, True))


def _several(convert: Callable[[str, Any], Any], name: str, value: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        value = re.findall(r"[^\s,()\[\]L]+", value)
    return tuple(convert(name, item) for item in (value if hasattr(value, "__iter__") else [value]))


_CONVERTERS: dict[str, Callable[[str, Any], Any]] = {
    "float": _real,
    "int": _whole,
    "bool": _flag,
    "Sequence[int] | str": functools.partial(_several, _whole),
    "Sequence[float] | str": functools.partial(_several, _real),
}


def require(condition: bool, cause: str) -> None:
    if not condition:
        raise ConfigError(cause)


def check_image_input(k: Keywords, augmenter: str) -> None:
    require(
        len(k.data_shape) == 3 and k.data_shape[0] in (1, 3, 4) and min(k.data_shape) > 0,
        f"data_shape must be (channels, height, width), with 1, 3 or 4 channels, "
        f"not {k.data_shape}",
    )
    one_of("inter_method", k.inter_method, (0, 1, 2, 3, 4, 9, 10))
    one_of("aug_seq", k.aug_seq, (augmenter,))
    one_of("layout", k.layout, ("NCHW", "NHWC"))
    require(k.resize != 0, "resize must be the length of the shorter side, or -1 for none, not 0")


def _check_together(k: Keywords) -> None:
    crop_sizes, scales = (
        (k.min_crop_size, k.max_crop_size),
        (k.min_random_scale, k.max_random_scale),
    )
    require(
        crop_sizes == (-1, -1) or 0 < k.min_crop_size <= k.max_crop_size,
        f"min_crop_size and max_crop_size must be positive and in order, not {crop_sizes}",
    )
    require(min(scales) > 0, f"min_random_scale and max_random_scale must be positive: {scales}")
    require(k.max_img_size >= 1, f"max_img_size must be at least 1, not {k.max_img_size}")
    for name in ("std_r", "std_g", "std_b", "std_a")[: k.data_shape[0]]:
        require(getattr(k, name) != 0, f"{name} must not be 0")
    for name in ("random_h", "random_s", "random_l", "pca_noise"):
        require(k.data_shape[0] > 1 or not getattr(k, name), f"{name} needs colour, not 1 channel")

    least, most = aspect_range(k)
    aspects = f"min_aspect_ratio and max_aspect_ratio give aspects from {least:g} to {most:g}"
    if not k.random_resized_crop:
        require(min(least, most) > -1 and max(least, most) > 0, f"{aspects}, which leave no image")
        return
    require(0 < least <= most, f"{aspects}, but these must be positive and in order")
    require(
        k.min_random_area <= k.max_random_area and k.max_random_area > 0,
        f"min_random_area, {k.min_random_area:g}, and max_random_area, {k.max_random_area:g}, "
        "must be positive and in order",
    )
    clashes = {
        "rand_crop": k.rand_crop,
        "min_random_scale or max_random_scale": scales != (1, 1),
        "min_crop_size or max_crop_size": crop_sizes != (-1, -1),
    }
    for names, clash in clashes.items():
        require(not clash, f"random_resized_crop sets the crop, so it cannot go with {names}")
