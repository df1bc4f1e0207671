"""A Python step between native ones."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms._base import Transform, Values
from safeio.transforms._checks import LONGEST_SIDE


@dataclasses.dataclass
class Lambda(Transform):
    """Run `fn` on the loader's threads. It gets an array of (H, W, C), and returns one.

    The array is uint8, or has the type that `keep_depth` keeps. The result may have another size.
    If `fn` has a parameter `rng`, it gets the sample's own `numpy.random.Generator`. Its exception
    becomes a skippable `DataError`.
    """

    _any_pixels = True

    fn: Callable[..., NDArray[Any]]

    def _step(self, values: Values, final: Values) -> _core.Step:
        if not callable(self.fn) or isinstance(self.fn, Transform):
            raise ConfigError(f"it takes a Python function, not {self.fn!r}")
        if values.dtype != values.stored or values.normalized:
            raise ConfigError(
                f"its function gets {values.stored} pixels, so it cannot follow a conversion",
                hint="move it before ToTensor, ToDtype and Normalize, or use map_batch",
            )
        name = getattr(self.fn, "__name__", type(self.fn).__name__)
        return _core.python_step(
            functools.partial(_call, self.fn, _takes_rng(self.fn)), f"Lambda({name})"
        )


def _takes_rng(fn: Callable[..., Any]) -> bool:
    try:
        return "rng" in inspect.signature(fn).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _call(
    fn: Callable[..., Any], takes_rng: bool, image: NDArray[Any], seed: int
) -> NDArray[Any] | str:
    """The function's result as the core takes it, or words for what is wrong with it."""
    dtype, channels = image.dtype, image.shape[2]
    result = fn(image, rng=np.random.default_rng(seed)) if takes_rng else fn(image)
    if not isinstance(result, np.ndarray):
        return "None" if result is None else f"a {type(result).__name__}"
    made = result[..., None] if result.ndim == 2 else result
    fits = made.shape[2:] == (channels,) and made.size and max(made.shape) <= LONGEST_SIDE
    if not fits or made.dtype != dtype:
        return f"{result.dtype} of the shape {result.shape}, for {dtype} with C = {channels}"
    return np.ascontiguousarray(made)
