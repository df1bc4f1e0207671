"""The policies draw torchvision's outcomes as often as it does, and so does RandomPerspective."""

import itertools

import numpy as np
import pytest

from safeio import ConfigError, _core
from safeio import transforms as T
from support.data import picture
from support.distributions import (
    assert_alike,
    assert_alike_but_for_rounding,
    assert_drawn_from,
    looks,
)
from support.roles import through
from support.transforms import differences, noise, ours, theirs, v2

WIDTH, HEIGHT = 41, 30  # An odd difference makes a right angle all ties.
IMAGE = picture(WIDTH, HEIGHT) // 4 * 3 + np.uint8([5, 20, 50])
EVERYTHING = [
    T.RandAugment(3, 20, interpolation="bilinear", fill=(9, 99, 199)),
    T.TrivialAugmentWide(interpolation="bicubic"),
    T.AutoAugment("svhn"),
    T.AugMix(7),
    T.RandomPerspective(1, 0.9),
    T.RandomPerspective(0.7, 0.9, "bicubic"),
    T.RandomPerspective(0.7, 0.9, "nearest"),
    T.RandomAdjustSharpness(1.7),
]


@pytest.fixture(autouse=True)
def fused_products(monkeypatch):
    """torchvision's grid is a product of matrices, whose rounding decides ties. torch fuses its
    additions on some processors and not on others. This makes it fuse them on all, as we do."""
    torch = pytest.importorskip("torch")

    def bmm(left, right):
        total = torch.zeros(1)
        for k in range(left.shape[2]):
            total = (total + left[:, :, k, None].double() * right[:, None, k].double()).float()
        return total

    monkeypatch.setattr(torch.Tensor, "bmm", bmm)


def outcomes(policy, image, name, bins, places):
    """What one of torchvision's operations may make of `image`, with the chances."""
    ramp, signed = policy._AUGMENTATION_SPACE[name]
    amounts = ramp(bins, *image.shape[:2])
    amounts = [0.0] if amounts is None else [float(amounts[place]) for place in places]
    amounts += [-amount for amount in amounts if signed]

    def apply(tensor, amount):
        return policy._apply_image_or_video_transform(
            tensor, name, amount, policy.interpolation, policy._fill
        )

    return [
        (1 / len(amounts), theirs(image, lambda x, a=amount: apply(x, a))) for amount in amounts
    ]


def one_operation(policy, bins, places, image=IMAGE):
    names = policy._AUGMENTATION_SPACE
    return [
        (chance / len(names), result)
        for name in names
        for chance, result in outcomes(policy, image, name, bins, places)
    ]


@pytest.mark.parametrize(
    ("magnitude", "options"),
    [
        (9, {}),
        (20, {"fill": (10, 200, 90)}),
        (16, {"interpolation": "bilinear"}),
        (30, {"interpolation": "bilinear", "fill": 128}),
    ],
)
def test_rand_augment(magnitude, options):
    wanted = one_operation(v2().RandAugment(1, magnitude, **options), 31, [magnitude])
    assert_drawn_from(ours(IMAGE, [T.RandAugment(1, magnitude, **options)], 2000), wanted, 0.05)


def test_rand_augment_picks_again_for_each_operation():
    policy = v2().RandAugment()
    wanted = [
        (first * second, result)
        for first, image in one_operation(policy, 31, [9])
        for second, result in one_operation(policy, 31, [9], image)
    ]
    assert_drawn_from(ours(IMAGE, [T.RandAugment()], 5000), wanted, 0.2)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_trivial_augment(interpolation):
    wanted = one_operation(v2().TrivialAugmentWide(31, interpolation), 31, range(31))
    assert_drawn_from(ours(IMAGE, [T.TrivialAugmentWide(31, interpolation)], 5000), wanted, 0.1)


