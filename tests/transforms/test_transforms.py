"""Each transform against torchvision's, with the random choices pinned."""

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.data import picture
from support.transforms import both, differences, noise, ours, theirs, v2

IMAGE = picture(67, 46)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def call(name, *arguments, **keywords):
    return pytest.param(
        lambda module: [getattr(module, name)(*arguments, **keywords)],
        id=f"{name}{arguments}{keywords}",
    )


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    "make",
    [
        call("Resize", 31),
        call("Resize", [31], max_size=40),
        call("Resize", None, max_size=50),
        call("Resize", (20, 90), 3),
        call("CenterCrop", 20),
        call("CenterCrop", (21, 22)),
        call("CenterCrop", (51, 30)),
        call("CenterCrop", [80]),
        call("RandomCrop", (50, 73), padding=(3, 2), fill=9),
        call("RandomCrop", (50, 73), padding=(3, 2), padding_mode="reflect"),
        call("RandomResizedCrop", 24, scale=(1, 1), ratio=(3, 3)),
        call("RandomResizedCrop", 24, scale=(2, 2), ratio=(0.5, 0.6)),
        call("RandomHorizontalFlip", 1),
        call("RandomVerticalFlip", 1),
        call("RandomVerticalFlip", 0),
        call("Pad", 3, fill=200),
        call("Pad", (-3, 2, 5, -4)),
        call("Pad", (1, 2, 3, 4), padding_mode="edge"),
        call("Pad", (9, 40), padding_mode="reflect"),
        call("Pad", (9, -2, 1, 40), padding_mode="symmetric"),
        call("RandomRotation", (90, 90), expand=True),
        call("RandomRotation", (-270, -270), "bilinear", expand=True),
        call("RandomRotation", (180, 180), expand=True),
        call("RandomRotation", 0, expand=True),
    ],
)
def test_geometry_is_exact(make, channels):
    np.testing.assert_array_equal(*both(picture(67, 46, channels=channels), make))


def test_a_fill_for_each_channel():
    np.testing.assert_array_equal(*both(IMAGE, lambda t: [t.Pad(2, (1, 2, 3))]))


def test_random_chains_are_exact():
    """Crops and flips are moved through other steps, and only windows of those are computed."""
    random = np.random.default_rng(0)
    choices = [
        lambda t, a, b: t.Resize((a, b)),
        lambda t, a, b: t.Resize((a, b), "bicubic"),
        lambda t, a, b: t.CenterCrop((a, b)),
        lambda t, a, b: t.Pad((a % 7, b % 7, 2, 1), fill=a),
        lambda t, a, b: t.Pad((a % 7, 1, 0, b % 7), padding_mode="symmetric"),
        lambda t, a, b: t.RandomHorizontalFlip(1),
        lambda t, a, b: t.RandomVerticalFlip(1),
        lambda t, a, b: t.RandomRotation((90, 90), expand=True),
        lambda t, a, b: t.ColorJitter(brightness=(a / 32, a / 32)),
    ]
    for _ in range(80):
        chain = [(random.choice(choices), *random.integers(8, 60, 2).tolist()) for _ in range(5)]
        mine, reference = both(IMAGE, lambda t, chain=chain: [f(t, a, b) for f, a, b in chain])
        np.testing.assert_array_equal(mine, reference, str([f(T, a, b) for f, a, b in chain]))


@pytest.mark.parametrize(
    "step",
    [
        T.GaussianBlur((9, 5)),
        T.ColorJitter(0.4, 0.4, 0.4, 0.2),
        T.RandomErasing(1, (0.2, 0.5), value=(1, 2, 3)),
        T.RandomAffine(40, (0.2, 0.2), (0.5, 2), 10, "bilinear"),
        T.RandomVerticalFlip(),
    ],
    ids=lambda step: type(step).__name__,
)
def test_later_crops_and_flips_change_nothing_else(step):
    whole = ours(IMAGE, [step], 12)
    part = ours(IMAGE, [step, T.RandomHorizontalFlip(1), T.Pad((-5, -20, -30, -3))], 12)
    np.testing.assert_array_equal(part, whole[:, 20:-3, ::-1][:, :, 5:-30])


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_warps(mode):
    random = np.random.default_rng(1)
    for trial in range(40):
        angle, shear_x, shear_y = ([v, v] for v in random.uniform(-1, 1, 3) * [180, 30, 30])
        scale = [random.uniform(0.6, 1.6)] * 2
        shared = {"interpolation": mode, "center": [25, 20] if trial % 3 == 0 else None}
        if trial % 2:
            name, arguments = "RandomAffine", (angle, None, scale, shear_x + shear_y)
        else:
            name, arguments = "RandomRotation", (angle,)
            shared["expand"] = trial % 4 == 0

        def make(t, fill=(9, 99, 199), name=name, arguments=arguments, shared=shared):
            return [getattr(t, name)(*arguments, fill=fill, **shared)]

        wrong = differences(*both(IMAGE, make))
        if mode == "nearest":
            assert (wrong > 0).mean() < 0.01
            continue
        # torchvision's tensor path darkens the pixels that straddle the image's edge.
        cover = theirs(np.full_like(IMAGE, 255), make(v2(), 0)[0])
        assert wrong[cover == 255].max() <= 8  # Places are rounded to 1/32 of a pixel.
        assert wrong[cover == 255].mean() < 0.3
        assert wrong.mean() < 2


