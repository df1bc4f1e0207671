"""Checks of the arguments that transforms share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.arguments import one_of, whole_number
from safeio.errors import ConfigError
from safeio.transforms._base import Values

Numbers = float | Sequence[float]
Integers = int | Sequence[int]
Fill = Numbers | Mapping[str, Numbers | None] | None

LONGEST_SIDE = 2**28


def _entries(name: str, value: Any, lengths: Sequence[int] | None) -> list[Any]:
    """A sequence's entries. A single value counts as a sequence of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    entries = list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    if len(entries) not in (lengths or range(1, 2**31)):
        counts = " or ".join(map(str, lengths)) if lengths else "1 or more"
        noun = "number" if counts == "1" else "numbers"
        raise ConfigError(f"{name} must be {counts} {noun}, not {value!r}")
    return entries


def numbers(
    name: str,
    value: Any,
    lengths: Sequence[int] | None,
    least: float = -math.inf,
    most: float = math.inf,
) -> list[float]:
    """Finite numbers. Without `lengths`, there may be as many as an image has channels."""
    entries = _entries(name, value, lengths)
    for entry in entries:
        if not isinstance(entry, int | float | np.number) or not -1e30 < entry < 1e30:
            raise ConfigError(f"{name} must be made of finite numbers, not {value!r}")
        if not least <= entry <= most:
            span = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise ConfigError(f"{name} must be {span}, not {value!r}")
    return [float(entry) for entry in entries]


def integers(name: str, value: Any, lengths: Sequence[int], least: int = 1) -> list[int]:
    return [whole_number(name, n, least, LONGEST_SIDE) for n in _entries(name, value, lengths)]


def probability(value: Any) -> float:
    return numbers("p", value, (1,), 0, 1)[0]


def interval(
    name: str, value: Any, least: float = -math.inf, most: float = math.inf
) -> list[float]:
    low, high = numbers(name, value, (2,), least, most)
    if low > high:
        raise ConfigError(f"{name} must be (min, max), not {value!r}")
    return [low, high]


def positive_interval(name: str, value: Any) -> list[float]:
    bounds = interval(name, value)
    if bounds[0] <= 0:
        raise ConfigError(f"{name} must be positive, not {value!r}")
    return bounds


def spread(
    name: str, value: Any, centre: float = 0, least: float = -math.inf, most: float = math.inf
) -> list[float]:
    """(min, max) as given, or a single number's reach to each side of `centre`."""
    if len(numbers(name, value, (1, 2))) == 2:
        return interval(name, value, least, most)
    (reach,) = numbers(name, value, (1,), 0, most)
    return [max(centre - reach, least), centre + reach]


def per_channel(name: str, value: Any, values: Values) -> list[float]:
    given, channels = numbers(name, value, None), len(values.gain)
    if channels and len(given) not in (1, channels):
        raise ConfigError(
            f"{name} has {len(given)} values, but the loader has channels={channels}",
            hint="give one value, or one for each channel",
        )
    return (given * channels)[:channels]


def pixel(name: str, value: Any, values: Values) -> list[int]:
    """The four bytes of the pixel that has `value` where the image has `values`."""
    value = 0 if value is None else value
    numbers(name, value, None, 0, min(255 * gain for gain in (*values.gain, 1)))
    given = zip(per_channel(name, value, values), values.gain, strict=True)
    levels = [int(v) if values.dtype == "uint8" else round(v / gain) for v, gain in given]
    return [*levels, 0, 0, 0, 0][:4]


def _any_pixel(value: Any, values: Values) -> Sequence[float]:
    """As `pixel`, for every type. While that is not known, any number may be right."""
    if values.plain and values.gain:
        return pixel("fill", value, values)
    given = per_channel("fill", 0 if value is None else value, values)
    if len(given) > 4 and len(set(given)) > 1:
        raise ConfigError("fill must be one number for images of more than 4 channels")
    if given and "int" in values.stored:
        span = np.iinfo(values.stored)
        numbers("fill", given, None, span.min * values.gain[0], span.max * values.gain[0])
    return [*(v / gain for v, gain in zip(given, values.gain, strict=True)), 0, 0, 0, 0][:4]


def fill(value: Any, values: Values) -> _core.Fill:
    """A dict goes by role. One plain number fills masks too, and a colour gives them 0."""
    if isinstance(value, Mapping):
        for role in value:
            one_of("a key of fill", role, ("image", "mask", "others"))
        image, mask = (value.get(role, value.get("others")) for role in ("image", "mask"))
    else:
        image, mask = (
            value,
            None if value is None or len(numbers("fill", value, None)) > 1 else value,
        )
        if not values.gain:
            try:
                pixel("fill", image, values)
            except ConfigError as error:
                hint = 'for images that keep their depth, write fill={"image": ...}'
                raise ConfigError(error.cause, hint=hint) from None
    (label,) = numbers("the mask's fill", 0 if mask is None else mask, (1,))
    return _core.Fill(_any_pixel(image, values), label)
