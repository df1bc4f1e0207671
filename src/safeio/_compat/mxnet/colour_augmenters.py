"""The augmenters of `mx.image` that change colours. They give floats, and never clamp them."""

from __future__ import annotations

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._compat.mxnet.augmenters import Augmenter, RandomOrderAug
from safeio._compat.mxnet.image import color_normalize
from safeio._outputs.mxnet_arrays import to_caller, to_numpy
from safeio.errors import ConfigError

# NTSC's YIQ, in which hue is an angle. The first row gives grey.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])


def _floats(src: Any) -> NDArray[Any]:
    values = to_numpy(src)
    return values if values.dtype.kind == "f" else values.astype(np.float32)


def _rgb(src: Any) -> NDArray[Any]:
    values = _floats(src)
    if values.ndim != 3 or values.shape[2] != 3:
        raise ConfigError(f"src must be an RGB image of (height, width, 3), not of {values.shape}")
    return values


def _mixed(src: Any, matrix: Any) -> Any:
    """Each row of `matrix` has the shares of red, green and blue in one channel of the result."""
    values = _rgb(src)
    pixels = values.reshape(-1, 3) @ np.asarray(matrix, values.dtype).T
    return to_caller(pixels.reshape(values.shape))


def _factor(most: float) -> float:
    return 1 + float(random.uniform(-most, most))


class BrightnessJitterAug(Augmenter):
    """Multiplies by a factor within 1 -/+ `brightness`."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: Any) -> Any:
        return to_caller(_floats(src) * _factor(self.brightness))


class ContrastJitterAug(Augmenter):
    """Scales the distance from the image's mean grey by a factor within 1 -/+ `contrast`."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: Any) -> Any:
        values, factor = _rgb(src), _factor(self.contrast)
        grey = float(values.mean(0, np.float64).mean(0) @ _TO_YIQ[0])
        return to_caller(values * factor + (1 - factor) * grey)


class SaturationJitterAug(Augmenter):
    """Scales each pixel's distance from its grey by a factor within 1 -/+ `saturation`."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: Any) -> Any:
        factor = _factor(self.saturation)
        return _mixed(src, factor * np.eye(3) + (1 - factor) * _TO_YIQ[0])


class HueJitterAug(Augmenter):
    """Turns the hue by up to `hue` half turns, either way."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: Any) -> Any:
        angle = math.pi * random.uniform(-self.hue, self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        return _mixed(
            src, _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ
        )


class ColorJitterAug(RandomOrderAug):
    """Jitters brightness, contrast and saturation, in random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        amounts = {
            BrightnessJitterAug: brightness,
            ContrastJitterAug: contrast,
            SaturationJitterAug: saturation,
        }
        super().__init__(kind(amount) for kind, amount in amounts.items() if amount > 0)


class LightingAug(Augmenter):
    """Adds noise of the deviation `alphastd` along principal colours. It draws from `np.random`."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: Any) -> Any:
        values, weights = _rgb(src), np.random.normal(0, self.alphastd, 3)
        noise = to_numpy(self.eigvec) @ (weights * to_numpy(self.eigval))
        return to_caller(values + noise.astype(values.dtype))


class RandomGrayAug(Augmenter):
    """Makes all three channels grey, with the probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any) -> Any:
        return _mixed(src, [[0.21, 0.72, 0.07]] * 3) if random.random() < self.p else src


class ColorNormalizeAug(Augmenter):
    """Subtracts `mean` and divides by `std`, as `color_normalize` does. Either may be None."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        if std is not None and not to_numpy(std).all():
            raise ConfigError(f"std must not be 0, but it is {to_numpy(std).tolist()}")
        self.mean, self.std = mean, std

    def __call__(self, src: Any) -> Any:
        return color_normalize(src, self.mean, self.std)
