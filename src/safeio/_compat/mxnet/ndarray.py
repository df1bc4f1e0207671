"""The functions of `mx.nd` that input code uses. Each gives a contiguous copy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from safeio._outputs.mxnet_arrays import to_caller, to_numpy


def array(source_array: Any, ctx: Any = None, dtype: Any = None) -> Any:
    """An NDArray keeps its type, and all else becomes float32, unless `dtype` is given.

    `ctx` is accepted, and has no effect.
    """
    if dtype is None and not hasattr(source_array, "asnumpy"):
        dtype = np.float32
    return to_caller(np.array(to_numpy(source_array), dtype, order="C", ndmin=1))


def transpose(data: Any, axes: Sequence[int] | None = None) -> Any:
    """The axes in the order `axes`, or by default reversed."""
    return to_caller(to_numpy(data).transpose(axes or None).copy())


def flip(data: Any, axis: int | tuple[int, ...]) -> Any:
    """The elements reversed along one axis or several."""
    return to_caller(np.flip(to_numpy(data), axis).copy())


def slice_axis(data: Any, axis: int, begin: int, end: int | None) -> Any:
    """The elements from `begin` up to `end` along one axis."""
    return to_caller(to_numpy(data).swapaxes(0, axis)[begin:end].swapaxes(0, axis).copy())
