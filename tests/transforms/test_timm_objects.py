"""timm's own objects give its pixels and its distributions."""

import random
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from safeio import ConfigError
from safeio import transforms as T
from support.data import encode, picture
from support.distributions import (
    assert_alike,
    assert_alike_but_for_rounding,
    assert_drawn_from,
    looks,
)
from support.transforms import differences, ours

torch = pytest.importorskip("torch")
data = pytest.importorskip("timm.data")
augment, erasing = data.auto_augment, data.random_erasing

IMAGE = picture(41, 30) // 4 * 3 + np.uint8([5, 20, 50])
PICTURE = Image.fromarray(IMAGE)
SETTINGS = {"translate_const": 9, "img_mean": (124, 116, 104), "interpolation": Image.BICUBIC}
WARPS = [name for name in augment.NAME_TO_OP if name.startswith(("Rotate", "Shear", "Translate"))]


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    np.random.seed(0)


def alone(name, magnitude, **settings):
    return augment.AutoAugment([[augment.AugmentOp(name, 1, magnitude, SETTINGS | settings)]])


def both_signs(policy):
    results = []
    for sign in (1, -1):
        with mock.patch.object(augment, "_randomly_negate", lambda v, sign=sign: sign * v):
            results.append((0.5, np.asarray(policy(PICTURE))))
    return results


@pytest.mark.parametrize("name", sorted(set(augment.NAME_TO_OP) - {*WARPS, "GaussianBlurRand"}))
def test_colour_operations_are_pillows_but_for_rounding(name):
    exact = name.startswith(("Posterize", "Solarize", "Invert", "Equalize"))
    # Pillow rounds after each of a blur's six passes.
    most = 0 if exact else 3 if name == "GaussianBlur" else 2
    for magnitude in (0, 2.5, 7, 10, 13):
        policy = alone(name, magnitude, magnitude_max=12)
        wanted = [image for _, image in both_signs(policy)]
        gaps = np.array(
            [[differences(a, b).max() for b in wanted] for a in ours(IMAGE, policy, 16)]
        )
        assert max(*gaps.min(axis=0), *gaps.min(axis=1)) <= most, magnitude


@pytest.mark.parametrize("interpolation", [Image.NEAREST, Image.BILINEAR, Image.BICUBIC])
@pytest.mark.parametrize("name", WARPS)
def test_warps_are_pillows(name, interpolation):
    for magnitude in (3.1, 9.3):
        policy = alone(name, magnitude, interpolation=interpolation)
        tolerance = 0.2 if interpolation == Image.NEAREST else 0.01
        assert_drawn_from(ours(IMAGE, policy, 40), both_signs(policy), tolerance)


def test_a_warp_without_a_filter_picks_one_of_two():
    policy = augment.AutoAugment(
        [[augment.AugmentOp("Rotate", 1, 5, {"img_mean": (124, 116, 104)})]]
    )
    wanted = [
        (0.25, image)
        for mode in (Image.BILINEAR, Image.BICUBIC)
        for _, image in both_signs(alone("Rotate", 5, interpolation=mode))
    ]
    assert_drawn_from(ours(IMAGE, policy, 400), wanted, 0.01)


@pytest.mark.parametrize(
    "config",
    [
        "rand-m9-mstd0.5-inc1",
        "rand-m8-n3-mstd101-p0.8",
        "rand-m12-mmax15-mstd3-t3aw",
        "v0",
        "3a",
        "augmix-m5-w2",
    ],
)
def test_policies_have_timms_distributions(config):
    policy = data.create_transform(30, True, auto_augment=config, separate=True)[1].transforms[0]
    wanted = looks([np.asarray(policy(PICTURE)) for _ in range(1200)])
    assert_alike_but_for_rounding(looks(ours(IMAGE, policy, 4000)), wanted)


@pytest.mark.parametrize("deviation", [2, float("inf")])
def test_noise_on_the_magnitude(deviation):
    policy = alone("SolarizeAdd", 8, magnitude_std=deviation)
    wanted = np.array([np.asarray(policy(PICTURE)).min() for _ in range(1500)])
    assert_alike(ours(IMAGE, policy, 1500).min(axis=(1, 2, 3))[:, None], wanted[:, None])


def test_weighted_picks_do_not_repeat():
    ops = [augment.AugmentOp(name, 1, 5) for name in ("Invert", "Posterize", "SolarizeAdd")]
    weights = [0.6, 0.3, 0.1]
    wanted = [
        (weights[a] * weights[b] / (1 - weights[a]), np.asarray(ops[b](ops[a](PICTURE))))
        for a in range(3)
        for b in range(3)
        if a != b
    ]
    assert_drawn_from(ours(IMAGE, augment.RandAugment(ops, 2, np.array(weights)), 3000), wanted, 0)


