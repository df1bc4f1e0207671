"""Choices among transforms, changes of channels, and the five and ten crops."""

from collections import Counter

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.data import encode, picture
from support.roles import through
from support.transforms import v2

IMAGE = picture(31, 24)


def theirs(transform, image=IMAGE):
    torch = pytest.importorskip("torch")
    result = transform(torch.from_numpy(image).permute(2, 0, 1))
    if isinstance(result, tuple):
        return [view.permute(1, 2, 0).numpy() for view in result]
    return result.permute(1, 2, 0).numpy()


def shares(transform, outcomes, count=3000):
    """How often each of the outcomes comes. Anything else fails."""
    names = {np.ascontiguousarray(image).tobytes(): i for i, image in enumerate(outcomes)}
    seen = Counter(names[row.tobytes()] for row in through([transform], count, image=IMAGE)[0])
    return [seen[i] / count for i in range(len(outcomes))]


ACROSS, DOWN = T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)


def test_random_apply_runs_all_or_none():
    got = shares(T.RandomApply([ACROSS, DOWN], p=0.3), [IMAGE, IMAGE[::-1, ::-1]])
    assert got == pytest.approx([0.7, 0.3], abs=0.03)


def test_random_choice_takes_weights():
    choice = T.RandomChoice([ACROSS, DOWN, T.Identity(), T.Compose([ACROSS, DOWN])], [2, 1, 5, 0])
    got = shares(choice, [IMAGE[:, ::-1], IMAGE[::-1], IMAGE])
    assert got == pytest.approx([2 / 8, 1 / 8, 5 / 8], abs=0.03)


def test_random_order_gives_each_order_alike():
    def marks(value):
        return T.Lambda(
            lambda image: np.dstack([image[..., 1:], np.full_like(image[..., 0], value)])
        )

    batch = through([T.RandomOrder([marks(1), marks(2), marks(3)])], 1800, image=IMAGE[:2, :2])
    orders = Counter(map(tuple, batch[0][:, 0, 0].tolist()))
    assert all(sorted(order) == [1, 2, 3] for order in orders)
    assert list(orders.values()) == pytest.approx([300] * 6, abs=55)


def test_masks_and_boxes_follow_the_choice():
    mask, boxes = IMAGE[..., 0].astype(np.int32), np.float32([[1, 2, 5, 9]])
    batch = through([T.RandomApply([ACROSS])], 20, image=IMAGE, mask=mask, boxes=boxes)
    np.testing.assert_array_equal(batch["mask"], batch["image"][..., 0])
    flipped = (batch["image"] != IMAGE).any(axis=(1, 2, 3))
    assert 0 < flipped.sum() < 20
    assert batch["boxes"][:, 0, 0].tolist() == np.where(flipped, IMAGE.shape[1] - 5, 1).tolist()


@pytest.mark.parametrize("encoded", [False, True])
@pytest.mark.parametrize(
    "transform",
    [
        T.RandomApply([T.Pad(1)], 0.02),
        T.RandomChoice([T.CenterCrop(8), T.CenterCrop(9)], [50, 1]),
        T.RandomOrder([T.Pad(1), T.CenterCrop(8)]),
    ],
)
def test_a_size_that_is_drawn_costs_no_record(transform, encoded):
    image = encode(IMAGE) if encoded else IMAGE
    with pytest.raises((safeio.ConfigError, safeio.SchemaError), match="must have one size"):
        through([transform], 500, {"on_error": "skip"}, image=image)
    assert through([transform, T.Resize((5, 5))], 50, image=image)[0].shape == (50, 5, 5, 3)


@pytest.mark.parametrize("count", [1, 3])
def test_grayscale(count):
    got = through([ACROSS, T.Grayscale(count)], image=IMAGE)[0][0]
    wanted = theirs(v2().Grayscale(count))[:, ::-1]
    assert got.shape == wanted.shape
    assert np.abs(got.astype(int) - wanted).max() <= 1


def test_steps_after_a_change_of_channels():
    steps = [T.Grayscale(), T.Resize((9, 7)), T.RGB(), T.Normalize((0.1, 0.2, 0.3), (1, 1, 1))]
    grey = through(steps[:2], image=IMAGE)[0][0]
    wanted = grey / 255 - np.array([0.1, 0.2, 0.3])
    np.testing.assert_allclose(through(steps, image=IMAGE)[0][0], wanted, atol=1e-6)
    views = through([T.Views([[T.Grayscale()], []])], image=IMAGE)[0]
    assert [view.shape[-1] for view in views] == [1, 3]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("FiveCrop", [(10, 12)]), ("TenCrop", [10]), ("TenCrop", [(9, 14), True])],
)
def test_five_and_ten_crops(name, arguments):
    views = through([getattr(T, name)(*arguments)], image=IMAGE)[0]
    wanted = theirs(getattr(v2(), name)(*arguments))
    np.testing.assert_array_equal([view[0] for view in views], wanted)


def test_a_crop_larger_than_the_image():
    with pytest.raises(safeio.SchemaError, match="does not fit"):
        through([T.FiveCrop(40)], image=IMAGE)


def test_conversions():
    steps = [T.PILToTensor(), T.ConvertImageDtype(), T.ToPureTensor()]
    wanted = theirs(v2().ConvertImageDtype())
    np.testing.assert_allclose(through(steps, image=IMAGE)[0][0], wanted, atol=1e-7)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("RandomApply([])", "a list of transforms"),
        ("RandomApply([Pad(1)], 2)", "p must be from 0 to 1"),
        ("RandomChoice([Pad(1)], [1, 2])", "p must be 1 number"),
        ("RandomChoice([Pad(1)], [0])", "must be positive"),
        ("RandomApply([FiveCrop(4)])", "the same views"),
        ("RandomApply([ToTensor()])", "move it after RandomApply"),
        ("RandomApply([Grayscale()])", "other values or channels"),
        ("[ToTensor(), RandomOrder([RandomErasing(), Pad(1)])]", "move it after RandomOrder"),
        ("[ToTensor(), RandomApply([RandomErasing()]), Pad(1)]", "cannot follow a RandomErasing"),
        ("Grayscale(2)", "num_output_channels"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(safeio.ConfigError, match=message):
        through(eval(code, vars(T)), image=IMAGE)
