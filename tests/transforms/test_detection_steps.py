"""The steps for detection and segmentation, per-box fields, and batches of several sizes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import safeio
from safeio import transforms as T
from support.data import encode, picture
from support.roles import through, write_fields
from support.transforms import v2

IMAGE = picture(60, 45)
BOXES = np.float32([[2, 3, 20, 17], [30, 5, 58, 40], [10, 25, 22, 44]])
LABELS = np.int16([1, 2, 3])
PADDED = {"pad_to": 1}


def originals(transform, count):
    """torchvision's results for the image and its boxes."""
    torch = pytest.importorskip("torch")
    from torchvision import tv_tensors

    torch.manual_seed(0)
    image = tv_tensors.Image(torch.from_numpy(IMAGE).permute(2, 0, 1))
    boxes = tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=IMAGE.shape[:2])
    return [transform(image, boxes) for _ in range(count)]


def assert_alike(ours, theirs):
    """Each column has one distribution in both."""
    ours, theirs = (np.float64(rows).reshape(len(rows), -1).round(2) for rows in (ours, theirs))
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


@pytest.mark.parametrize(
    "code",
    [
        "RandomIoUCrop()",
        "RandomIoUCrop(0.5, 0.9, 1, 1.5, [0.3], 10)",
        "RandomZoomOut(side_range=(1, 3), p=0.7)",
        "ScaleJitter((90, 40), (0.3, 2))",
        "RandomShortestSize([20, 30, 50], 55)",
        "RandomResize(20, 26)",
    ],
)
def test_sizes_and_boxes_have_torchvisions_distributions(code):
    batch = through([eval(code, vars(T))], 600, PADDED, image=IMAGE, boxes=BOXES)
    theirs = originals(eval(code, vars(v2())), 600)
    assert_alike(batch.sizes, [image.shape[1:] for image, _ in theirs])
    assert_alike(batch["boxes"], [boxes.numpy() for _, boxes in theirs])


def test_photometric_distortion_has_torchvisions_distribution():
    ours = through([T.RandomPhotometricDistort()], 500, image=IMAGE)[0]
    theirs = np.stack(
        [i.permute(1, 2, 0) for i, _ in originals(v2().RandomPhotometricDistort(), 500)]
    )
    for measure in np.mean, np.std:
        assert_alike(measure(ours, (1, 2)).round(), measure(theirs, (1, 2)).round())


