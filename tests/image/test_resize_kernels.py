"""The resize kernels against torchvision and cv2, on noise, where every wrong weight shows."""

import functools

import cv2
import numpy as np
import pytest

from safeio import transforms as T
from support.transforms import differences, noise, ours, theirs, v2

# (width, height) before and after.
EXTREMES = [
    ((1, 1), (5, 7)),
    ((9, 7), (1, 1)),
    ((2, 2), (301, 3)),
    ((3000, 3), (2, 3)),
    ((3, 3000), (4, 7)),
    ((700, 20), (33, 61)),
    ((128, 96), (64, 48)),
    ((129, 96), (43, 32)),
    ((64, 48), (64, 31)),
    ((64, 48), (65, 48)),
    ((500, 375), (341, 256)),
]


@functools.cache
def cases():
    random = np.random.default_rng(0)
    drawn = np.exp(random.uniform(0, np.log(200), (25, 2, 2))).astype(int).tolist()
    return [
        (noise(random, *before, channels), (height, width))
        for before, (width, height) in EXTREMES + drawn
        for channels in (1, 3, 4)
    ]


@functools.cache
def torchvisions(mode):
    return [theirs(image, v2().Resize(size, mode)) for image, size in cases()]


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_antialiased_is_torchvisions(mode, instruction_set):
    for (image, size), expected in zip(cases(), torchvisions(mode), strict=True):
        wrong = differences(ours(image, [T.Resize(size, mode)]), expected)
        assert wrong.max() == 0, (image.shape, size, wrong.max(), wrong.mean())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_is_torchvisions(mode):
    for (image, size), expected in zip(cases(), torchvisions(mode), strict=True):
        wrong = differences(ours(image, [T.Resize(size, mode)]), expected)
        assert wrong.max() == 0, (image.shape, size, (wrong > 0).mean())


def opencvs(image, size, flag):
    return cv2.resize(image, size[::-1], interpolation=flag).reshape(*size, -1)


def test_plain_bilinear_is_opencvs(instruction_set):
    for image, size in cases():
        result = ours(image, [T.Resize(size, antialias=False)])
        wrong = differences(result, opencvs(image, size, cv2.INTER_LINEAR))
        assert wrong.max() == 0, (image.shape, size, wrong.max(), wrong.mean())


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_each_scale_up_to_where_taps_outreach_a_vector(channels, instruction_set):
    random = np.random.default_rng(3)
    for width in range(100, 501, 3):
        image = noise(random, width, 3, channels)
        result = ours(image, [T.Resize((4, 100), antialias=False)])
        assert np.array_equal(result, opencvs(image, (4, 100), cv2.INTER_LINEAR)), width


@pytest.mark.parametrize(
    ("mode", "flag", "most"),
    [
        ("nearest", cv2.INTER_NEAREST, 0),
        ("nearest-exact", cv2.INTER_NEAREST_EXACT, 0),
        ("bicubic", cv2.INTER_CUBIC, 1),  # Builds of OpenCV differ by this much.
        ("lanczos", cv2.INTER_LANCZOS4, 1),
    ],
)
def test_other_plain_filters_are_opencvs(mode, flag, most):
    image = noise(np.random.default_rng(1), 83, 61)
    for size in [(32, 48), (100, 122)]:
        result = ours(image, [T.Resize(size, mode, antialias=False)])
        assert differences(result, opencvs(image, size, flag)).max() <= most


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "nearest"])
def test_a_window_has_the_pixels_of_the_whole(mode, antialias, instruction_set):
    random = np.random.default_rng(2)
    for image, (height, width) in cases()[::2]:
        resize = T.Resize((height, width), mode, antialias=antialias)
        left, right = np.sort(random.choice(width + 1, 2, replace=False))
        top, bottom = np.sort(random.choice(height + 1, 2, replace=False))
        window = ours(image, [resize, T.Pad([-left, -top, right - width, bottom - height])])
        wrong = differences(window, ours(image, [resize])[top:bottom, left:right])
        assert wrong.max() == 0, (image.shape, resize, wrong.max(), wrong.mean())
