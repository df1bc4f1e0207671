"""The few functions of MXNet's `mx.nd` that input code uses. `safeio.nd` is this module too.

Results are MXNet's NDArrays if the program has imported mxnet, and otherwise NumPy arrays that also
have `asnumpy()`.
"""

from safeio._compat.mxnet.ndarray import array, flip, slice_axis, transpose
from safeio._compat.pickles import publish as _publish

__all__ = ["array", "flip", "slice_axis", "transpose"]

_publish(__name__)