def test_torchvisions_own_objects_give_the_same_batches():
    def batch(module):
        steps = [
            module.RandomPhotometricDistort(),
            module.RandomZoomOut(fill=(123, 117, 104)),
            module.RandomIoUCrop(sampler_options=[0.1, 1]),
            module.ScaleJitter((50, 60), (0.8, 1.2)),
            module.RandomShortestSize([30, 40], 70),
            module.RandomResize(30, 40),
            module.ClampBoundingBoxes(),
            module.SanitizeBoundingBoxes(3),
            module.ConvertBoundingBoxFormat("CXCYWH"),
        ]
        return through(module.Compose(steps), 8, PADDED, image=IMAGE, boxes=BOXES, labels=LABELS)

    for ours, theirs in zip(batch(T), batch(v2()), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_an_iou_crop_that_cannot_succeed_ends():
    step = T.RandomIoUCrop(0.9, 1, sampler_options=[0.99])
    for batch in through([step], image=IMAGE, boxes=BOXES), through([step], image=IMAGE):
        np.testing.assert_array_equal(batch["image"][0], IMAGE)


STEPS = [
    T.RandomIoUCrop(),
    T.RandomZoomOut(),
    T.ScaleJitter((70, 70), (0.6, 1.5), "nearest"),
    T.RandomShortestSize([40, 60], 80, "nearest"),
    T.RandomResize(35, 70, "nearest"),
    T.RandomTranspose(),
    T.RandomFlip(0),
    T.RandomFlip(-1),
    T.PadTo(64),
    T.RandomCrop(30, pad_if_needed=True),
    T.SanitizeBoundingBoxes(4),
]


@given(st.lists(st.sampled_from(STEPS), max_size=4), st.integers(0, 99))
def test_painted_shapes_stay_under_their_boxes_with_their_labels(steps, seed):
    mask = np.zeros(IMAGE.shape[:2], np.uint8)
    for (x1, y1, x2, y2), label in zip(BOXES.astype(int), LABELS, strict=True):
        mask[y1:y2, x1:x2] = label
    sample = {"image": np.dstack([mask] * 3), "mask": mask, "boxes": BOXES, "labels": LABELS}
    steps = [*steps, T.SanitizeBoundingBoxes(8)]
    batch = through(steps, 4, {"pad_to": 8, "seed": seed}, **sample)
    np.testing.assert_array_equal(batch["image"][..., 0], batch["mask"])
    assert batch["labels"].dtype == np.int16
    np.testing.assert_array_equal(batch.lengths["labels"], batch.lengths["boxes"])
    for row, count in enumerate(batch.lengths["boxes"]):
        for box, label in zip(batch["boxes"][row, :count], batch["labels"][row], strict=False):
            ys, xs = np.nonzero(batch["mask"][row] == label)
            np.testing.assert_allclose(
                [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], box, atol=4
            )


def test_sanitizing_removes_rows_at_its_place_and_in_each_view():
    points = np.arange(18, dtype="f4").reshape(3, 3, 2)
    sample = {"image": IMAGE, "boxes": BOXES, "labels": np.eye(3), "keypoints": points}
    small, last = T.SanitizeBoundingBoxes(13), [T.ToTensor(), T.RandomErasing()]
    views = [[small, T.Resize(400)], [T.Resize(400), small], [*last, T.SanitizeBoundingBoxes(50)]]
    batch = through([T.Views(views)], **sample)
    assert [count.item() for count in batch.lengths["boxes"]] == [2, 3, 0]
    np.testing.assert_array_equal(batch["labels"][0][0], np.eye(3)[:2])
    np.testing.assert_array_equal(batch["keypoints"][0][0], batch["keypoints"][1][0, :2])
    assert batch["labels"][2].shape == (1, 0, 3)


@pytest.mark.parametrize("name", ["XYXY", "XYWH", "CXCYWH"])
def test_boxes_come_in_the_last_format(name):
    def steps(module):
        convert = module.ConvertBoundingBoxFormat
        return [convert("XYWH"), module.CenterCrop(30), module.ClampBoundingBoxes(), convert(name)]

    ((_, wanted),) = originals(v2().Compose(steps(v2())), 1)
    np.testing.assert_allclose(through(steps(T), image=IMAGE, boxes=BOXES)["boxes"][0], wanted)


def test_masks_in_the_type_that_a_loss_takes():
    torch = pytest.importorskip("torch")
    from torchvision import tv_tensors

    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    steps = [T.RandomHorizontalFlip(1), v2().ToDtype(types, scale=True), T.Normalize(0, 1)]
    images, masks = through(steps, image=IMAGE, mask=IMAGE[..., 0])
    np.testing.assert_allclose(images[0], IMAGE[:, ::-1] / 255, atol=1e-6)
    np.testing.assert_array_equal(masks[0], IMAGE[:, ::-1, 0].astype(np.int64), strict=True)


def test_pad_to_one_side():
    batch = through([T.PadTo((50, 20), {"mask": 255})], image=IMAGE, mask=IMAGE[..., 0])
    np.testing.assert_array_equal(batch["image"][0], np.pad(IMAGE, [(0, 5), (0, 0), (0, 0)]))
    assert (batch["mask"][0, 45:] == 255).all()


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_a_batch_of_several_sizes(tmp_path, layout, output):
    images = [picture(width, height) for width, height in [(40, 9), (5, 33), (17, 17)]]
    masks = [encode(image[..., 0], ".png") for image in images]
    files = [encode(image, ".png") for image in images]
    source = write_fields(tmp_path / "a.h5", image=[*files, b"bad"], mask=[*masks, masks[0]])
    options = {"roles": {"mask": "mask"}, "on_error": "skip", "last_batch": "pad", "output": output}
    (batch,) = safeio.Loader(
        source, 4, pad_to=16, transforms=[T.Normalize(0.5, 1)], layout=layout, **options
    )
    assert batch.sizes.tolist() == [[9, 40], [33, 5], [17, 17], [9, 40]]
    got = np.asarray(batch["image"])
    got = got.transpose(0, 2, 3, 1) if layout == "NCHW" else got
    for row, image in enumerate([*images, images[0]]):
        spare = [(0, 48 - image.shape[0]), (0, 48 - image.shape[1]), (0, 0)]
        np.testing.assert_allclose(got[row], np.pad(image / 255 - 0.5, spare), atol=1e-6)
        np.testing.assert_array_equal(batch["mask"][row], np.pad(image, spare)[..., 0])


@pytest.mark.parametrize(("channels", "erase"), [(1, 0), (3, 0), (4, 0), (3, 1)])
def test_padded_floats_have_the_bits_of_unpadded_ones(instruction_set, channels, erase):
    """Rows of every width start anywhere in a cache line, and batches differ widely in size."""
    sizes = [(1, 1), (2, 3), *((width, 41 - width) for width in range(1, 41)), (301, 200)] * 2
    source = safeio.DatasetSource([{"data": encode(picture(*size), ".png")} for size in sizes])
    steps = [
        T.RandomHorizontalFlip(),
        T.Normalize([0.4, 0.5, 0.6, 0.7][:channels], [0.2, 0.3, 0.1, 0.9][:channels]),
        *[T.RandomErasing(1, value=7)] * erase,
    ]
    options = {"transforms": steps, "channels": channels, "seed": 3}
    alone = [batch["data"][0] for batch in safeio.Loader(source, 1, **options)]
    for batch in safeio.Loader(source, 3, pad_to=1, **options):
        for row, position in zip(batch["data"], batch.index, strict=True):
            spare = np.subtract(row.shape, alone[position].shape)
            assert row.tobytes() == np.pad(alone[position], [(0, n) for n in spare]).tobytes()


def test_labels_that_do_not_match_the_boxes():
    with pytest.raises(safeio.SchemaError, match="has 2 rows, but the number of boxes is 3"):
        through([], image=IMAGE, boxes=BOXES, labels=LABELS[:2])
    with pytest.raises(safeio.ConfigError, match='"per_box" without "boxes"'):
        through([], image=IMAGE, labels=LABELS)
