"""Deterministic keywords give MXNet's pixels."""

import io

import numpy as np
import pytest
from parity import both, images
from PIL import Image

from support.data import encode, picture, shared, write_rec

SIZES = [(97, 71), (64, 120), (80, 80), (30, 90), (101, 23), (17, 13), (200, 160), (96, 112)]
NORMALISED = {"mean_r": 123.68, "mean_g": 116.78, "mean_b": 103.94, "std_r": 58.4, "std_b": 57.4}


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    files = [
        encode(picture(*size, seed=i, channels=1 if i == 2 else 3), ".png" if i == 1 else ".jpg")
        for i, size in enumerate(SIZES)
    ]
    return write_rec(tmp_path_factory.mktemp("pixels") / "a.rec", files)


def pair(rec, name="ImageRecordIter", **keywords):
    keywords = {"data_shape": (3, 40, 48), "batch_size": 4, **keywords}
    theirs, ours = map(images, both(name, path_imgrec=rec, **keywords))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return theirs, ours


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"data_shape": (1, 40, 48), "mean_r": 100, "std_r": 3},
        {"resize": 56},
        {"resize": 31},
        {"resize": 56, "inter_method": 0},
        {"pad": 30, "fill_value": 7},
        {"resize": 44, "pad": 3, "mirror": True},
        {"resize": 60, "min_crop_size": 55, "max_crop_size": 55},
        {"random_resized_crop": True},
        {"random_resized_crop": True, "min_random_area": 30, "max_random_area": 40},
        NORMALISED,
        {**NORMALISED, "scale": 1 / 255, "mirror": "True", "data_shape": "(3,33,21)"},
        {"dtype": "uint8", "resize": 50, "mirror": 1},
        {"dtype": "int8", "mean_r": 100.5, "mean_g": 2.5, "mean_b": 240.2},
        {"name": "ImageRecordUInt8Iter", "resize": 50},
        {"name": "ImageRecordInt8Iter", "mean_r": 128, "mean_g": -0.5},
        {"rotate": 30},
        {"rotate_list": "-100", "rotate": 5, "fill_value": 0},
    ],
    ids=str,
)
def test_exactly(rec, keywords):
    np.testing.assert_array_equal(*pair(rec, **keywords))


@pytest.mark.parametrize(
    "keywords",
    [
        *({"resize": size, "inter_method": m} for size in (45, 150) for m in (2, 3, 4, 9)),
        *({"rotate": 17, "inter_method": method} for method in (2, 3, 4, 9)),
        {"min_random_scale": 0.7, "max_random_scale": 0.7},
        {"min_random_scale": 1.6, "max_random_scale": 1.6, "rotate": 200, "pad": 2},
        {"min_aspect_ratio": 1.5, "max_aspect_ratio": 1.5},
        {"min_img_size": 70.5},
        {"max_img_size": 60, "fill_value": 30},
    ],
    ids=str,
)
def test_within_half_a_grey_level(rec, keywords):
    theirs, ours = pair(rec, **keywords)
    assert np.abs(theirs - ours).mean(axis=(1, 2, 3)).max() < 0.5


def test_four_channels(tmp_path):
    files = [encode(picture(60, 50, seed, channels=4), ".png") for seed in range(4)]
    rec = write_rec(tmp_path / "a.rec", files)
    keywords = {"data_shape": (4, 56, 56), "pad": 5, "rotate": 20, "mean_a": 9, "std_a": 2}
    np.testing.assert_array_equal(*pair(rec, **keywords))


def test_exif_orientation(tmp_path):
    files = []
    for orientation in range(1, 9):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x112] = orientation
        Image.fromarray(picture(70, 52)).save(file, "JPEG", exif=exif)
        files.append(file.getvalue())
    np.testing.assert_array_equal(*pair(write_rec(tmp_path / "a.rec", files)))


def test_validation_recipe_on_photographs(tmp_path):
    files = [path.read_bytes() for path in sorted(shared("imagenet").iterdir())[::5]]
    rec = write_rec(tmp_path / "a.rec", files)
    keywords = {"data_shape": (3, 224, 224), "resize": 256, "batch_size": 10, **NORMALISED}
    np.testing.assert_array_equal(*pair(rec, **keywords))
