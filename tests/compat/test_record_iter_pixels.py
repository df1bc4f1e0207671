"""The colour and warp operations under `ImageRecordIter`, against cv2 and NumPy."""

import itertools

import cv2
import numpy as np
import pytest

import safeio
from support.data import encode, picture, write_rec

GREY = np.array([0.114, 0.587, 0.299])


def run(tmp_path, image, count=12, **keywords):
    rec = write_rec(tmp_path / "a.rec", [encode(image, ".png")] * count)
    options = {"data_shape": np.roll(image.shape, 1), "dtype": "uint8", "layout": "NHWC"}
    iterator = safeio.ImageRecordIter(path_imgrec=rec, batch_size=count, **options | keywords)
    return iterator.next().data[0].asnumpy()


def fitted_factor(result, colours, towards):
    """The factor of a blend, from the values that it did not clamp."""
    free = (result > 0) & (result < 255)
    before, after = (colours - towards)[free], (result - towards)[free]
    return (before * after).sum() / (before**2).sum()


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_each_blend(tmp_path, instruction_set, name, channels):
    image = picture(37, 29, channels=channels)
    results = run(tmp_path, image, mirror=True, **{name: 0.6})[:, :, ::-1]
    colours = image[..., :3].astype(float)
    grey = np.rint(colours @ GREY)[..., None] if channels > 1 else colours
    if name == "saturation" and channels == 1:
        assert (results == image).all()
        return
    towards = {"brightness": 0, "contrast": grey.mean(), "saturation": grey}[name]
    factors = [fitted_factor(result[..., :3], colours, towards) for result in results]
    assert 0.39 < min(factors) < 0.9 and 1.1 < max(factors) < 1.61
    for result, factor in zip(results, factors, strict=True):
        error = result[..., :3] - (towards + factor * (colours - towards)).clip(0, 255)
        assert np.quantile(np.abs(error), 0.95) < 0.6
        assert np.abs(error).max() < 1.2  # Where a grey is all but a tie.
        np.testing.assert_array_equal(result[..., 3:], image[..., 3:])


def test_pca_noise_is_one_offset_a_channel(tmp_path, instruction_set):
    image = picture(37, 29)
    middle = np.abs(image.astype(int) - 128).max(axis=2) < 40
    results = run(tmp_path, image, pca_noise=0.5).astype(int)
    offsets = (results - image)[:, middle][:, 0]
    assert np.abs(offsets).max() > 10
    np.testing.assert_array_equal(results, (image + offsets[:, None, None]).clip(0, 255))


@pytest.mark.parametrize("width", [1, 15, 16, 67])
def test_instruction_sets_agree(tmp_path, instruction_set, width):
    jitter = dict.fromkeys(["brightness", "contrast", "saturation", "pca_noise"], 0.8)
    results = run(tmp_path, picture(width, 9), **jitter)
    safeio._core.use_instruction_set("")
    np.testing.assert_array_equal(results, run(tmp_path, picture(width, 9), **jitter))


@pytest.mark.parametrize("strength", [0.4, 1.5, 40])
def test_integer_and_float_arithmetic_agree(tmp_path, strength):
    """RGB takes integers where it can, and RGBA takes floats."""
    image = picture(300, 64, channels=4)
    jitter = dict.fromkeys(["brightness", "contrast", "saturation"], strength)
    floats = run(tmp_path, image, count=30, pca_noise=0.3, **jitter)[..., :3].astype(int)
    integers = run(tmp_path, image[..., :3], count=30, pca_noise=0.3, **jitter)
    assert np.abs(floats - integers).mean() < (0.05 if strength < 1 else 0.5)


def test_a_hue_shift_is_opencvs_and_keeps_alpha(tmp_path):
    image = picture(37, 29, channels=4)
    hls = cv2.cvtColor(image[..., :3].copy(), cv2.COLOR_RGB2HLS).astype(int)
    candidates = [
        cv2.cvtColor(
            np.add(hls, [h, 0, 0]).clip(0, [180, 255, 255]).astype("u1"), cv2.COLOR_HLS2RGB
        )
        for h in range(-20, 21)
    ]
    results = run(tmp_path, image, random_h=20).astype(int)
    assert len(np.unique(results, axis=0)) > 5
    for result in results:
        assert min(np.abs(result[..., :3] - candidate).mean() for candidate in candidates) < 0.5
        np.testing.assert_array_equal(result[..., 3], image[..., 3])


@pytest.mark.parametrize(("method", "degrees"), [*itertools.product([0, 1, 2, 4], [25, 200])])
def test_a_window_of_a_warp_is_part_of_the_whole(tmp_path, method, degrees):
    image, options = picture(150, 110), {"rotate": degrees, "inter_method": method, "count": 1}
    (whole,) = run(tmp_path, image, **options)
    (window,) = run(tmp_path, image, data_shape=(3, 20, 30), **options)
    np.testing.assert_array_equal(window, whole[45:65, 60:90])
    matrix = cv2.getRotationMatrix2D((75, 55), degrees, 1)
    expected = cv2.warpAffine(image, matrix, (150, 110), flags=method, borderValue=(255,) * 3)
    assert np.abs(whole.astype(int) - expected).mean() < 0.5
