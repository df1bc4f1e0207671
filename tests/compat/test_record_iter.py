"""`ImageRecordIter`: its protocol, its errors, and where it differs from MXNet on purpose."""

import inspect
import itertools
import os
import random
import struct

import numpy as np
import pytest

import safeio
from support.data import cv2_decode, encode, picture, write_rec

FILES = [encode(picture(20, 18, seed)) for seed in range(10)]
RANDOM = {"shuffle": True, "rand_crop": True, "rand_mirror": True, "brightness": 0.3}


@pytest.fixture
def make(tmp_path):
    rec = write_rec(tmp_path / "a.rec", FILES, keys=range(100, 110))
    common = {"path_imgrec": rec, "data_shape": (3, 16, 16), "batch_size": 4, "output": "numpy"}
    return lambda **keywords: safeio.ImageRecordIter(**{**common, **keywords})


def epoch(iterator):
    """The labels and pad of each batch."""
    promised = len(iterator)
    batches = [(batch.label[0].astype(int).tolist(), batch.pad) for batch in iterator]
    assert len(batches) == promised
    iterator.reset()
    return batches


def pixels(iterator):
    data = np.concatenate([batch.data[0] for batch in iterator])
    iterator.reset()
    return data


def test_roll_over(make):
    iterator = make()
    first = [([0, 1, 2, 3], 0), ([4, 5, 6, 7], 0), ([8, 9, 0, 1], 2)]
    second = [([2, 3, 4, 5], 0), ([6, 7, 8, 9], 0)]
    assert [epoch(iterator) for _ in range(3)] == [first, second, first]
    iterator.reset()
    assert iterator.next().label[0][0] == 2
    iterator.reset()
    assert epoch(iterator) == first


def test_tails(make):
    iterator = make(round_batch=False)
    assert epoch(iterator)[-1] == epoch(iterator)[-1] == ([8, 9, 8, 9], 2)
    iterator = make(batch_size=23)
    assert epoch(iterator) == [([i % 10 for i in range(23)], 13)]
    assert epoch(iterator) == [([i % 10 for i in range(3, 26)], 16)]


def test_protocol(make):
    iterator = make(data_name="x", dtype=np.float16, layout="NHWC")
    (data,), (label,) = iterator.provide_data, iterator.provide_label
    assert (data, data.dtype, data.layout) == (("x", (4, 16, 16, 3)), np.float16, "NHWC")
    assert (label.name, label.shape, label.dtype) == ("softmax_label", (4,), np.float32)
    with pytest.raises(safeio.ConfigError, match="no current batch"):
        iterator.getdata()
    assert iter(iterator) is iterator
    batch = next(iterator)
    assert (batch.index.tolist(), batch.bucket_key) == ([100, 101, 102, 103], None)
    np.testing.assert_array_equal(batch.data[0].asnumpy()[1], cv2_decode(FILES[1])[1:17, 2:18])
    iterator.close()
    assert [iterator.iter_next(), iterator.iter_next()] == [True, True]
    assert (iterator.getpad(), iterator.getindex()[0], iterator.getlabel()[0]) == (2, 108, 8)
    assert iterator.getdata().shape == data.shape
    assert [iterator.iter_next(), iterator.iter_next()] == [False, False]


def test_parts_stay_in_step_and_cover_everything(make):
    draw = random.Random(0)
    for _ in range(25):
        parts, rounded = draw.randint(1, 10), draw.random() < 0.7
        options = {"batch_size": draw.randint(1, 6), "shuffle": draw.random() < 0.5}
        options |= {"num_parts": parts, "round_batch": rounded, "preprocess_threads": 1}
        iterators = [make(part_index=part, **options) for part in range(parts)]
        epochs = [[epoch(iterator) for iterator in iterators] for _ in range(3)]
        assert all(len({len(part) for part in each}) == 1 for each in epochs)
        owned = [
            sorted(label for labels, pad in part for label in labels[: len(labels) - pad])
            for part in epochs[0]
        ]
        assert [*itertools.chain(*owned)] == list(range(10))
        assert max(map(len, owned)) - min(map(len, owned)) <= 1


