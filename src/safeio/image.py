"""MXNet's `mx.image`. Decoding and resizing run on the native core, without the GIL.

Images have the shape (height, width, channels), and sizes are (width, height). Results are MXNet's
NDArrays if the program has imported mxnet, and otherwise NumPy arrays that also have `asnumpy()`.

`interp` is 0 for nearest, 1 for bilinear, 2 for cubic, 3 for area and 4 for Lanczos; 9 is cubic to
enlarge, area to shrink and otherwise bilinear; 10 is one of 0 to 4 at random. Random choices come
from Python's `random`, and are MXNet's for the same seed.
"""

import sys as _sys

from safeio._compat.mxnet.augmenter_lists import (
    CreateAugmenter,
    CreateDetAugmenter,
    CreateMultiRandCropAugmenter,
)
from safeio._compat.mxnet.augmenters import (
    Augmenter,
    CastAug,
    CenterCropAug,
    ForceResizeAug,
    HorizontalFlipAug,
    RandomCropAug,
    RandomOrderAug,
    RandomSizedCropAug,
    ResizeAug,
    SequentialAug,
)
from safeio._compat.mxnet.box_augmenters import (
    DetAugmenter,
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)
from safeio._compat.mxnet.box_iter import ImageDetIter
from safeio._compat.mxnet.colour_augmenters import (
    BrightnessJitterAug,
    ColorJitterAug,
    ColorNormalizeAug,
    ContrastJitterAug,
    HueJitterAug,
    LightingAug,
    RandomGrayAug,
    SaturationJitterAug,
)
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
from safeio._compat.mxnet.image_iter import ImageIter
from safeio._compat.mxnet.rotation import imrotate, random_rotate
from safeio._compat.pickles import publish as _publish

__all__ = [
    "Augmenter",
    "BrightnessJitterAug",
    "CastAug",
    "CenterCropAug",
    "ColorJitterAug",
    "ColorNormalizeAug",
    "ContrastJitterAug",
    "CreateAugmenter",
    "CreateDetAugmenter",
    "CreateMultiRandCropAugmenter",
    "DetAugmenter",
    "DetBorrowAug",
    "DetHorizontalFlipAug",
    "DetRandomCropAug",
    "DetRandomPadAug",
    "DetRandomSelectAug",
    "ForceResizeAug",
    "HorizontalFlipAug",
    "HueJitterAug",
    "ImageDetIter",
    "ImageIter",
    "LightingAug",
    "RandomCropAug",
    "RandomGrayAug",
    "RandomOrderAug",
    "RandomSizedCropAug",
    "ResizeAug",
    "SaturationJitterAug",
    "SequentialAug",
    "center_crop",
    "color_normalize",
    "copyMakeBorder",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "imrotate",
    "random_crop",
    "random_rotate",
    "random_size_crop",
    "resize_short",
    "scale_down",
]

_publish(__name__)

# MXNet spreads these names over two modules, and programs reach them through those too.
image = detection = det = _sys.modules[__name__]
