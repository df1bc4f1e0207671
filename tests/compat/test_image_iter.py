"""`ImageIter`, `ImageDetIter` and the augmenters, without MXNet."""

import random

import numpy as np
import pytest

import safeio
from safeio import image
from support.data import encode, image_record, picture, write_payloads, write_rec
from support.mxnet_inputs import box_labels, epochs, labels_of, write_images

SHAPE = (3, 16, 20)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random.seed(0)


def test_by_default_the_middle_is_cut(tmp_path):
    batch = image.ImageIter(1, SHAPE, imglist=write_images(tmp_path, 1), mean=[1, 2, 3]).next()
    expected = picture(40, 50)[17:33, 10:30] - np.float32([1, 2, 3])
    np.testing.assert_array_equal(batch.data[0].asnumpy()[0], expected.transpose(2, 0, 1))


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("batch_size", [1, 2, 3, 7])
def test_parts_have_equal_batches(tmp_path, handle, batch_size):
    write_images(tmp_path, 7)
    keywords = {"path_imgrec": "all.rec", "shuffle": True, "last_batch_handle": handle}
    parts = [
        labels_of(image.ImageIter(batch_size, SHAPE, num_parts=3, part_index=i, **keywords), 3)
        for i in range(3)
    ]
    for runs in zip(*parts, strict=True):
        assert len({len(run) for run in runs}) == 1
        if handle == "pad":
            seen = [n for run in runs for labels, pad in run for n in labels[: batch_size - pad]]
            assert sorted(seen) == [*range(7)]


@pytest.mark.parametrize("kind", ["list", "records", "indexed"])
def test_a_bad_image_is_named_and_no_other_is_lost(tmp_path, kind):
    write_images(tmp_path, 5)
    (tmp_path / "1.png").write_bytes(b"junk")
    write_rec(tmp_path / "all.rec", [(tmp_path / f"{i}.png").read_bytes() for i in range(5)])
    keywords = {"path_imglist": "all.lst"} if kind == "list" else {"path_imgrec": "all.rec"}
    keywords |= {"path_imgidx": "all.idx"} if kind == "indexed" else {}
    iterator = image.ImageIter(3, SHAPE, **keywords)
    place = (
        r"1\.png, record 1\n.*all\.lst, line 2" if kind == "list" else r"all\.rec, record 1 \(key 1"
    )
    with pytest.raises(safeio.DecodeError, match=place):
        iterator.next()
    expected = [[([0, 2, 3], 0), ([4, 0, 2], 2)]]
    assert labels_of(iterator) == expected
    skipping = image.ImageIter(3, SHAPE, on_error="skip", **keywords)
    assert labels_of(skipping, 2) == expected * 2
    assert [error.record for error in skipping.errors] == [1]


def test_an_index_gives_the_order_and_metadata_is_no_sample(tmp_path):
    file = encode(picture(20, 16))
    faces = [image_record(file, [10 + key, 0], key) for key in (1, 2, 3)]
    offsets = write_payloads(tmp_path / "a.rec", [image_record(b"", [4, 4], 0), *faces])
    (tmp_path / "a.idx").write_text("".join(f"{key}\t{offsets[key]}\n" for key in (3, 0, 1, 2)))
    iterator = image.ImageIter(3, SHAPE, path_imgrec="a.rec", path_imgidx="a.idx")
    assert (iterator.seq, labels_of(iterator)) == ([3, 1, 2], [[([13, 11, 12], 0)]])


def test_a_repeated_key_gives_no_other_keys_image(tmp_path):
    write_images(tmp_path, 3)
    (tmp_path / "all.idx").write_text((tmp_path / "all.idx").read_text().replace("2\t", "0\t"))
    with pytest.raises(safeio.FormatError, match=r"all\.idx"):
        image.ImageIter(3, SHAPE, path_imgrec="all.rec", path_imgidx="all.idx")


def test_a_part_with_no_good_image_ends():
    entries = [[0, "gone.png"]] * 3
    iterator = image.ImageIter(
        2, SHAPE, imglist=entries, num_parts=2, part_index=1, on_error="skip"
    )
    assert list(iterator) == []
    assert isinstance(iterator.errors[0], safeio.MissingFileError)


