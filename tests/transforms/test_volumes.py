"""Patches of volumes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import safeio
from safeio import transforms as T
from support.roles import through

SIDES = (9, 12, 14)
PLACES = np.arange(np.prod(SIDES), dtype=np.int16).reshape(SIDES)

STEPS = [T.RandomFlip(0), T.RandomFlip(1), T.RandomFlip(2), T.RandomApply([T.RandomFlip(-1)])]


@given(
    st.lists(st.sampled_from(STEPS), max_size=3),
    st.sampled_from(["none", "first", "last"]),
    st.sampled_from(["i2", "f4", "f8"]),
    st.sampled_from([None, "float32"]),
)
def test_a_patch_is_a_box_of_the_volume_and_of_its_mask(steps, channels, stored, dtype):
    def with_channels(array):
        if channels == "none":
            return array
        return np.stack([array, -array], 0 if channels == "first" else -1)

    steps = [*steps, T.RandomCrop((7, 8, 9)), *steps, T.RandomCrop((5, 6, 5))]
    volume = with_channels(PLACES).astype(stored)
    batch = through(steps, 3, {"dtype": dtype}, volume=volume, volume_mask=PLACES)
    assert (batch["volume"].dtype, batch["volume_mask"].dtype) == (dtype or stored, np.int16)
    for patch, mask in zip(*batch, strict=True):
        np.testing.assert_array_equal(patch, with_channels(mask))
        for axis, place in enumerate(np.unravel_index(mask, SIDES)):
            assert np.unique(np.diff(place, axis=axis)).tolist() in ([1], [-1])
            assert len(np.unique(place)) == mask.shape[axis] == (5, 6, 5)[axis]


def test_fixed_steps_are_numpys():
    steps = [T.RandomFlip(0, 1), T.CenterCrop((4, 6, 8)), T.RandomFlip(2, 1), T.Normalize(100, 50)]
    wanted = (PLACES[::-1][2:6, 3:9, 3:11][..., ::-1] - 100) / 50
    np.testing.assert_allclose(through(steps, volume=PLACES)[0][0], wanted, atol=1e-5)


def test_every_corner_is_as_likely():
    corners = through([T.RandomCrop((8, 10, 11))], 1200, volume=PLACES)[0][:, 0, 0, 0]
    counts = np.unique(corners, return_counts=True)[1]
    assert len(counts) == 2 * 3 * 4 and stats.chisquare(counts).pvalue > 0.001


def test_a_crop_around_an_object_takes_each_label_alike():
    mask = np.zeros((1, 30, 30, 30), np.uint8)
    mask[0, 1, 2, 28], mask[0, 20:26, 20:26, 3:9] = 1, 2
    steps = [T.RandomFlip(0), T.RandomFlip(2), T.RandomForegroundCrop(3, p=0.6)]
    patches = through(steps, 1000, volume=mask.astype("f4"), volume_mask=mask)["volume_mask"]
    centres = patches[:, 0, 1, 1, 1]
    assert [np.mean(centres == label) for label in (1, 2)] == pytest.approx([0.3, 0.3], abs=0.05)
    empty = through(steps, 4, volume=PLACES, volume_mask=PLACES * 0)
    assert empty["volume"].shape == (4, 3, 3, 3)


def test_gain_and_noise_act_in_the_units_of_their_place():
    volume = np.full((2, 8, 8, 8), 30, np.int16)
    normalize = T.Normalize((10, 20), (2, 5))
    gains = through([normalize, T.RandomGain((2, 3), 0.5)], 400, volume=volume)[0]
    factors = gains[:, 0, 0, 0, 0] / 10
    np.testing.assert_allclose(gains[:, 1, 3, 4, 5], 2 * factors, rtol=1e-5)
    assert np.mean(factors == 1) == pytest.approx(0.5, abs=0.08)
    assert stats.kstest(factors[factors != 1] - 2, "uniform").pvalue > 0.001

    noisy = through([T.RandomNoise(4, 1), normalize], 4, volume=volume)[0]
    assert stats.kstest((noisy[:, 0].ravel() - 10) / 2, "norm").pvalue > 0.001
    assert noisy[:, 1].std() == pytest.approx(0.8, rel=0.05)


@pytest.mark.parametrize(
    ("code", "sample", "message"),
    [
        ("RandomCrop((4, 4, 4))", {"image": PLACES[0].astype("u1")}, 'the role "volume"'),
        ("RandomCrop((4, 4))", {"volume": PLACES}, "size must be 1 or 3 numbers"),
        ("RandomCrop(10)", {"volume": PLACES}, r"is \(9, 12, 14\), smaller than the crop"),
        ("RandomCrop(4, 1)", {"volume": PLACES}, "not padded"),
        ("Resize(4)", {"volume": PLACES}, "not volumes"),
        ("FiveCrop(4)", {"volume": PLACES}, "no views"),
        ("RandomNoise()", {"volume": PLACES}, 'dtype="float32"'),
        ("RandomApply([CenterCrop(4)])", {"volume": PLACES}, "must have one size"),
        ("Identity()", {"volume": PLACES[0]}, "holds no volumes"),
        ("Identity()", {"volume": PLACES, "volume_mask": PLACES[1:]}, "must have one size"),
        ("Identity()", {"volume": PLACES, "mask": PLACES[0]}, "volumes beside images"),
    ],
)
def test_refusals(code, sample, message):
    with pytest.raises(safeio.SafeIOError, match=message):
        through([eval(code, vars(T))], 20, **sample)
