"""Whatever the steps and the draw, an image, its mask and its points stay together."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio import transforms as T
from support.data import encode, picture, write_rec
from support.roles import through

sides = st.integers(6, 40)
sizes = st.tuples(sides, sides)
seeds = st.integers(0, 2**32)
exact_steps = st.one_of(
    st.builds(T.CenterCrop, sizes),
    st.builds(T.RandomCrop, sizes, st.integers(0, 5), st.just(True)),
    st.builds(T.Pad, st.lists(st.integers(0, 6), min_size=4, max_size=4)),
    st.builds(T.RandomHorizontalFlip),
    st.builds(T.RandomVerticalFlip),
)


def resampling_steps(filter):
    return st.one_of(
        st.builds(T.Resize, sizes | sides, st.just(filter)),
        st.builds(T.RandomResizedCrop, sizes, interpolation=st.just(filter)),
        st.builds(T.RandomRotation, st.integers(0, 180), expand=st.booleans()),
        st.builds(T.RandomAffine, st.just(30), st.just((0.2, 0.2)), st.just((0.6, 1.5)), sides),
    )


def numbered(height, width):
    """An image and a mask whose pixels tell where they started, counting from 1."""
    y, x = np.mgrid[1 : height + 1, 1 : width + 1]
    return np.dstack([x, y, y]).astype(np.uint8), (y * 256 + x).astype(np.int32)


@given(sizes, st.lists(exact_steps | resampling_steps("nearest"), max_size=5), seeds)
def test_every_label_stays_under_its_pixel(size, steps, seed):
    image, mask = numbered(*size)
    images, masks = through(steps, options={"seed": seed}, image=image, mask=mask)
    np.testing.assert_array_equal(masks, images[..., 1].astype(int) * 256 + images[..., 0])


@given(sizes, st.lists(exact_steps, max_size=6), seeds)
def test_every_keypoint_stays_on_its_pixel(size, steps, seed):
    image, mask = numbered(*size)
    points = (image[..., :2] - 1).astype(np.float32)
    batch = through(steps, options={"seed": seed}, image=image, mask=mask, keypoints=points)
    y, x = np.nonzero(batch["mask"][0])
    was_y, was_x = np.divmod(batch["mask"][0, y, x], 256)
    moved = batch["keypoints"][0, was_y - 1, was_x - 1]
    np.testing.assert_array_equal(moved, np.stack([x, y], axis=1))


@given(
    sizes,
    st.lists(exact_steps, max_size=2),
    resampling_steps("nearest-exact"),
    st.lists(exact_steps, max_size=2),
    st.data(),
)
def test_a_painted_shape_stays_inside_its_box(size, before, middle, after, data):
    (top, bottom), (left, right) = (
        sorted(data.draw(st.sets(st.integers(0, side), min_size=2, max_size=2))) for side in size
    )
    image = np.zeros((*size, 3), np.uint8)
    image[top:bottom, left:right] = 255
    boxes = np.array([[left, top, right, bottom]])
    options = {"seed": data.draw(seeds)}
    batch = through([*before, middle, *after], options=options, image=image, boxes=boxes)
    painted, (x1, y1, x2, y2) = batch["image"][0, ..., 0], batch["boxes"][0, 0]
    assert 0 <= x1 <= x2 <= painted.shape[1] and 0 <= y1 <= y2 <= painted.shape[0]
    y, x = np.add(np.nonzero(painted), 0.5)
    margin = 0.01  # Warps place pixels in fixed point.
    assert ((x1 - margin <= x) & (x <= x2 + margin) & (y1 - margin <= y) & (y <= y2 + margin)).all()
    if isinstance(middle, T.Resize | T.RandomResizedCrop) and len(x):  # Then it is tight, too.
        hull = x.min(), y.min(), x.max(), y.max()
        np.testing.assert_allclose(hull, (x1, y1, x2, y2), atol=1.01)


@given(sizes, st.lists(exact_steps | resampling_steps("bilinear"), max_size=4), sizes, seeds)
def test_a_window_has_the_pixels_of_the_whole(size, steps, window, seed):
    """A view that keeps only the middle has less decoded and computed, and no other pixels."""
    file, options = encode(picture(*size)), {"seed": seed}
    whole = through(steps, options=options, image=file)["image"][0]
    (middle,) = through([*steps, T.Views([T.CenterCrop(window)])], options=options, image=file)[0]
    expected = through([T.CenterCrop(window)], image=whole)["image"]
    assert np.abs(middle.astype(int) - expected).max() <= 1


@pytest.fixture
def mixed(tmp_path):
    files = [encode(picture(16 + i % 7, 16 + i % 3, i)) for i in range(40)]
    return safeio.RecordSource(write_rec(tmp_path / "a.rec", files))


@pytest.mark.parametrize("degrees", [10, 15, 45, 180])
def test_a_size_that_is_drawn_refuses_no_record(mixed, degrees):
    steps = [T.Resize((16, 16)), T.RandomRotation(degrees, expand=True), T.Pad(1)]
    shapes = [batch["data"].shape for batch in safeio.Loader(mixed, 1, transforms=steps)]
    assert len(shapes) == 40 and len(set(shapes)) > 1


def test_a_size_that_is_drawn_is_no_fault_of_a_record(mixed):
    """Even if the first samples agree, so that it shows only later, it is never skipped."""
    kinds = set()
    for most in 7.72, 7.75, 7.8, 30:  # The canvas grows again at 7.70 degrees.
        steps = [T.Resize((16, 16)), T.RandomRotation((1, most), expand=True)]
        with pytest.raises(safeio.SafeIOError, match="must have one size") as caught:
            options = {"sampler": [0] * 5000, "on_error": "skip"}
            list(safeio.Loader(mixed, 50, transforms=steps, **options))
        kinds.add(caught.type)
    assert kinds == {safeio.ConfigError, safeio.SchemaError}


def test_a_fixed_size_carries_through_later_steps_without_a_read(tmp_path):
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [b"no image"]))
    steps = [T.RandomRotation(9, expand=True), T.CenterCrop((8, 12)), T.Pad(1), T.Resize(20)]
    steps.append(T.RandomRotation((90, 90), expand=True))
    loader = safeio.Loader(source, 2, transforms=steps, expect={"data": (3, 28, 20)})
    with pytest.raises(safeio.DecodeError):
        list(loader)