@pytest.mark.parametrize(("mode", "count"), [("const", 1), ("rand", 1), ("rand", 3), ("pixel", 4)])
def test_erasing(mode, count):
    def holes(images):
        erased = images[:, 0] != 1
        kinds = [min(len(np.unique(image[0])), 9) for image in images]
        noise = [
            image[:, hole].mean() if hole.any() else 0
            for image, hole in zip(images, erased, strict=True)
        ]
        sides = [erased.any(axis=axis).sum(axis=1) for axis in (1, 2)]
        return np.stack([erased.sum(axis=(1, 2)), *sides, kinds, noise], axis=1)

    eraser = erasing.RandomErasing(0.8, mode=mode, max_count=count, device="cpu")
    wanted = np.stack([eraser(torch.ones(3, 20, 28)).numpy() for _ in range(1000)])
    white = np.full((20, 28, 3), 255, np.uint8)
    assert_alike(holes(ours(white, [T.ToTensor(), eraser], 2000, layout="NCHW")), holes(wanted))


@pytest.mark.parametrize(
    "options",
    [
        {"input_size": 32, "interpolation": "bicubic"},
        {"input_size": 32, "crop_mode": "squash", "crop_pct": 0.9, "crop_border_pixels": 3},
        {"input_size": 32, "crop_mode": "border", "crop_pct": 1.0},
        {"input_size": (3, 24, 40), "interpolation": "nearest"},
        {"input_size": 32, "is_training": True, "no_aug": True},
        {"input_size": 32, "use_prefetcher": True},
    ],
    ids=str,
)
def test_validation(options):
    transform = data.create_transform(**options)
    for image in (picture(83, 58), picture(47, 90)):
        wanted = transform(Image.fromarray(image)).numpy()
        result = ours(image, transform, layout="NCHW")
        assert result.dtype == wanted.dtype
        assert differences(result, wanted).max() <= (1 if wanted.dtype == np.uint8 else 0.018)


@pytest.mark.parametrize(
    "options",
    [
        {
            "auto_augment": "rand-m9-mstd0.5-inc1",
            "interpolation": "bicubic",
            "re_prob": 0.25,
            "re_mode": "pixel",
        },
        {"interpolation": "random", "color_jitter_prob": 0.8, "grayscale_prob": 0.2, "vflip": 0.3},
        {"train_crop_mode": "rkrc", "scale": (0.5, 2.0), "color_jitter": None},
        {"train_crop_mode": "rkrr", "scale": (0.5, 2.0), "color_jitter": None},
    ],
    ids=str,
)
def test_training(options):
    transform = data.create_transform(24, is_training=True, **options)
    wanted = looks([transform(PICTURE).permute(1, 2, 0).numpy() for _ in range(800)])
    assert_alike_but_for_rounding(looks(ours(IMAGE, transform, 3000)), wanted, 0.02)


def test_a_random_interpolation_picks_at_each_use():
    crop = data.transforms.RandomResizedCropAndInterpolation(64, (1, 1), (1, 1), "random")
    square = IMAGE[:, :30]
    wanted = [(0.5, ours(square, [T.Resize(64, mode)])) for mode in ("bilinear", "bicubic")]
    assert_drawn_from(ours(square, crop, 400), wanted, 0)


def changed():
    policy = alone("Rotate", 5)
    policy.policy[0][0].aug_fn = lambda image, degrees, **_: image
    return policy


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: data.create_transform(32, naflex=True), "timm's ResizeToSequence has no"),
        (lambda: data.create_transform(32, True, interpolation="box"), "timm's .*interpolation"),
        (changed, "timm's AutoAugment: its operation Rotate has no"),
    ],
)
def test_what_has_no_twin_is_named_with_lambda(make, message):
    with pytest.raises(ConfigError, match=f"(?s){message}.*Lambda"):
        ours(IMAGE, make())


def test_the_example_learns(tmp_path, monkeypatch, capsys):
    for i in range(48):
        folder = tmp_path / ("train" if i < 32 else "val") / f"class{i % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        image = picture(48, 40, seed=i) // 4 + np.uint8([190, 0, 0] if i % 2 else [0, 0, 190])
        (folder / f"{i}.jpg").write_bytes(encode(image))
    script = Path(__file__).resolve().parents[2] / "examples" / "timm_mixup.py"
    options = ["--model=test_resnet", "--size=32", "--batch-size=16", "--steps=30", "--device=cpu"]
    monkeypatch.setattr(sys, "argv", [str(script), "train", "val", *options])
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    runpy.run_path(str(script), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines[-2].startswith("step 30:")
    assert float(lines[-1].split()[1]) >= 0.9
