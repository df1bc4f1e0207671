"""Each random keyword draws from MXNet's distribution. Both sides are seeded."""

import numpy as np
import pytest
from parity import both, images

import safeio
from support.data import encode, write_rec

COUNT = 1500
SHAPE = (3, 16, 16)
# Two samples of one distribution are further apart than this once in 100,000 times.
CRITICAL = 2.47 * np.sqrt(2 / COUNT)
AREA = {"random_resized_crop": True, "min_random_area": 0.3}

# The keywords under test, and those that only set the scene.
CASES = [
    ({"rand_crop": True}, {}),
    ({"rand_mirror": True}, {}),
    ({"pad": 6}, {"rand_crop": True}),
    ({"random_resized_crop": True}, {"min_random_area": 0.3}),
    ({"min_random_area": 0.08}, {"random_resized_crop": True}),
    ({"max_random_area": 0.5}, AREA),
    ({"max_aspect_ratio": 0.6}, AREA),
    ({"min_aspect_ratio": 1.5, "max_aspect_ratio": 3}, AREA),
    ({"min_aspect_ratio": 0.7}, {**AREA, "max_aspect_ratio": 0.8}),
    ({"min_crop_size": 8, "max_crop_size": 22}, {}),
    ({"rand_crop": True}, {"min_crop_size": 8, "max_crop_size": 22}),
    ({"max_aspect_ratio": 0.4}, {}),
    ({"min_aspect_ratio": 0.5}, {"max_aspect_ratio": 0.9}),
    ({"min_random_scale": 0.6}, {}),
    ({"max_random_scale": 1.8}, {}),
    ({"max_img_size": 14}, {"max_random_scale": 1.5}),
    ({"min_img_size": 20}, {"min_random_scale": 0.3}),
    ({"max_rotate_angle": 40}, {}),
    ({"rotate_list": "10,90,-45"}, {}),
    ({"max_shear_ratio": 0.5}, {"rotate": 30}),
    ({"inter_method": 10}, {"resize": 17}),
    ({"brightness": 0.4}, {}),
    ({"contrast": 0.4}, {}),
    ({"saturation": 0.4}, {}),
    ({"brightness": 0.9, "contrast": 0.9, "saturation": 0.9}, {}),
    ({"pca_noise": 0.5}, {}),
    ({"random_h": 30}, {}),
    ({"random_s": 50}, {}),
    ({"random_l": 50}, {}),
    ({"random_h": 36, "random_s": 50, "random_l": 50}, {"contrast": 0.3, "pca_noise": 0.1}),
    ({"max_random_contrast": 0.3}, {"mean_r": 100, "std_g": 2, "scale": 3}),
    ({"max_random_illumination": 20}, {"mean_r": 100, "std_g": 2, "scale": 3}),
]


@pytest.fixture(scope="module")
def common(tmp_path_factory):
    """Copies of an image whose red tells the column and whose green the row."""
    y, x = np.mgrid[:24, :30]
    blue = np.random.default_rng(0).integers(20, 120, x.shape)
    file = encode(np.stack([30 + 7 * x, 40 + 8 * y, blue], -1).astype(np.uint8), ".bmp")
    rec = write_rec(tmp_path_factory.mktemp("random") / "a.rec", [file] * COUNT)
    return {"path_imgrec": rec, "data_shape": SHAPE, "batch_size": COUNT // 3}


def features(batch):
    """Each channel's level, spread, slopes and some pixels, and the channels' differences."""
    ramp = np.linspace(-1, 1, SHAPE[1])
    means = batch.mean(axis=(2, 3))
    slopes = [(batch * weights).mean(axis=(2, 3)) for weights in (ramp, ramp[:, None])]
    pixels = batch[:, :, [0, 7, 15], [0, 9, 3]].reshape(len(batch), -1)
    return np.hstack([means, means - np.roll(means, 1, 1), batch.std(axis=(2, 3)), *slopes, pixels])


def distance(first, second, slack=0.25):
    """The largest Kolmogorov-Smirnov distance of any feature, beyond `slack` grey levels."""
    gaps = [
        np.arange(1, COUNT + 1) - np.searchsorted(b, a + slack, "right")
        for x, y in zip(*(np.sort(features(s), axis=0).T for s in (first, second)), strict=True)
        for a, b in ((x, y), (y, x))
    ]
    return np.max(gaps) / COUNT


@pytest.mark.parametrize(("tested", "scene"), CASES, ids=str)
def test_distribution(common, tested, scene):
    theirs, ours = map(images, both(**common, **scene, **tested))
    assert distance(theirs, ours) < CRITICAL
    ignored = images(safeio.ImageRecordIter(**common, **scene))
    assert distance(theirs, ignored) > CRITICAL


@pytest.mark.parametrize(
    "name", ["brightness", "contrast", "saturation", "pca_noise", "max_shear_ratio"]
)
def test_a_wrong_strength_would_be_noticed(common, name):
    theirs = images(both(**common, **{name: 0.5})[0])
    assert distance(theirs, images(safeio.ImageRecordIter(**common, **{name: 0.3}))) > CRITICAL


def test_shuffling_is_as_even(tmp_path):
    rec = write_rec(tmp_path / "a.rec", [encode(np.zeros((1, 1, 3), np.uint8), ".bmp")] * 6)
    keywords = {"path_imgidx": rec.with_suffix(".idx"), "data_shape": (3, 1, 1), "batch_size": 6}
    for iterator in both(path_imgrec=rec, shuffle=True, **keywords):
        places = np.zeros((6, 6))
        for _ in range(120):
            (labels,) = [batch.label[0].asnumpy().astype(int) for batch in iterator]
            places[np.arange(6), labels] += 1
            iterator.reset()
        assert ((places - 20) ** 2 / 20).sum() < 75  # About 30 is expected; no shuffle gives 3,600.
