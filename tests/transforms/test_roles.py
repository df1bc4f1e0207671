"""Masks, boxes and keypoints move with their image, as torchvision moves them."""

import io
import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import safeio
from safeio import transforms as T
from support.batches import MEAN, STD, contents
from support.data import encode, picture
from support.roles import through, write_fields
from support.transforms import v2

WIDTH, HEIGHT = 50, 36
IMAGE = picture(WIDTH, HEIGHT)
MASK = np.random.default_rng(0).integers(0, 21, (HEIGHT, WIDTH), np.uint8)
BOXES = np.array([[3, 4, 20.5, 30], [0, 0, 50, 36], [41, 2, 48, 9.25]], np.float32)
KEYPOINTS = np.array([[[3, 4], [20.5, 30]], [[49, 0], [25, 18]]], np.float32)
PAIR = {"image": "image", "mask": "mask"}

STEPS = {
    "nothing": lambda T: [T.RandomHorizontalFlip(0)],
    "shrink": lambda T: [T.Resize((17, 23))],
    "enlarge": lambda T: [T.Resize(77, T.InterpolationMode.BICUBIC)],
    "no antialias": lambda T: [T.Resize((20, 31), antialias=False)],
    "crop": lambda T: [T.CenterCrop((21, 30))],
    "crop that pads": lambda T: [T.CenterCrop((45, 60))],
    "mirror": lambda T: [T.RandomHorizontalFlip(1)],
    "upend": lambda T: [T.RandomVerticalFlip(1)],
    "mirror and more": lambda T: [T.RandomHorizontalFlip(1), T.Resize(30), T.CenterCrop(25)],
    "pad": lambda T: [T.Pad([1, 2, 3, 4], 7)],
    "pad that crops": lambda T: [T.Pad([-4, 2, 3, -5])],
    "colours": lambda T: [
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.GaussianBlur(5),
        T.RandomGrayscale(1),
        T.RandomErasing(1),
    ],
}
WARPS = {
    "rotate": lambda T: [T.RandomRotation((31, 31), T.InterpolationMode.BILINEAR, fill=30)],
    "expand": lambda T: [T.RandomRotation((-58, -58), expand=True)],
    "off centre": lambda T: [T.RandomRotation((17, 17), center=(10, 7))],
    "affine": lambda T: [T.RandomAffine((12, 12), scale=(0.7, 0.7), shear=(9, 9, -4, -4))],
}


def reference(make, mask=MASK):
    """The mask, the boxes and the keypoints after torchvision's transforms."""
    torch, tv = pytest.importorskip("torch"), pytest.importorskip("torchvision.tv_tensors")
    size = {"canvas_size": (HEIGHT, WIDTH)}
    results = v2().Compose(make(v2()))(
        tv.Image(torch.from_numpy(IMAGE).permute(2, 0, 1)),
        tv.Mask(torch.from_numpy(mask)),
        tv.BoundingBoxes(torch.from_numpy(BOXES), format="XYXY", **size),
        tv.KeyPoints(torch.from_numpy(KEYPOINTS), **size),
    )
    return [result.numpy() for result in results[1:]]


@pytest.mark.filterwarnings("ignore:RandomErasing")
@pytest.mark.parametrize("name", [*STEPS, *WARPS])
def test_targets_are_torchvisions(name):
    make = {**STEPS, **WARPS}[name]
    batch = through(make(T), image=IMAGE, mask=MASK, boxes=BOXES, keypoints=KEYPOINTS)
    mask, boxes, keypoints = reference(make)
    assert batch["mask"][0].shape == mask.shape
    assert (batch["mask"][0] != mask).mean() <= (0.01 if name in WARPS else 0)
    # On an expanded canvas torchvision centres the pixels, but puts the points in the corner.
    near = 1 if name == "expand" else 1e-3
    np.testing.assert_allclose(batch["boxes"][0], boxes, atol=near)
    np.testing.assert_allclose(batch["keypoints"][0], keypoints, atol=near)
    np.testing.assert_array_equal(batch["image"], through(make(T), image=IMAGE)["image"])


