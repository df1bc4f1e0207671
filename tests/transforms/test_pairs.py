"""A second image that is some times as large as the first, as in super-resolution."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio import transforms as T
from support.data import encode, picture
from support.roles import through, write_fields

SMALL = picture(30, 22)
ROLES = {"roles": {"image": "image", "large": "image"}}


def enlarged(images, scale, axes=(1, 2)):
    return images.repeat(scale, axes[0]).repeat(scale, axes[1])


STEPS = [
    T.RandomCrop(12, pad_if_needed=True),
    T.CenterCrop((9, 14)),
    T.Pad((1, 2, 3, 0), 9),
    T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(),
    T.RandomTranspose(),
    T.RandomZoomOut(side_range=(1, 1.5)),
    T.ColorJitter(0.3, saturation=0.3),
    T.RandomErasing(1),
    T.Lambda(np.invert),
]


@given(st.lists(st.sampled_from(STEPS), max_size=4), st.integers(1, 4), st.booleans())
def test_it_gets_the_same_window_scaled(steps, scale, encoded):
    large = enlarged(SMALL, scale, (0, 1))
    large = encode(large, ".png") if encoded else large
    batch = through([*steps, T.CenterCrop(10)], 3, ROLES, image=SMALL, large=large)
    np.testing.assert_array_equal(batch["large"], enlarged(batch["image"], scale))


@pytest.mark.parametrize(
    "step",
    [
        T.RandomResizedCrop(16, (0.5, 1)),
        T.RandomAffine(40, (0.1, 0.1), (0.8, 1.2), interpolation="bilinear"),
    ],
)
def test_a_spot_stays_in_one_place(step):
    def spot(scale):
        y, x = (np.mgrid[: 24 * scale, : 24 * scale] + 0.5) / scale
        return (255 * np.exp(-((x - 13) ** 2 + (y - 11) ** 2) / 4)).astype(np.uint8)

    def centres(images):
        weights = images[..., 0] / images[..., 0].sum((1, 2), keepdims=True)
        places = (np.indices(weights.shape[1:]) + 0.5) / weights.shape[1]
        return np.einsum("byx,ayx->ba", weights, places)

    batch = through([step], 8, ROLES, image=spot(1), large=spot(4))
    np.testing.assert_allclose(centres(batch["large"]), centres(batch["image"]), atol=0.004)


def test_a_pair_of_another_ratio_is_skipped(tmp_path):
    sizes = [(60, 44), (60, 44), (90, 66), (61, 44), (60, 44)]
    large = [encode(picture(*size)) for size in sizes]
    source = write_fields(tmp_path / "a.h5", image=[encode(SMALL)] * 5, large=large)
    loader = safeio.Loader(source, 5, transforms=[T.RandomCrop(8)], on_error="skip", **ROLES)
    (batch,) = loader
    assert (batch.index.tolist(), batch["large"].shape) == ([0, 1, 4], (3, 3, 16, 16))
    assert "'large' is 90x66, but the image 'image' is 30x22" in str(loader.errors[0])
