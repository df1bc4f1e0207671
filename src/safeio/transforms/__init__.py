"""Image transforms with torchvision's names, arguments and defaults, run by the native core."""

from safeio.transforms import _base, _originals
from safeio.transforms._affine import RandomAffine, RandomRotation
from safeio.transforms._base import Compose, Views
from safeio.transforms._boxes import (
    ClampBoundingBoxes,
    ConvertBoundingBoxFormat,
    RandomIoUCrop,
    SanitizeBoundingBoxes,
)
from safeio.transforms._channels import RGB, Grayscale
from safeio.transforms._color import ColorJitter, GaussianBlur, RandomGrayscale
from safeio.transforms._containers import Identity, RandomApply, RandomChoice, RandomOrder
from safeio.transforms._crops import FiveCrop, TenCrop
from safeio.transforms._erasing import RandomErasing
from safeio.transforms._geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from safeio.transforms._interpolation import InterpolationMode
from safeio.transforms._lambda import Lambda
from safeio.transforms._learned import AutoAugmentPolicy
from safeio.transforms._levels import (
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from safeio.transforms._mixing import CutMix, MixUp
from safeio.transforms._perspective import RandomPerspective
from safeio.transforms._policies import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from safeio.transforms._scaling import (
    PadTo,
    RandomPhotometricDistort,
    RandomResize,
    RandomShortestSize,
    RandomTranspose,
    RandomZoomOut,
    ScaleJitter,
)
from safeio.transforms._values import (
    ConvertImageDtype,
    Normalize,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPureTensor,
    ToTensor,
)
from safeio.transforms._volumes import RandomFlip, RandomForegroundCrop, RandomGain, RandomNoise

_base.translators.append(_originals.translate)

__all__ = [
    "RGB",
    "AugMix",
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ClampBoundingBoxes",
    "ColorJitter",
    "Compose",
    "ConvertBoundingBoxFormat",
    "ConvertImageDtype",
    "CutMix",
    "FiveCrop",
    "GaussianBlur",
    "Grayscale",
    "Identity",
    "InterpolationMode",
    "Lambda",
    "MixUp",
    "Normalize",
    "PILToTensor",
    "Pad",
    "PadTo",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomFlip",
    "RandomForegroundCrop",
    "RandomGain",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomNoise",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomTranspose",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "TenCrop",
    "ToDtype",
    "ToImage",
    "ToPureTensor",
    "ToTensor",
    "TrivialAugmentWide",
    "Views",
]