def test_only_an_exact_nearest_filter_changes_the_masks():
    mask = through([T.Resize((17, 23), "nearest-exact")], image=IMAGE, mask=MASK)["mask"][0]
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(MASK)[None, None]
    expected = torch.nn.functional.interpolate(tensor, (17, 23), mode="nearest-exact")
    np.testing.assert_array_equal(mask, expected[0, 0])


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
def test_a_mask_is_padded_in_the_images_mode(mode):
    mask = through([T.Pad(5, padding_mode=mode)], image=IMAGE, mask=MASK.astype("i2"))["mask"][0]
    np.testing.assert_array_equal(mask, np.pad(MASK, 5, mode))


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i2", ">i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_a_mask_keeps_its_type_and_every_bit(dtype):
    """Its labels go where those of a uint8 mask do, whatever the steps make of the image."""
    size = np.dtype(dtype).itemsize
    labels = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 120, (22, size), np.uint8)
    labels = labels.view(dtype)[:, 0]
    labels[21] = 1

    def steps(fill):
        return [
            T.RandomHorizontalFlip(),
            T.RandomRotation(40, "bicubic", fill={"mask": fill}),
            T.RandomVerticalFlip(),
            T.RandomCrop(44, 6, fill={"mask": fill}),
            T.RandomResizedCrop(31),
            T.RandomHorizontalFlip(),
            T.Normalize(MEAN, STD),
        ]

    small = through(steps(21), 12, image=IMAGE, mask=MASK)["mask"]
    masks = through(steps(1), 12, image=IMAGE, mask=labels[MASK])["mask"]
    assert (small == 21).any()
    assert masks.dtype == np.dtype(dtype).newbyteorder("=")
    np.testing.assert_array_equal(masks, labels[small])


@pytest.mark.parametrize(
    ("fill", "image", "mask"),
    [
        ({"mask": 255}, [0, 0, 0], 255),
        ({"image": (1, 2, 3)}, [1, 2, 3], 0),
        ({"image": 5, "others": -100}, [5, 5, 5], -100),
        (9, [9, 9, 9], 9),
        ((4, 5, 6), [4, 5, 6], 0),
    ],
)
def test_fill_goes_by_role(fill, image, mask):
    for step in T.Pad(2, fill), T.RandomRotation((45, 45), fill=fill):
        batch = through([step], image=IMAGE, mask=MASK.astype(np.int64))
        assert (batch["image"][0, 0, 0].tolist(), batch["mask"][0, 0, 0]) == (image, mask)


def test_a_fill_that_the_mask_cannot_hold():
    with pytest.raises(safeio.ConfigError, match="uint8 cannot hold the fill -1"):
        through([T.Pad(2, {"mask": -1})], image=IMAGE, mask=MASK)


@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH, 1), (1, HEIGHT, WIDTH)])
def test_a_mask_loses_its_one_channel(shape):
    np.testing.assert_array_equal(
        through([], image=IMAGE, mask=MASK.reshape(shape))["mask"][0], MASK
    )