def test_a_subclass_has_its_say(tmp_path):
    class Custom(image.ImageIter):
        def next_sample(self):
            label, content = super().next_sample()
            return label + 10, content

        def check_valid_image(self, data):
            if data.shape[1] == 43:
                raise RuntimeError("not this one")

        def augmentation_transform(self, data):
            return data[:16, :20] * 0 + 7

    [[([data], [labels], _)]] = epochs(Custom(2, SHAPE, imglist=write_images(tmp_path, 3)))
    assert labels.tolist() == [10, 12] and (data == 7).all()


@pytest.mark.parametrize(
    ("keywords", "kind", "cause"),
    [
        ({"rand_miror": True}, safeio.ConfigError, "did you mean 'rand_mirror'"),
        ({"aug_list": [lambda src: None]}, safeio.ConfigError, "not NoneType"),
        ({"aug_list": []}, safeio.SchemaError, r"(?s)\(3, 50, 40\), but data_shape.*0\.png"),
        ({"label_width": 2}, safeio.SchemaError, "1 labels, but label_width is 2"),
        ({"imglist": [["0.png"]]}, safeio.SchemaError, "0 labels"),
        ({"imglist": [["0.png", 1]]}, safeio.ConfigError, r"imglist\[0\] must be labels and then"),
        ({"imglist": None}, safeio.ConfigError, "give one of"),
        ({"imglist": []}, safeio.ConfigError, "0 samples"),
        ({"std": [1, 0, 1]}, safeio.ConfigError, "std must not be 0"),
    ],
)
def test_mistakes(tmp_path, keywords, kind, cause):
    with pytest.raises(kind, match=cause):
        image.ImageIter(1, SHAPE, **{"imglist": write_images(tmp_path, 1)} | keywords).next()


def test_boxes_are_padded_and_shapes_agree(tmp_path):
    labels = [*box_labels(3), [2, 6], [2, 6, 1, 0, 0]]
    entries = write_images(tmp_path, 5, labels)
    train = image.ImageDetIter(4, SHAPE, imglist=entries)
    short = train.sync_label_shape(image.ImageDetIter(1, SHAPE, imglist=entries[:1]))
    assert short.provide_label == [("label", (1, 3, 6))]
    expected = np.full((4, 18), -1, np.float32)
    expected[0, :6], expected[1, :12], expected[2] = labels[0][3:], labels[1][9:], labels[2][3:]
    np.testing.assert_array_equal(train.next().label[0], expected.reshape(4, 3, 6))
    with pytest.raises(safeio.SchemaError, match=r"(?s)5 numbers are not a header of 2.*4\.png"):
        train.next()
    with pytest.raises(safeio.ConfigError, match=r"must be \(3 or more, 6\)"):
        train.reshape(label_shape=(2, 6))


def test_a_box_stays_on_its_shape():
    pixels = np.zeros((60, 80, 3), np.uint8)
    pixels[15:45, 8:40] = 255
    augmenters = image.CreateDetAugmenter((3, 64, 64), 0, 0.8, 0.8, rand_mirror=True, pad_val=0)
    for _ in range(40):
        src, label = pixels, np.float32([[5, 0.1, 0.25, 0.5, 0.75]])
        for augmenter in augmenters:
            src, label = augmenter(src, label)
        ys, xs = np.nonzero(src[..., 0] > 127)
        found = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
        np.testing.assert_allclose(label[0, 1:] * 64, found, atol=1)


def test_rotation_and_out():
    square = picture(9, 9).transpose(2, 0, 1).astype(np.float32)
    np.testing.assert_allclose(image.imrotate(square, 90), np.rot90(square, 1, (1, 2)), atol=1e-3)
    out = np.zeros((9, 9, 3), np.uint8)
    assert image.imdecode(encode(picture(9, 9), ".png"), out=out) is out
    np.testing.assert_array_equal(out, picture(9, 9))
    with pytest.raises(safeio.ConfigError, match="out must be"):
        image.imresize(out, 4, 4, out=out)
