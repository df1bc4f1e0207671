"""MXNet's `mx.image` functions, on the native core and without the GIL.

Images have the shape (height, width, channels), and sizes are (width, height). Results are MXNet's
NDArrays if the program has imported mxnet, and otherwise NumPy arrays that also have `asnumpy()`.

`interp` is 0 for nearest, 1 for bilinear, 2 for cubic, 3 for area and 4 for Lanczos; 9 is cubic to
enlarge, area to shrink and otherwise bilinear; 10 is one of 0 to 4 at random. Random choices come
from Python's `random`, and are MXNet's for the same seed.
"""

from safeio._compat.mxnet.image import (
    center_crop,
    color_normalize,
    copyMakeBorder,
    fixed_crop,
    imdecode,
    imread,
    imresize,
    random_crop,
    random_size_crop,
    resize_short,
    scale_down,
)
from safeio._compat.pickles import publish as _publish

__all__ = [
    "center_crop",
    "color_normalize",
    "copyMakeBorder",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "random_crop",
    "random_size_crop",
    "resize_short",
    "scale_down",
]

_publish(__name__)