def saved(image, kind="PNG", **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def with_palette(labels):
    image = Image.frombytes("P", labels.shape[::-1], labels.tobytes())
    image.putpalette(np.random.default_rng(2).integers(0, 256, 768, np.uint8).tobytes())
    return image


@pytest.mark.parametrize(
    ("labels", "save"),
    [
        (MASK, lambda m: saved(Image.fromarray(m))),
        (MASK, lambda m: saved(Image.fromarray(m), "TIFF")),
        (MASK, lambda m: saved(with_palette(m), transparency=0)),
        (MASK % 4, lambda m: saved(with_palette(m), bits=2)),
        (MASK % 2, lambda m: saved(Image.fromarray(m.astype(bool)))),
        (MASK.astype(np.uint16) * 3001, lambda m: saved(Image.fromarray(m))),
    ],
    ids=["grey", "tiff", "palette", "two bits", "one bit", "16 bits"],
)
def test_an_encoded_mask_gives_its_stored_numbers(labels, save):
    masks = through([T.CenterCrop(30)], image=encode(IMAGE), mask=save(labels))["mask"]
    assert masks.dtype == labels.dtype
    np.testing.assert_array_equal(masks[0], labels[3:33, 10:40])


def test_masks_of_both_depths_come_as_the_deeper(tmp_path):
    labels = [MASK, MASK.astype(np.uint16) + 300]
    masks = [saved(Image.fromarray(mask)) for mask in labels]
    source = write_fields(tmp_path / "a.h5", image=np.stack([IMAGE] * 2), mask=masks)
    np.testing.assert_array_equal(next(iter(safeio.Loader(source, 2, roles=PAIR)))["mask"], labels)


def test_a_bad_mask_costs_its_sample_and_is_named(tmp_path):
    masks = [saved(Image.fromarray(MASK))] * 40
    masks[1] = saved(Image.fromarray(MASK[:20]))
    masks[2] = saved(Image.fromarray(IMAGE))
    masks[3] = masks[3][:200]
    masks[39] = saved(Image.fromarray(MASK.astype(np.uint16)))
    source = write_fields(tmp_path / "a.h5", image=[encode(IMAGE)] * 40, mask=masks)
    loader = safeio.Loader(source, 8, roles=PAIR, on_error="skip")
    assert sum(len(batch.index) for batch in loader) == 36
    assert [(e.record, e.dataset) for e in loader.errors] == [(i, "mask") for i in (1, 2, 3, 39)]
    words = "is 50x20, but the image 'image' is 50x36", "PNG with colours", "damaged", "16 bits"
    assert all(word in error.cause for word, error in zip(words, loader.errors, strict=True))


def test_a_mask_that_fits_only_the_stored_pixels_turns_with_them():
    exif = Image.Exif()
    exif[0x0112] = 6
    photo, upright = saved(Image.fromarray(IMAGE), "JPEG", exif=exif), np.rot90(MASK, -1)
    for mask in MASK.astype(np.int32), saved(Image.fromarray(MASK)), upright:
        batch = through([T.Pad([-1, -2, -3, -4])], image=photo, mask=mask)
        np.testing.assert_array_equal(batch["mask"][0], upright[2:-4, 1:-3])


def test_a_second_image_gets_the_same_draw(tmp_path):
    images = np.stack([picture(WIDTH, HEIGHT, seed) for seed in range(6)])
    files = [encode(image, ".png") for image in images]
    source = write_fields(tmp_path / "a.h5", label=np.arange(6), left=files, right=images)
    steps = [T.RandomResizedCrop(20), T.ColorJitter(0.5, 0.5, 0.5, 0.2), T.RandomErasing(1)]
    roles = {"left": "image", "right": "image"}
    options = {"transforms": steps, "roles": roles, "dtype": "float16", "cache": 10**6}
    labels, left, right = next(iter(safeio.Loader(source, 6, layout="channels_last", **options)))
    assert (labels.tolist(), left.shape, left.dtype) == ([*range(6)], (6, 3, 20, 20), np.float16)
    np.testing.assert_array_equal(left, right)


def test_boxes_of_varying_number_are_padded_and_counted(tmp_path):
    runs = [[1, 2, 3, 4, 40, 30, 99, 99], [], [5, 5, 4, 9], [1, 2, 3], [0, 0, np.nan, 1]]
    boxes = [np.array(run, np.float64) for run in runs]
    source = write_fields(tmp_path / "a.h5", image=np.stack([IMAGE] * 5), boxes=boxes)
    loader = safeio.Loader(source, 5, roles={"boxes": "boxes"}, on_error="skip")
    batch = next(iter(loader))
    assert (batch["boxes"].dtype, batch.lengths["boxes"].tolist()) == (np.float32, [2, 0])
    assert batch["boxes"].tolist() == [[[1, 2, 3, 4], [40, 30, 50, 36]], [[0] * 4] * 2]
    words = "box 0 is (5, 5, 4, 9), which ends before", "3 numbers", "is not finite"
    assert all(word in error.cause for word, error in zip(words, loader.errors, strict=True))


def test_a_keypoints_visibility_is_carried():
    points = np.array([[[3, 4, 2], [60, 1, 0]]], np.int32)
    batch = through([T.RandomHorizontalFlip(1)], image=IMAGE, keypoints=points)
    assert batch["keypoints"].tolist() == [[[[46, 4, 2], [-11, 1, 0]]]]


@pytest.fixture
def pairs(tmp_path):
    images = np.stack([picture(WIDTH, HEIGHT, seed) for seed in range(20)])
    fields = {"mask": images[..., 0] // 16, "image": images, "small": images[:, :9, :9, 0]}
    return write_fields(tmp_path / "a.h5", **fields, label=np.arange(20))


def test_threads_and_pickling_change_no_byte(pairs):
    steps = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]
    options = {"roles": PAIR, "transforms": steps, "shuffle": True, "last_batch": "pad"}
    expect = {"image": (3, 24, 24), "mask": (24, 24), "small": (9, 9)}
    one, many = (safeio.Loader(pairs, 6, threads=n, expect=expect, **options) for n in (1, 5))
    assert contents(pickle.loads(pickle.dumps(one))) == contents(one) == contents(many)


@pytest.mark.parametrize(
    ("roles", "kind", "words"),
    [
        (["image"], safeio.ConfigError, "must map fields to roles"),
        ({"imgae": "image"}, safeio.ConfigError, "did you mean 'image'"),
        ({"image": "image", "mask": "masks"}, safeio.ConfigError, "did you mean 'mask'"),
        ({"mask": "mask"}, safeio.ConfigError, "names no image"),
        ({"label": "image"}, safeio.SchemaError, "holds no images"),
        ({"image": "image", "label": "mask"}, safeio.SchemaError, "holds no masks"),
        ({"image": "mask"}, safeio.SchemaError, "holds no masks"),
        ({"image": "image", "label": "boxes"}, safeio.SchemaError, "holds no boxes"),
        ({"image": "image", "small": "keypoints"}, safeio.SchemaError, "holds no keypoints"),
        ({"image": "image", "small": "mask"}, safeio.SchemaError, "9x9, but the image .* 50x36"),
    ],
)
def test_roles_that_cannot_hold_are_refused_on_opening(pairs, roles, kind, words):
    with pytest.raises(kind, match=words):
        safeio.Loader(pairs, 4, roles=roles)


def test_channels_converts_arrays_even_without_transforms(tmp_path):
    source = write_fields(tmp_path / "a.h5", image=IMAGE[None])
    grey = next(iter(safeio.Loader(source, 1, channels=1)))["image"]
    np.testing.assert_array_equal(grey[0, 0], cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY))
