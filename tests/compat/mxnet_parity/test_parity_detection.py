"""`ImageDetRecordIter` gives MXNet's batches, and draws from its distributions."""

import numpy as np
import pytest
from parity import assert_same_epochs, both, epoch

import safeio
from support.data import encode, picture, write_rec
from support.mxnet_inputs import box_labels, write_images

COUNT = 1000
# Two samples of one distribution are further apart than this once in 100,000 times.
CRITICAL = 2.47 * np.sqrt(2 / COUNT)
CROP = {"rand_crop_prob": 0.9, "min_crop_scales": (0.3,)}
RANDOM = [
    ({"rand_mirror_prob": 0.3}, {}),
    ({"rand_pad_prob": 0.7}, {"max_pad_scale": 2.5, "fill_value": 30}),
    ({"rand_crop_prob": 0.7}, {"min_crop_scales": (0.3,)}),
    ({"max_crop_scales": (0.6,)}, CROP),
    ({"min_crop_aspect_ratios": (0.5,), "max_crop_aspect_ratios": (3,)}, CROP),
    ({"min_crop_overlaps": (0.4,)}, CROP),
    ({"max_crop_overlaps": (0.05,)}, CROP),
    ({"min_crop_sample_coverages": (0.5,)}, CROP),
    ({"max_crop_sample_coverages": (0.1,)}, CROP),
    ({"min_crop_object_coverages": (0.95,)}, CROP),
    ({"max_crop_object_coverages": (0.2,)}, CROP),
    ({"max_crop_trials": (1,)}, CROP | {"min_crop_overlaps": (0.4,)}),
    ({"crop_emit_mode": "overlap"}, CROP | {"emit_overlap_thresh": 0.9}),
    ({"num_crop_sampler": 3, "min_crop_overlaps": (0.1, 0.5, 0.9)}, CROP),
    ({"random_hue_prob": 0.8}, {"max_random_hue": 30}),
    ({"random_saturation_prob": 0.8}, {"max_random_saturation": 60}),
    ({"random_illumination_prob": 0.8}, {"max_random_illumination": 40}),
    ({"random_contrast_prob": 0.8}, {"max_random_contrast": 0.5}),
    ({"rand_pad_prob": 0.5, "rand_mirror_prob": 0.5}, CROP | {"max_pad_scale": 3, "resize": 20}),
]


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"rand_mirror_prob": 1, "resize": 30},
        {"label_pad_width": 40, "label_pad_value": -7},
        {"label_pad_width": 41, "path_imglist": "all.lst"},
        {"mean_r": 120, "mean_b": 90, "std_g": 50, "scale": 0.5},
        {"data_shape": (1, 20, 24)},
    ],
    ids=str,
)
def test_fixed_steps(tmp_path, monkeypatch, keywords):
    monkeypatch.chdir(tmp_path)
    write_images(tmp_path, 10, box_labels(10))
    keywords = {"data_shape": (3, 32, 36), "verbose": False, "prefetch_buffer": 100} | keywords
    keywords |= {"path_imgrec": "all.rec", "batch_size": 4, "preprocess_threads": 1}
    atol = 1e-4 * ("scale" in keywords)
    assert_same_epochs(lambda library: library.io.ImageDetRecordIter(**keywords), atol=atol)


@pytest.mark.parametrize("mode", ["shrink", "fit"])
def test_an_image_lies_at_the_top_left(tmp_path, mode):
    write_images(tmp_path, 10, box_labels(10))
    keywords = {"data_shape": (3, 56, 52), "batch_size": 10, "resize_mode": mode}
    iterators = both("ImageDetRecordIter", path_imgrec=tmp_path / "all.rec", **keywords)
    [(their_data, their_labels, _)], [(data, labels, _)] = map(epoch, iterators)
    np.testing.assert_array_equal(labels, their_labels)
    for theirs, ours, (height, width) in zip(
        their_data, data, labels[:, 1:3].astype(int), strict=True
    ):
        # The rest of MXNet's is whatever its memory held.
        np.testing.assert_array_equal(ours[:, :height, :width], theirs[:, :height, :width])
        assert not ours[:, height:].any() and not ours[:, :, width:].any()


def test_a_mean_image_comes_after_the_mirror(tmp_path):
    write_images(tmp_path, 4, box_labels(4))
    keywords = {"data_shape": (3, 50, 40), "batch_size": 4, "rand_mirror_prob": 1}
    files = {"path_imgrec": tmp_path / "all.rec", "mean_img": tmp_path / "mean.bin"}
    theirs, ours = (epoch(it)[0][0] for it in both("ImageDetRecordIter", **files, **keywords))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    label = [2, 5, 0, 0.1, 0.15, 0.55, 0.7, 1, 0.5, 0.4, 0.8, 0.9]
    files = [encode(picture(32, 24), ".bmp")] * COUNT
    return write_rec(tmp_path_factory.mktemp("copies") / "a.rec", files, [label] * COUNT)


def features(iterator):
    [(data, labels, _)] = epoch(iterator)
    inside = (np.arange(24)[:, None] < labels[:, 1, None, None]) & (
        np.arange(32) < labels[:, 2, None, None]
    )
    sums = np.where(inside[:, None], data, 0).sum(axis=(2, 3))
    return np.hstack([labels.round(4), sums, data[:, :, 0, 0]])


def distance(first, second):
    """The largest Kolmogorov-Smirnov statistic of any feature."""

    def gap(a, b):
        places = np.concatenate([a, b])
        ranks = [np.searchsorted(np.sort(values), places, "right") for values in (a, b)]
        return np.abs(ranks[0] - ranks[1]).max() / COUNT

    return max(map(gap, first.T, second.T))


@pytest.mark.parametrize(("tested", "scene"), RANDOM, ids=lambda keywords: ",".join(keywords))
def test_random_steps(copies, tested, scene):
    keywords = {"path_imgrec": copies, "data_shape": (3, 24, 32), "batch_size": COUNT}
    keywords |= {"resize_mode": "shrink"} | scene
    theirs, ours = map(features, both("ImageDetRecordIter", **keywords | tested))
    assert distance(theirs, ours) < CRITICAL
    without = features(safeio.io.ImageDetRecordIter(**keywords))
    assert distance(theirs, without) > CRITICAL