@pytest.mark.parametrize("name", ["IMAGENET", "CIFAR10", "SVHN"])
def test_auto_augment(name):
    policy = v2().AutoAugment(v2().AutoAugmentPolicy[name])

    def after(image, operation, p, place):
        made = outcomes(policy, image, operation, 10, [place])
        return [(1 - p, image), *((p * chance, result) for chance, result in made)]

    wanted = [
        (a * b / 25, result)
        for first, second in policy._policies
        for a, image in after(IMAGE, *first)
        for b, result in after(image, *second)
    ]
    assert_drawn_from(ours(IMAGE, [T.AutoAugment(T.AutoAugmentPolicy[name])], 4000), wanted, 0.2)


@pytest.mark.parametrize(
    "options",
    [{}, {"severity": 9, "mixture_width": 2, "chain_depth": 1, "alpha": 0.2, "all_ops": False}],
)
def test_augmix(options):
    policy = v2().AugMix(**options)
    wanted = looks([theirs(IMAGE, policy) for _ in range(500)])
    assert_alike_but_for_rounding(looks(ours(IMAGE, [T.AugMix(**options)], 3000)), wanted, 0.2)


def test_augmix_with_extreme_weights_gives_single_operations():
    options = {"severity": 4, "mixture_width": 2, "chain_depth": 1}
    copies = one_operation(v2().AugMix(**options), 10, range(4))
    wanted = [(0.5, IMAGE), *((chance / 2, image) for chance, image in copies)]
    assert_drawn_from(ours(IMAGE, [T.AugMix(alpha=1e-12, **options)], 3000), wanted, 0.05)


def test_augmix_refuses_a_mask():
    with pytest.raises(ConfigError, match="AugMix blends several warps"):
        through([T.AugMix()], image=IMAGE, mask=IMAGE[..., 0])


CORNERS = np.float32([[0, 0], [WIDTH - 1, 0], [WIDTH - 1, HEIGHT - 1], [0, HEIGHT - 1]])


@pytest.mark.parametrize(
    ("interpolation", "fill"),
    [("nearest", 7), ("bilinear", 0), ("bilinear", None), ("bicubic", 90)],
)
def test_perspective_moves_all_fields_as_torchvision_does(interpolation, fill):
    torch, tv = pytest.importorskip("torch"), pytest.importorskip("torchvision.tv_tensors")
    F = v2().functional
    mask = np.random.default_rng(0).integers(0, 999, (HEIGHT, WIDTH), np.int16)
    boxes = np.float32([[3, 4, 20.5, 28], [30, 2, 41, 9.25]])
    step = T.RandomPerspective(0.6, 1, interpolation, fill)
    batch = through([step], 12, image=IMAGE, mask=mask, boxes=boxes, keypoints=CORNERS[None])
    for row, moved in enumerate(batch["keypoints"][:, 0]):
        np.testing.assert_allclose(moved, moved.round(), atol=1e-3)

        def warp(thing, moved=moved):
            ends = moved.round().tolist()
            return F.perspective(thing, CORNERS.tolist(), ends, interpolation, fill)

        if interpolation == "bicubic":
            wanted = np.asarray(warp(F.to_pil_image(IMAGE)))
        else:
            wanted = theirs(IMAGE, warp)
        assert (differences(batch["image"][row], wanted) > 1).mean() < 0.01
        assert (batch["mask"][row] != warp(tv.Mask(torch.from_numpy(mask))).numpy()).mean() < 0.01
        held = tv.BoundingBoxes(torch.from_numpy(boxes), format="XYXY", canvas_size=(HEIGHT, WIDTH))
        np.testing.assert_allclose(batch["boxes"][row], warp(held).numpy(), atol=1e-2)


def test_perspective_draws_torchvisions_corners():
    step = pytest.importorskip("torchvision.transforms").RandomPerspective
    wanted = np.array([step.get_params(WIDTH, HEIGHT, 0.5)[1] for _ in range(800)])
    batch = through([T.RandomPerspective()], 1600, image=IMAGE, keypoints=CORNERS[None])
    drawn = batch["keypoints"].round().reshape(-1, 8)
    moved = drawn[(drawn != CORNERS.ravel()).any(axis=1)]
    assert len(moved) == pytest.approx(800, abs=80)
    assert_alike(moved, wanted.reshape(-1, 8))