def test_shuffled_passes_follow_each_other_whole(make):
    iterator = make(shuffle=True)
    seen = [label for _ in range(4) for labels, _ in epoch(iterator) for label in labels]
    passes = [seen[start : start + 10] for start in range(0, 40, 10)]
    assert all(sorted(each) == list(range(10)) for each in passes)
    assert len(set(map(tuple, passes))) == 4


def test_seeds_decide_everything(make):
    first, second = make(**RANDOM), make(**RANDOM, preprocess_threads=1, prefetch_buffer=1)
    for _ in range(2):
        np.testing.assert_array_equal(pixels(first), pixels(second))
    unshuffled = {**RANDOM, "shuffle": False, "batch_size": 5}
    iterator = make(**unshuffled)
    others = [make(**unshuffled, seed=1), make(**unshuffled, seed_aug=2)]
    assert len({pixels(each).tobytes() for each in [iterator, iterator, *others]}) == 4
    assert (
        epoch(make(**RANDOM, seed_aug=2)) == epoch(make(**RANDOM)) != epoch(make(**RANDOM, seed=1))
    )


def test_kept_batches_are_never_overwritten(make):
    iterator = make(batch_size=1, prefetch_buffer=1, **RANDOM)
    kept = [(batch.data[0], batch.data[0].copy()) for batch in iterator]
    iterator.reset()
    pixels(iterator)
    assert all((array == copy).all() for array, copy in kept)


def test_resets_and_dropped_iterators_leak_nothing(make):
    def held():
        return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")]

    before, iterator = held(), make()
    for _ in range(100):
        iterator.next()
        iterator.reset()
        make().next()
    del iterator
    assert all(now <= then + 2 for now, then in zip(held(), before, strict=True))


def test_bad_records(make, tmp_path):
    rec = write_rec(tmp_path / "b.rec", [*FILES[:5], b"junk", *FILES[6:8]])
    expected = [([0, 1, 2, 3], 0), ([4, 6, 7, 4], 1)]
    skipping = make(path_imgrec=rec, resize=17, on_error="skip")
    assert epoch(skipping) == epoch(skipping) == expected
    assert [error.record for error in skipping.errors] == [5]
    raising = make(path_imgrec=rec)
    raising.next()
    with pytest.raises(safeio.DecodeError, match=r"b\.rec, record 5"):
        raising.next()
    assert raising.next().label[0].tolist() == expected[1][0]
    with pytest.raises(safeio.LimitError, match="max_errors"):
        list(make(path_imgrec=rec, on_error="skip", max_errors=0))
    with pytest.raises(safeio.SchemaError, match="20x18, smaller than max_crop_size, 19"):
        make(min_crop_size=5, max_crop_size=19).next()
    with pytest.raises(safeio.SchemaError, match="1 label, but label_width is 2"):
        make(label_width=2).next()


def test_label_lists(make, tmp_path):
    lst = tmp_path / "a.lst"
    lst.write_text("".join(f"{key}\t{key * 2}\t1\tmy {key}.jpg\r\n" for key in range(109, 100, -1)))
    iterator = make(path_imglist=lst, on_error="skip", label_width=2)
    assert iterator.next().label[0][:3].tolist() == [[202, 1], [204, 1], [206, 1]]
    assert "no line for the id 100 (it has 9 ids, for 10 records)" in str(iterator.errors[0])
    with pytest.raises(safeio.SchemaError, match=r"(?s)2 of the 3 labels.*line 1"):
        make(path_imglist=lst, label_width=3)


def test_only_an_index_that_is_asked_for_must_fit(make, tmp_path):
    (tmp_path / "a.idx").write_text("0\t0\n1\t44\n")
    assert len(make()) == 3
    with pytest.raises(safeio.FormatError, match="does not belong"):
        make(path_imgidx=tmp_path / "a.idx")


