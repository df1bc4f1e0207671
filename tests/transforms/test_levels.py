"""The steps that change levels and sharpness give torchvision's pixels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeio import ConfigError
from safeio import transforms as T
from support.data import picture
from support.transforms import both, differences, noise, ours

EXACT = {
    "invert": lambda T: T.RandomInvert(1),
    "solarize": lambda T: T.RandomSolarize(128, 1),
    "solarize from a fraction": lambda T: T.RandomSolarize(70.5, 1),
    "solarize all": lambda T: T.RandomSolarize(0, 1),
    "posterize": lambda T: T.RandomPosterize(3, 1),
    "posterize to nothing": lambda T: T.RandomPosterize(0, 1),
    "posterize to all": lambda T: T.RandomPosterize(8, 1),
    "autocontrast": lambda T: T.RandomAutocontrast(1),
    "equalize": lambda T: T.RandomEqualize(1),
    "blur": lambda T: T.RandomAdjustSharpness(0, 1),
    "sharpen": lambda T: T.RandomAdjustSharpness(2.5, 1),
}
OTHERS = {
    "crop": lambda T: T.CenterCrop((17, 21)),
    "cut": lambda T: T.Pad([-1, 0, 0, -2]),
    "mirror": lambda T: T.RandomHorizontalFlip(1),
}
FAINT = picture(71, 45) // 2 + np.uint8([10, 40, 90])


@pytest.mark.parametrize("name", EXACT)
def test_each_gives_torchvisions_pixels(name, instruction_set):
    random = np.random.default_rng(0)
    flat = np.full((20, 30, 3), 77, np.uint8)
    for image in (FAINT, FAINT[..., :1].copy(), flat, noise(random, 2, 9), noise(random, 3, 3)):
        np.testing.assert_array_equal(*both(image, lambda T: [EXACT[name](T)]))


@pytest.mark.parametrize("factor", [0.1, 0.73, 1.9])
def test_sharpness_is_within_one_level(factor):
    gaps = differences(*both(FAINT, lambda T: [T.RandomAdjustSharpness(factor, 1)]))
    assert gaps.max() <= 1
    assert gaps.mean() < 0.01


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*EXACT, *OTHERS]), min_size=2, max_size=6))
def test_each_sees_the_image_at_its_place(names):
    steps = {**EXACT, **OTHERS}
    np.testing.assert_array_equal(*both(FAINT, lambda T: [steps[name](T) for name in names]))


def test_more_steps_than_one_table_takes():
    def make(T):
        return [T.RandomSolarize(250 - 5 * i, 1) for i in range(35)] + [T.RandomEqualize(1)]

    np.testing.assert_array_equal(*both(FAINT, make))


@pytest.mark.parametrize("name", EXACT)
def test_alpha_is_left_alone(name):
    alpha = noise(np.random.default_rng(0), 71, 45, 1)
    result = ours(np.dstack([FAINT, alpha]), [EXACT[name](T)])
    np.testing.assert_array_equal(result, np.dstack([ours(FAINT, [EXACT[name](T)]), alpha]))


@pytest.mark.parametrize(
    "make", [lambda p: T.RandomInvert(p), lambda p: T.RandomAdjustSharpness(3, p)]
)
def test_p_is_the_chance(make):
    changed = (ours(FAINT[:8, :8], [make(0.3)], 2000) != FAINT[:8, :8]).any(axis=(1, 2, 3))
    assert changed.mean() == pytest.approx(0.3, abs=0.04)


def test_a_threshold_has_the_units_of_its_place():
    def make(T):
        torch = pytest.importorskip("torch")
        return [T.ToDtype(torch.float32, scale=True), T.RandomSolarize(0.4, 1)]

    np.testing.assert_allclose(*both(FAINT, make), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [T.RandomPosterize(9)], "bits"),
        (lambda: [T.RandomSolarize(256)], "threshold must be at most 255"),
        (lambda: [T.ToTensor(), T.RandomSolarize(128)], "threshold must be at most 1"),
        (lambda: [T.RandomAdjustSharpness(-1)], "sharpness_factor"),
        (lambda: [T.Normalize(0.5, 0.5), T.RandomEqualize()], "cannot follow Normalize"),
        (lambda: [T.ToDtype("float32"), T.RandomInvert()], "without scale=True"),
    ],
)
def test_what_would_be_wrong_is_refused(make, message):
    with pytest.raises(ConfigError, match=message):
        ours(FAINT, make())