@pytest.mark.parametrize(
    "make",
    [
        *(
            call("ColorJitter", **{name: (factor, factor)})
            for name in ("brightness", "contrast", "saturation")
            for factor in (0, 0.63, 1.71)
        ),
        *(call("ColorJitter", hue=(turn, turn)) for turn in (-0.5, -0.137, 0.011, 0.37, 0.5)),
        call("RandomGrayscale", 1),
        call("GaussianBlur", 3, 0.1),
        call("GaussianBlur", (5, 9), 1.3),
        call("GaussianBlur", (1, 23), 0.6),
        call("GaussianBlur", 23, 9),
    ],
)
def test_colours_differ_by_a_rare_rounding_at_most(make, instruction_set):
    for channels in (1, 3):
        wrong = differences(*both(noise(np.random.default_rng(2), 67, 46, channels), make))
        assert wrong.max() <= 1
        assert wrong.mean() < 0.005


def test_colour_changes_leave_alpha_alone():
    image, steps = picture(67, 46, channels=4), [T.ColorJitter(0.4, 0.4, 0.4, 0.3)]
    result = ours(image, steps, 8)
    np.testing.assert_array_equal(result[..., :3], ours(image[..., :3], steps, 8))
    assert (result[..., 3] == image[..., 3]).all()


def test_conversions():
    torch = pytest.importorskip("torch")
    for make in [
        lambda t: [t.ToImage(), t.ToDtype(torch.uint8, scale=True)],
        lambda t: [t.ToDtype(torch.float32)],
        lambda t: [t.ToDtype(torch.float32), t.Normalize([120, 110, 100], [58, 57, 56])],
        lambda t: [t.ToDtype(torch.float32, True), t.Pad(2, fill=0.2), t.Normalize(MEAN, STD)],
        lambda t: [t.ToDtype(torch.float32, True), t.Normalize([0.5], [2]), t.Normalize(MEAN, STD)],
        lambda t: [t.ToDtype(torch.float32, True), t.Normalize(MEAN, STD), t.CenterCrop(9)],
    ]:
        np.testing.assert_allclose(*both(IMAGE, make), atol=2e-6)


def test_what_sets_the_type():
    expected = (IMAGE / 255 - MEAN) / STD
    normalize = T.Normalize(np.array(MEAN), STD)
    for transforms, dtype, result in [
        (normalize, None, "float32"),
        (T.Compose([T.ToTensor(), T.Compose([normalize])]), None, "float32"),
        ([T.ToTensor(), normalize], "float16", "float16"),
        ([normalize, T.ToDtype("float16")], None, "float16"),
    ]:
        image = ours(IMAGE, transforms, dtype=dtype)
        assert image.dtype == result
        np.testing.assert_allclose(image, expected, atol=2e-3)
    np.testing.assert_allclose(ours(IMAGE, [T.ToTensor()]), IMAGE / 255, atol=1e-7)
    np.testing.assert_allclose(ours(IMAGE, [], dtype="float32"), IMAGE / 255, atol=1e-7)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        (0, (255, 0, 51), (np.array([1, 0, 0.2]) - MEAN) / STD),
        (1, 1.5, (1.5 - np.array(MEAN)) / STD),
        (2, (-7, 0, 7), (-7, 0, 7)),
    ],
)
def test_erasing_is_in_the_units_of_its_place(place, value, expected, dtype, layout):
    steps = [T.ToTensor(), T.Normalize(MEAN, STD)]
    plain = ours(IMAGE, steps, dtype=dtype)
    steps.insert(place, T.RandomErasing(1, (0.2, 0.2), (2, 2), value))
    images = ours(IMAGE, steps, 5, dtype=dtype, layout=layout)
    for image in images if layout == "NHWC" else images.transpose(0, 2, 3, 1):
        rows, columns = np.nonzero((image != plain).any(axis=2))
        assert (np.ptp(rows) + 1, np.ptp(columns) + 1, len(rows)) == (35, 18, 35 * 18)
        assert differences(image[rows, columns], np.tile(expected, (len(rows), 1))).max() < 4e-3


@pytest.mark.parametrize(
    "steps", [[T.RandomCrop(50)], [T.Normalize(MEAN, STD), T.CenterCrop(50)], [T.Pad(-30)]]
)
def test_a_small_image_is_an_error_with_its_size(steps):
    with pytest.raises(safeio.SchemaError, match="67x46"):
        ours(IMAGE, steps)


def test_a_single_pixel_goes_through_everything():
    steps = [
        T.GaussianBlur(9, 2),
        T.RandomErasing(1),
        T.RandomAffine(30),
        T.RandomResizedCrop(1),
        T.RandomCrop(4, pad_if_needed=True, padding_mode="reflect"),
    ]
    assert (ours(np.full((1, 1, 3), 77, np.uint8), steps, 10) == 77).all()