def test_mean_images(make, tmp_path):
    path = tmp_path / "mean.bin"
    plain = pixels(make(batch_size=5))
    centred = (plain - plain.astype(float).mean(axis=0).astype(np.float32))[..., ::-1] * 0.5
    options = {"mean_img": path, "batch_size": 5, "mirror": True, "scale": 0.5, "mean_r": 9}
    np.testing.assert_array_equal(pixels(make(**options)), centred)
    np.testing.assert_array_equal(
        pixels(make(**options, layout="NHWC")), centred.transpose(0, 2, 3, 1)
    )
    assert sorted(os.listdir(tmp_path)) == ["a.idx", "a.rec", "mean.bin"]

    saved = path.read_bytes()
    path.write_bytes(saved[:24] + struct.pack("<4I", 3, 3, 16, 16) + saved[60:])  # Of MXNet 0.9.
    np.testing.assert_array_equal(pixels(make(**options)), centred)
    with pytest.raises(safeio.SchemaError, match=r"\(3, 16, 16\), but data_shape is \(3, 8, 8\)"):
        make(mean_img=path, data_shape=(3, 8, 8))
    for content, complaint in [(saved[:200], "cut short"), (b"", "no mean"), (FILES[0], "JPEG")]:
        path.write_bytes(content)
        with pytest.raises(safeio.FormatError, match=complaint):
            make(mean_img=path)


def test_values_may_come_in_any_form(make):
    typed = {**RANDOM, "resize": 19, "rotate_list": [5, -9], "seed": 2**60 + 1, "seed_aug": None}
    texts = {name: str(value) for name, value in typed.items()}
    scalars = {"shuffle": np.True_, "rand_crop": 1, "resize": np.float32(19)}
    expected = pixels(make(**typed))
    np.testing.assert_array_equal(pixels(make(**texts, data_shape="(3L,16L, 16L)")), expected)
    np.testing.assert_array_equal(
        pixels(make(**typed | scalars, data_shape=np.array([3, 16, 16]))), expected
    )


def test_ignored_keywords_warn(make):
    with pytest.warns(safeio.DataWarning, match="'rand_miror'; did you mean 'rand_mirror'"):
        make(rand_miror=True)
    with pytest.warns(safeio.DataWarning, match="uint8, ImageRecordIter ignores mean_r, scale"):
        make(dtype="uint8", mean_r=1, scale=2)


@pytest.mark.parametrize(
    "keywords",
    [
        {"data_shape": (16, 16, 3)},
        {"data_shape": "3,16"},
        {"batch_size": 0},
        {"batch_size": 1.5},
        {"resize": "big"},
        {"resize": 0},
        {"pad": 2**40},
        {"shuffle": "maybe"},
        {"inter_method": 5},
        {"brightness": -1},
        {"scale": float("nan")},
        {"std_g": 0},
        {"dtype": "int32"},
        {"part_index": 1},
        {"num_parts": 11},
        {"max_crop_size": 9},
        {"min_random_scale": 0},
        {"random_h": 5, "data_shape": (1, 8, 8)},
        {"rand_crop": True, "random_resized_crop": True},
        {"max_aspect_ratio": 1.33, "random_resized_crop": True},
        {"max_random_area": 0.5, "random_resized_crop": True},
        {"output": "mxnet", "device": "cuda"},
    ],
    ids=str,
)
def test_a_bad_keyword_is_named(make, keywords):
    with pytest.raises(safeio.ConfigError, match=next(iter(keywords))):
        make(**keywords)


def test_torch_output(make):
    torch = pytest.importorskip("torch")
    batch = make(output=None, device="cpu", std_r=2).next()
    assert torch.equal(batch.data[0], torch.from_numpy(make(std_r=2).next().data[0].asnumpy()))
    assert batch.label[0].dtype == torch.float32


def test_help_covers_every_keyword():
    text = safeio.ImageRecordIter.__doc__.partition("Args:")[2]
    documented = {
        word for line in text.splitlines() for word in line.split(":")[0].replace(",", " ").split()
    }
    keywords = set(inspect.signature(safeio.io.ImageRecordUInt8Iter).parameters) - {"unknown"}
    assert len(keywords) == 72
    assert keywords <= documented
