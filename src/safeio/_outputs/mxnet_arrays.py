"""Arrays as MXNet scripts expect them: NDArrays, or NumPy arrays that have `asnumpy()`."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio.errors import ConfigError

_MXNET_TYPES = {
    np.dtype(name) for name in ("uint8", "int8", "int32", "int64", "float16", "float32", "float64")
}


class Array(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that also has MXNet's `asnumpy()`."""

    def asnumpy(self) -> NDArray[Any]:
        """The same memory as a plain NumPy array."""
        return self.view(np.ndarray)

    def __array_wrap__(self, array: Any, *_: Any, **__: Any) -> Any:
        # Otherwise `mean()` and its like would give arrays of no dimensions, and not numbers.
        return array.view(Array) if array.ndim else array.view(np.ndarray)[()]


def imported_mxnet() -> Any:
    """MXNet, or None if the program has not imported it."""
    module = sys.modules.get("mxnet")
    return module if hasattr(module, "nd") else None


def import_mxnet() -> Any:
    try:
        import mxnet
    except (ImportError, AttributeError, OSError) as error:
        raise ConfigError(
            f'output="mxnet" needs MXNet, which does not import: {error}',
            hint='pip install mxnet==1.9.1 "numpy<1.24", or use output="numpy"',
        ) from error
    return mxnet


def to_mxnet(array: NDArray[Any]) -> Any:
    """An NDArray on the array's memory, which lives until MXNet's engine has finished with it."""
    mxnet = import_mxnet()
    if array.dtype not in _MXNET_TYPES:
        raise ConfigError(f"MXNet has no arrays of {array.dtype}", hint='use output="numpy"')
    if array.size == 0 or array.ndim == 0:
        return mxnet.nd.array(array, dtype=array.dtype)
    return mxnet.nd.from_dlpack(_core.mxnet.lend(np.require(array, requirements=["C", "A", "W"])))


def to_caller(array: NDArray[Any]) -> Any:
    """MXNet's own kind of array if the program has imported it, and otherwise an `Array`."""
    mxnet = imported_mxnet()
    if mxnet is None or array.dtype not in _MXNET_TYPES:
        return array.view(Array)
    converted = to_mxnet(array)
    return converted.as_np_ndarray() if mxnet.util.is_np_array() else converted


def to_numpy(value: Any) -> NDArray[Any]:
    return np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value)


def to_image(name: str, value: Any) -> NDArray[Any]:
    """Numbers of the shape (H, W, C), with gaps only between rows, for the native core."""
    image = to_numpy(value)
    if image.size == 0 and image.ndim < 2:
        return image.reshape(0, 0, 1)
    if image.ndim not in (2, 3) or image.dtype.kind not in "iuf" or max(image.shape) >= 2**31:
        raise ConfigError(
            f"{name} must be an image of the shape (height, width, channels), "
            f"not {image.dtype} of the shape {image.shape}"
        )
    image = image if image.ndim == 3 else image[..., None]
    if not image.dtype.isnative:
        return image.astype(image.dtype.newbyteorder("="), order="C")
    rows_are_whole = image[:1].flags.c_contiguous and image.strides[0] >= image[:1].nbytes
    return image if rows_are_whole and image.flags.aligned else image.copy(order="C")
