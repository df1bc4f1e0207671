"""The random transforms draw from torchvision's distributions. Both sides are seeded."""

import itertools

import numpy as np
import pytest

from safeio import transforms as T
from support.data import picture
from support.distributions import assert_alike
from support.transforms import differences, ours, theirs, v2

COUNT = 800
WIDTH, HEIGHT = 48, 32
# Each pixel tells where it came from, and its third channel that it is not filler.
PLACES = np.dstack([*np.mgrid[:HEIGHT, :WIDTH] * 5, np.full((HEIGHT, WIDTH), 255)]).astype(np.uint8)


def corners(image):
    first, last = image[0, 0].astype(int), image[-1, -1].astype(int)
    height, width = last[:2] - first[:2]
    return [*first, *last, height, width, height * width, np.arctan2(height, width)]


def hole(image):
    rows, columns = np.nonzero(image[..., 2] == 0)
    if len(rows) == 0:
        return [-1] * 5
    return [rows[0], columns[0], rows[-1] - rows[0], columns[-1] - columns[0], len(rows)]


def motion(image):
    """The affine map that fits best."""
    rows, columns = np.nonzero(image[..., 2])
    places = np.stack([rows - HEIGHT / 2, columns - WIDTH / 2, np.ones(len(rows))], axis=1)
    fit = np.linalg.solve(places.T @ places, places.T @ image[rows, columns, :2])
    return [*fit.ravel().round(4), np.linalg.det(fit[:2]).round(4)]


def colours(image):
    return [*image.mean(axis=(0, 1)), image.std(), np.ptp(image, axis=2).mean()]


def sharpness(image):
    return [np.abs(np.diff(image.astype(int), axis=axis)).mean().round(1) for axis in (0, 1)]


CASES = {
    "RandomResizedCrop": (lambda t: t.RandomResizedCrop(48, interpolation=0), corners),
    "RandomResizedCrop, often falling back": (
        lambda t: t.RandomResizedCrop(48, (0.7, 1), (0.5, 1.1), interpolation=0),
        corners,
    ),
    "RandomCrop": (lambda t: t.RandomCrop((28, 40), padding=3), corners),
    "RandomCrop, padding as needed": (
        lambda t: t.RandomCrop((40, 44), 1, pad_if_needed=True, padding_mode="reflect"),
        corners,
    ),
    "RandomHorizontalFlip": (lambda t: t.RandomHorizontalFlip(0.3), corners),
    "RandomVerticalFlip": (lambda t: t.RandomVerticalFlip(), corners),
    "RandomErasing": (lambda t: t.RandomErasing(0.8), hole),
    "RandomRotation": (lambda t: t.RandomRotation((-10, 50)), motion),
    "RandomAffine": (lambda t: t.RandomAffine(15, (0.3, 0.1), (0.7, 1.2), (0, 20, -9, 0)), motion),
    "RandomAffine, shifting": (lambda t: t.RandomAffine(0, (0.05, 0.1)), motion),
    "RandomAffine, shearing": (lambda t: t.RandomAffine(0, shear=20), motion),
    "ColorJitter": (lambda t: t.ColorJitter(0.3, 1.2, 0.5, 0.2), colours),
    "RandomGrayscale": (lambda t: t.RandomGrayscale(0.3), corners),
    "GaussianBlur": (lambda t: t.GaussianBlur((3, 9)), sharpness),
}


@pytest.mark.parametrize("case", CASES)
def test_draws_are_distributed_as_torchvisions(case):
    make, measure = CASES[case]
    image = picture(WIDTH, HEIGHT) if measure is sharpness else PLACES
    reference = make(v2())
    pytest.importorskip("torch").manual_seed(0)
    expected = np.array([measure(theirs(image, reference)) for _ in range(COUNT)])
    assert len(np.unique(expected, axis=0)) > 1
    assert_alike(np.array([measure(i) for i in ours(image, [make(T)], COUNT, seed=0)]), expected)


def test_colour_changes_come_in_every_order():
    amounts = {"brightness": 1.5, "contrast": 0.5, "saturation": 2.5, "hue": 0.2}
    image = picture(16, 16)
    orders = []
    for order in itertools.permutations(amounts):
        steps = [v2().ColorJitter(**{name: [amounts[name]] * 2}) for name in order]
        orders.append(theirs(image, v2().Compose(steps)))
    jitter = T.ColorJitter(**{name: [amount] * 2 for name, amount in amounts.items()})
    results = ours(image, [jitter], 480, seed=0)
    errors = np.array([[differences(r, order).mean() for order in orders] for r in results])
    assert errors.min(axis=1).max() < 0.2
    counts = np.bincount(errors.argmin(axis=1), minlength=24)
    assert 5 < counts.min() <= counts.max() < 40


def test_erasing_noise_is_standard_normal_in_both_layouts():
    steps = [T.ToDtype("float32"), T.RandomErasing(1, value="random")]
    white = np.full_like(PLACES, 255)
    images = ours(white, steps, 50, seed=0)
    planar = ours(white, steps, 50, seed=0, layout="NCHW")
    np.testing.assert_array_equal(planar.transpose(0, 2, 3, 1), images)
    erased = images[images[..., 0] != 255]
    assert_alike(erased, np.random.default_rng(0).normal(size=erased.shape))
    with_neighbours = np.hstack([erased[1:], erased[:-1]])
    np.testing.assert_allclose(np.cov(with_neighbours.T), np.eye(6), atol=0.05)
