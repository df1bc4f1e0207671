"""Several results of one read and one decode."""

import pickle

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.batches import MEAN, STD, contents, small_source
from support.data import cv2_decode, encode, picture, shared, write_rec
from support.roles import through
from support.transforms import theirs, v2

IMAGE = picture(64, 48)


def load(source, transforms, batch_size=4, **options):
    return list(safeio.Loader(source, batch_size, transforms=transforms, seed=1, **options))


def test_views_of_photographs_are_torchvisions(tmp_path):
    files = [path.read_bytes() for path in sorted(shared("imagenet").iterdir())[::12]]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))

    def views(T):
        return [
            [T.Resize(256), T.CenterCrop(224)],
            [T.RandomHorizontalFlip(1), T.CenterCrop(100)],
            [T.Resize((96, 64), T.InterpolationMode.BICUBIC), T.RandomVerticalFlip(1)],
        ]

    loader = safeio.Loader(source, len(files), transforms=T.Views(views(T)), layout="NHWC")
    for _ in range(2):  # The second epoch seeks.
        results, labels = next(iter(loader))
        assert labels.shape == (len(files),)
        for images, steps in zip(results, views(v2()), strict=True):
            for image, file in zip(images, files, strict=True):
                expected = theirs(cv2_decode(file), v2().Compose(steps))
                assert np.abs(image.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    "before",
    [
        [],
        [T.RandomCrop(40), T.RandomHorizontalFlip()],
        [T.RandomResizedCrop(40), T.RandomHorizontalFlip(), T.ColorJitter(0.5, 0.5)],
        [T.RandomRotation(30), T.GaussianBlur(5), T.Normalize(MEAN, STD)],
    ],
)
@pytest.mark.parametrize("options", [{}, {"cache": 10**6}, {"dtype": "float16"}])
def test_each_view_is_what_its_steps_give_alone_after_the_shared_ones(tmp_path, before, options):
    files = [encode(picture(64, 48, seed)) for seed in range(8)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    corners = [T.Pad([-1, -2, -30, -25])], [T.RandomHorizontalFlip(1), T.Pad([-3, -28, -27, 0])]
    views = [*corners, [T.Resize((9, 13)), T.ToTensor()], []]
    after = [T.RandomVerticalFlip(1)]
    for chosen in views, corners:
        together = load(source, [*before, T.Views(chosen), *after], 8, **options)[0]["data"]
        for images, view in zip(together, chosen, strict=True):
            alone = load(source, [*before, *view, *after], 8, **options)[0]["data"]
            assert images.dtype == alone.dtype
            np.testing.assert_array_equal(images, alone)


def test_each_view_draws_for_itself_and_shares_what_came_before():
    crop = [T.RandomCrop(8)]
    first, second = through([T.Views([crop, crop])], 40, image=IMAGE)["image"]
    assert (first != second).any(axis=(1, 2, 3)).mean() > 0.9
    first, second = through([*crop, T.Views([[], []]), T.RandomVerticalFlip()], 40, image=IMAGE)[0]
    same, flipped = ((first == other).all(axis=(1, 2, 3)) for other in (second, second[:, ::-1]))
    assert (same ^ flipped).all() and 8 < same.sum() < 32


def test_a_view_does_not_depend_on_the_others_steps():
    last = [T.RandomResizedCrop(8)]
    results = [
        through([T.Views([other, last])], 5, image=IMAGE)["image"][1]
        for other in ([], [T.ColorJitter(0.5), T.RandomCrop(3)])
    ]
    np.testing.assert_array_equal(*results)


def test_views_nest_and_take_every_role_along():
    mask = IMAGE[..., 0].astype(np.int64)
    inner = T.Views([T.CenterCrop(10), T.RandomHorizontalFlip(1)])
    steps = [T.Views([[T.Pad(1), inner], T.CenterCrop(2)])]
    batch = through(steps, 2, image=IMAGE, mask=mask, boxes=np.array([[0.0, 0, 30, 30]]))
    assert [view.shape[1:] for view in batch["mask"]] == [(10, 10), (50, 66), (2, 2)]
    for images, masks in zip(batch["image"], batch["mask"], strict=True):
        np.testing.assert_array_equal(images[..., 0], masks)
    boxes = [view[0, 0].tolist() for view in batch["boxes"]]
    assert boxes == [[0, 0, 3, 10], [35, 1, 65, 31], [0, 0, 0, 2]]
    assert [counts.tolist() for counts in batch.lengths["boxes"]] == [[1, 1]] * 3


def test_one_view_is_a_list_too():
    assert [view.shape for view in through([T.Views([[]])], image=IMAGE)[0]] == [(1, 48, 64, 3)]


def test_reduced_decoding_goes_by_the_largest_view(tmp_path):
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [encode(picture(400, 400))]))
    large, small = T.Resize((150, 150)), T.Resize((30, 30))
    views = load(source, [T.Views([small, large])], reduced_decode=True)[0]["data"]
    np.testing.assert_array_equal(views[1], load(source, [large], reduced_decode=True)[0]["data"])
    assert (views[1] != load(source, [large])[0]["data"]).any()
    assert np.abs(views[0].astype(int) - load(source, [small])[0]["data"]).mean() < 1


def test_bad_records_filler_threads_and_pickles(tmp_path):
    source = small_source(tmp_path / "a.rec", bad=(2, 9))
    views = T.Views([[T.RandomResizedCrop(side), T.Normalize(MEAN, STD)] for side in (12, 6)])
    options = {"transforms": [views], "on_error": "skip", "last_batch": "pad", "shuffle": True}
    one, many = (safeio.Loader(source, 5, threads=n, **options) for n in (1, 4))

    def flat(loader):
        return [(b.index.tolist(), b.pad, *(view.tobytes() for view in b[0])) for b in loader]

    assert flat(pickle.loads(pickle.dumps(one))) == flat(one) == flat(many)
    assert sorted(error.record for error in one.errors) == [2, 9]


def test_views_as_tensors_and_in_expectations(tmp_path):
    torch = pytest.importorskip("torch")
    source = small_source(tmp_path / "a.rec")
    steps = [T.Views([[T.CenterCrop(8), T.ToDtype("bfloat16")], T.CenterCrop((4, 6))])]
    options = {"output": "torch", "layout": "channels_last"}
    batch = load(source, steps, expect={"data": [(3, 8, 8), (3, 4, 6)]}, **options)[0].to("cpu")
    assert [view.dtype for view in batch["data"]] == [torch.bfloat16, torch.uint8]
    assert "data=[torch.bfloat16[4, 3, 8, 8], torch.uint8[4, 3, 4, 6]]" in repr(batch)
    load(source, steps, expect={"data": (3, None, None)})
    with pytest.raises(safeio.SchemaError, match=r"has 'data' of shape \[\(3, 8, 8\), \(3, 4, 6"):
        load(source, steps, expect={"data": (3, 8, 8)})


def test_lists_that_look_like_views_are_not_chained(tmp_path):
    source = small_source(tmp_path / "a.rec")
    crop, values = [T.RandomCrop(12)], [T.RandomHorizontalFlip(), T.ToTensor()]
    with pytest.raises(safeio.ConfigError, match="write Views"):
        load(source, [crop, [T.RandomCrop(8)]])
    assert contents(load(source, [crop, values])) == contents(load(source, [*crop, *values]))


def test_views_cannot_follow_the_erasing_of_floats():
    with pytest.raises(safeio.ConfigError, match="Views: it cannot follow a RandomErasing"):
        through([T.ToTensor(), T.RandomErasing(), T.Views([[], []])], image=IMAGE)
