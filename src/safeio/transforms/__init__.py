"""Image transforms with torchvision's names, arguments and defaults, run by the native core."""

from safeio.transforms._affine import RandomAffine, RandomRotation
from safeio.transforms._base import Compose, Views
from safeio.transforms._color import ColorJitter, GaussianBlur, RandomGrayscale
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
from safeio.transforms._values import Normalize, ToDtype, ToImage, ToTensor

__all__ = [
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "InterpolationMode",
    "Normalize",
    "Pad",
    "RandomAffine",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "Resize",
    "ToDtype",
    "ToImage",
    "ToTensor",
    "Views",
]
