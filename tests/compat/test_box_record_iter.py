"""`ImageDetRecordIter`, without MXNet."""

import numpy as np
import pytest

import safeio
from safeio.io import ImageDetRecordIter
from support.mxnet_inputs import box_labels, epochs, write_images, write_painted

GEOMETRY = {
    **{"rand_mirror_prob": 0.5, "rand_pad_prob": 0.5, "max_pad_scale": 2, "fill_value": 0},
    **{"rand_crop_prob": 0.8, "num_crop_sampler": 2, "min_crop_scales": "(0.5, 0.7)"},
    **{"min_crop_aspect_ratios": 0.5, "max_crop_aspect_ratios": 2, "shuffle": True},
}


def over(path, **keywords):
    return ImageDetRecordIter(
        path_imgrec=path, **{"data_shape": (3, 8, 9), "batch_size": 4} | keywords
    )


@pytest.mark.parametrize("mode", ["force", "fit", "shrink"])
def test_boxes_stay_on_their_shapes(tmp_path, mode):
    keywords = {"data_shape": (3, 70, 80), "batch_size": 60, "resize_mode": mode, "resize": 96}
    batch = over(write_painted(tmp_path / "a.rec", 60), **keywords, **GEOMETRY).next()
    counts = set()
    for pixels, row in zip(batch.data[0], batch.label[0], strict=True):
        _, height, width, length = row[:4].astype(int)
        objects = row[6 : 4 + length].reshape(-1, 5)
        counts.add(len(objects))
        assert (row[4 + length :] == -1).all()
        for kind, *box in objects:
            ys, xs = np.nonzero(pixels[int(kind)] > 127)
            found = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
            np.testing.assert_allclose(np.multiply(box, [width, height] * 2), found, atol=2.5)
    assert counts == {1, 2, 3}


def test_threads_change_nothing_and_epochs_differ(tmp_path):
    path = write_painted(tmp_path / "a.rec", 8)
    one, four = (epochs(over(path, preprocess_threads=n, **GEOMETRY), 2) for n in (1, 4))
    np.testing.assert_equal(one, four)
    assert not np.array_equal(one[0][0][1], one[1][0][1])


@pytest.mark.parametrize("room", [30, 31])
@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_a_row(tmp_path, room, output):
    labels = [*box_labels(3), [2, 5]]
    write_images(tmp_path, 4, labels)
    iterator = over(tmp_path / "all.rec", label_pad_width=room, label_pad_value=-2, output=output)
    assert iterator.provide_label == [("softmax_label", (4, 4 + room))]
    labels[1][3:9] = []  # Its empty box.
    expected = [[3, 8, 9, len(label), *label, *[-2] * (room - len(label))] for label in labels]
    found = np.asarray(iterator.next().label[0])
    assert found.flags.c_contiguous
    np.testing.assert_array_equal(found, np.float32(expected))


def test_labels_from_a_list(tmp_path):
    write_images(tmp_path, 3)
    (tmp_path / "b.lst").write_text("2\t2\t5\t7\t0\t0\t1\t0.5\tc.png\n0\t2\t5\ta.png\n")
    iterator = over(tmp_path / "all.rec", path_imglist=tmp_path / "b.lst", round_batch=False)
    with pytest.raises(safeio.SchemaError, match="no line for the id 1"):
        iterator.next()
    rows = iterator.next().label[0][:2, 3:].tolist()
    assert rows == [[2, 2, 5, *[-1] * 5], [7, 2, 5, 7, 0, 0, 1, 0.5]]


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ([3], "has no boxes"),
        ([0, 0.1, 0.1, 0.5, 0.5], "its header a width of 0"),
        ([2, 4, 0, 0, 1, 1], "an object a width of 4"),
        ([2, 5, 0, 0, 0, 1], "6 numbers are not a header of 2 and objects of 5"),
        ([9, 5], "not a header of 9"),
        ([2, 5, 0, 0, np.nan, 1, 1], "number 5 of the label is not finite"),
    ],
)
def test_a_bad_label_is_named_or_skipped(tmp_path, label, cause):
    write_images(tmp_path, 3, [box_labels(1)[0], label, box_labels(1)[0]])
    with pytest.raises(safeio.SchemaError, match=rf"(?s){cause}.*all\.rec, record 1"):
        over(tmp_path / "all.rec").next()
    batch = over(tmp_path / "all.rec", on_error="skip", round_batch=False).next()
    assert (batch.index[:2].tolist(), batch.pad) == ([0, 2], 2)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"label_pad_width": 8}, r"(?s)21 numbers, but label_pad_width is 8.*record 1"),
        ({"label_width": 9}, "21 numbers, but label_width is 9"),
        ({"min_crop_scales": (0.1, 0.2)}, "2 values, but num_crop_sampler is 1"),
        ({"min_crop_aspect_ratios": 2}, "above max_crop_aspect_ratios"),
        ({"max_crop_trials": 10**9}, "at most 100,000"),
        ({"rand_crop_prob": 50}, "is a probability"),
        ({"resize_mode": "fitt"}, "did you mean 'fit'"),
        ({"rand_pad_prob": 1, "max_pad_scale": 1e30}, "limit"),
    ],
)
def test_mistakes(tmp_path, keywords, cause):
    write_images(tmp_path, 2, box_labels(2))
    with pytest.raises(safeio.SafeIOError, match=cause):
        over(tmp_path / "all.rec", **keywords).next()