def test_perspective_picks_the_pixels_of_a_deep_image():
    bands = np.random.default_rng(0).integers(1, 60_000, (HEIGHT, WIDTH, 6), np.uint16)
    deep = {"options": {"keep_depth": True, "channels": None}, "image": bands}
    batch = through([T.RandomPerspective(0.5, 1, "nearest")], 4, mask=bands[..., 5], **deep)
    np.testing.assert_array_equal(batch["image"][..., 5], batch["mask"])
    assert 0.1 < (batch["mask"] == 0).mean() < 0.7
    with pytest.raises(ConfigError, match="blends only 8-bit"):
        through([T.RandomPerspective()], **deep)


def test_a_larger_image_gets_the_same_warp():
    small = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    small[9:16, 14:21] = 200
    pair = {"image": small, "large": small.repeat(4, 0).repeat(4, 1)}
    steps = [T.RandAugment(2, 5, interpolation="bilinear"), T.RandomPerspective(0.3)]
    batch = through(steps, 40, {"roles": dict.fromkeys(pair, "image")}, **pair)
    shrunk = batch["large"].reshape(40, HEIGHT, 4, WIDTH, 4, 3).mean(axis=(2, 4))
    assert differences(shrunk, batch["image"]).mean(axis=(1, 2, 3)).max() < 1


def test_a_policy_takes_masks_and_points_along():
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    image[9:16, 14:21] = 200
    fields = {"mask": image[..., 0], "keypoints": np.float32([[[17.5, 12.5]]])}
    batch = through([T.RandAugment(2, 12)], 200, image=image, **fields)
    for mask, point in zip(batch["mask"], batch["keypoints"][:, 0, 0], strict=True):
        assert set(np.unique(mask)) == {0, 200}
        np.testing.assert_allclose(np.argwhere(mask).mean(axis=0)[::-1] + 0.5, point, atol=1)
    assert len(np.unique(batch["keypoints"], axis=0)) > 10


@pytest.mark.parametrize("step", EVERYTHING, ids=lambda step: type(step).__name__)
def test_a_window_has_the_pixels_of_the_whole(step):
    image = noise(np.random.default_rng(1), 90, 70)
    whole = ours(image, [step], 100)
    for left, top, right, bottom in [(50, 3, 9, 40), (0, 60, 70, 0), (89, 0, 0, 69)]:
        window = ours(image, [step, T.Pad([-left, -top, -right, -bottom])], 100)
        np.testing.assert_array_equal(window, whole[:, top : 70 - bottom, left : 90 - right])


def test_threads_and_instruction_sets_change_no_byte(instruction_set):
    random = np.random.default_rng(2)
    for size, channels in itertools.product([(1, 1), (2, 3), (67, 35)], [1, 3, 4]):
        image = noise(random, *size, channels)
        for step in [T.RandAugment(3, 20, interpolation="bilinear", fill=99), *EVERYTHING[1:]]:
            _core.use_instruction_set("")
            wanted = ours(image, [step], 30)
            _core.use_instruction_set(instruction_set)
            np.testing.assert_array_equal(ours(image, [step], 30, threads=3), wanted)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.RandAugment(magnitude=31), "magnitude"),
        (lambda: T.RandAugment(num_ops=10**9), "num_ops"),
        (lambda: T.TrivialAugmentWide(1), "num_magnitude_bins"),
        (lambda: T.TrivialAugmentWide(interpolation="lanczos"), "interpolation"),
        (lambda: T.AutoAugment("imagnet"), "imagenet"),
        (lambda: T.AugMix(severity=11), "severity"),
        (lambda: T.AugMix(alpha=0), "alpha"),
        (lambda: T.RandomPerspective(1.5), "distortion_scale"),
        (lambda: ours(IMAGE, [T.Normalize(0.5, 0.5), T.RandAugment()]), "cannot follow Normalize"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ConfigError, match=message):
        make()
