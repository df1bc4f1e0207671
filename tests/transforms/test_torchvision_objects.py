"""torchvision's own objects stand for our transforms, or are refused by name."""

import inspect
import pickle

import numpy as np
import pytest
from PIL import Image

from safeio import ConfigError
from safeio import transforms as T
from support.batches import MEAN, STD
from support.data import picture, run_python
from support.roles import through
from support.transforms import differences, ours

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
v1, v2 = torchvision.transforms, pytest.importorskip("torchvision.transforms.v2")
Mode = v1.InterpolationMode

IMAGE = picture(61, 47)

# No argument has its default, so that one that is dropped or swapped changes the bytes.
STEPS = {
    "Resize": lambda T: T.Resize(30, Mode.BICUBIC, 35),
    "CenterCrop": lambda T: T.CenterCrop((20, 31)),
    "RandomCrop": lambda T: T.RandomCrop((60, 30), [1, 2, 3, 4], True, (9, 8, 7)),
    "RandomResizedCrop": lambda T: T.RandomResizedCrop(
        (9, 20), (0.3, 0.6), (1, 2), Mode.BICUBIC, False
    ),
    "Pad": lambda T: T.Pad([1, 2, 3, 4], 0, "reflect"),
    "RandomHorizontalFlip": lambda T: T.RandomHorizontalFlip(0.2),
    "RandomVerticalFlip": lambda T: T.RandomVerticalFlip(0.8),
    "RandomRotation": lambda T: T.RandomRotation(30, Mode.BILINEAR, False, (5, 9), 77),
    "RandomAffine": lambda T: T.RandomAffine(
        9, (0.1, 0.2), (0.8, 1.1), (1, 2, 3, 9), Mode.BILINEAR, 5, (9, 3)
    ),
    "RandomPerspective": lambda T: T.RandomPerspective(0.3, 0.8, Mode.NEAREST, 66),
    "ColorJitter": lambda T: T.ColorJitter(0.1, 0, (0.5, 0.8), 0.2),
    "Grayscale": lambda T: T.Grayscale(3),
    "RandomGrayscale": lambda T: T.RandomGrayscale(0.7),
    "GaussianBlur": lambda T: T.GaussianBlur((3, 7), (1, 3)),
    "RandomInvert": lambda T: T.RandomInvert(0.8),
    "RandomPosterize": lambda T: T.RandomPosterize(2, 0.8),
    "RandomSolarize": lambda T: T.RandomSolarize(99, 0.8),
    "RandomAdjustSharpness": lambda T: T.RandomAdjustSharpness(3, 0.8),
    "RandomAutocontrast": lambda T: T.RandomAutocontrast(0.8),
    "RandomEqualize": lambda T: T.RandomEqualize(0.8),
    "RandAugment": lambda T: T.RandAugment(3, 5, 11, Mode.BILINEAR, [1, 2, 3]),
    "TrivialAugmentWide": lambda T: T.TrivialAugmentWide(5, Mode.BILINEAR, 44),
    "AutoAugment": lambda T: T.AutoAugment(T.AutoAugmentPolicy.SVHN, Mode.BILINEAR, 44),
    "AugMix": lambda T: T.AugMix(6, 2, 2, 0.5, False, Mode.NEAREST, 44),
    "RandomErasing": lambda T: T.RandomErasing(0.9, (0.1, 0.2), (1, 2), (1, 2, 3)),
    "noise": lambda T: T.Compose([T.ToTensor(), T.RandomErasing(0.9, value="random")]),
    "Normalize": lambda T: T.Compose(
        [T.PILToTensor(), T.ConvertImageDtype(torch.float16), T.Normalize(MEAN, STD)]
    ),
    "RandomApply": lambda T: T.RandomApply(
        [T.RandomInvert(1), T.Compose([T.RandomEqualize()])], 0.7
    ),
    "RandomChoice": lambda T: T.RandomChoice([T.RandomInvert(1), T.GaussianBlur(3)], [3, 1]),
    "RandomOrder": lambda T: T.RandomOrder([T.RandomInvert(1), T.RandomSolarize(50, 1)]),
    "FiveCrop": lambda T: T.FiveCrop((9, 12)),
    "TenCrop": lambda T: T.TenCrop(9, True),
}

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")


@pytest.mark.parametrize("module", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("name", STEPS)
def test_an_original_gives_the_bytes_of_its_twin(name, module):
    wanted = ours(IMAGE, STEPS[name](T), 24)
    np.testing.assert_array_equal(ours(IMAGE, STEPS[name](module), 24), wanted)


@pytest.mark.parametrize("name", [name for name in T.__all__ if hasattr(v1, name)])
def test_v1_has_no_argument_that_ours_lacks(name):
    if name not in ("Lambda", "InterpolationMode", "AutoAugmentPolicy"):
        names = [list(inspect.signature(getattr(m, name)).parameters) for m in (v1, T)]
        assert names[0] == names[1]


def test_ours_and_theirs_nest_in_each_other():
    inner = torch.nn.Sequential(v1.RandomApply(torch.nn.ModuleList([v2.RandomInvert()])))
    mixed = [
        T.Views([v2.Compose([v1.ToPILImage(), inner]), [v1.Compose([T.Resize(9)])]]),
        v2.ToImage(),
    ]
    plain = [T.Views([[T.RandomApply([T.RandomInvert()])], [T.Resize(9)]])]
    copy = pickle.loads(pickle.dumps(mixed))
    for result, wanted in zip(ours(IMAGE, copy, 8), ours(IMAGE, plain, 8), strict=True):
        np.testing.assert_array_equal(result, wanted)


def test_mixing():
    def make(T):
        mixes = [T.MixUp(alpha=0.2, num_classes=5), T.CutMix(alpha=2, num_classes=5)]
        steps = [T.RandomCrop(20), T.ToDtype(torch.float32, scale=True), T.RandomChoice(mixes)]
        return through(T.Compose(steps), 6, image=IMAGE, label=np.int64(3))

    for field in ("image", "label"):
        np.testing.assert_array_equal(make(v2)[field], make(T)[field])


@pytest.mark.parametrize(
    "make",
    [
        lambda T: T.ScaleJitter((40, 50), (0.5, 0.9), Mode.BICUBIC),
        lambda T: T.RandomShortestSize([20, 30], 35),
        lambda T: T.RandomResize(20, 40, antialias=False),
        lambda T: T.RandomZoomOut((1, 2, 3), (1, 2), 0.8),
        lambda T: T.RandomPhotometricDistort((0.1, 2), hue=(0, 0.3), p=0.8),
        lambda T: T.Compose(
            [T.RandomIoUCrop(0.4, 0.9, 0.6, 1.8, [0.1], 30), T.SanitizeBoundingBoxes(9, 99)]
        ),
        lambda T: T.Compose([T.ClampBoundingBoxes(), T.ConvertBoundingBoxFormat("CXCYWH")]),
    ],
)
def test_detection_steps(make):
    fields = {"image": IMAGE, "boxes": np.float32([[3, 4, 30, 40], [40, 9, 55, 20]])}
    results = [through([make(m), m.CenterCrop(50)], 12, **fields) for m in (v2, T)]
    for field in fields:
        np.testing.assert_array_equal(*(result[field] for result in results))


def test_dicts_go_by_class():
    tv = torchvision.tv_tensors
    steps = [
        v2.Pad(1, {tv.Image: (1, 2, 3), Image.Image: (1, 2, 3), "others": 255}),
        v2.Pad(1, {tv.Mask: 9}),
        v2.ToDtype({tv.Image: torch.float32, "others": None}),
    ]
    batch = through(steps, image=IMAGE, mask=IMAGE[..., 0])
    assert batch["image"].dtype == np.float32
    assert batch["image"][0, [0, 1], [0, 1]].tolist() == [[0, 0, 0], [1, 2, 3]]
    assert batch["mask"][0, [0, 1], [0, 1]].tolist() == [9, 255]


@pytest.mark.parametrize(
    "weights",
    [
        torchvision.models.ResNet50_Weights.IMAGENET1K_V2,
        torchvision.models.EfficientNet_B0_Weights.DEFAULT,
        torchvision.models.segmentation.FCN_ResNet50_Weights.DEFAULT,
        torchvision.models.detection.FasterRCNN_ResNet50_FPN_Weights.DEFAULT,
    ],
    ids=str,
)
def test_presets(weights):
    image, preset = picture(330, 290), weights.transforms()
    wanted = preset(Image.fromarray(image)).numpy()
    assert differences(ours(image, preset, layout="NCHW"), wanted).max() < 2.01 / 255 / min(STD)


@pytest.mark.parametrize("mode", [Mode.NEAREST, Mode.BILINEAR])
@pytest.mark.parametrize("pillow", [False, True])
@pytest.mark.filterwarnings("ignore:Anti-alias")
def test_a_later_conversion_shows_that_pillow_would_resize(mode, pillow):
    steps = [v1.Resize((19, 23), mode, antialias=False), v1.PILToTensor()]
    original = v1.Compose(steps if pillow else steps[::-1])
    wanted = original(Image.fromarray(IMAGE)).numpy()
    assert differences(ours(IMAGE, original, layout="NCHW"), wanted).max() <= 1


class Mine(v2.Resize):
    pass


def edited():
    policy = v2.AutoAugment()
    policy._policies.pop()
    return policy


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: v2.ElasticTransform(), "torchvision's ElasticTransform has no native twin"),
        (lambda: v1.RandomApply([v1.Compose([v2.JPEG(50)])]), "torchvision's JPEG has no"),
        (lambda: v1.Lambda(abs), "torchvision's Lambda has no"),
        (lambda: v1.Compose([Mine(9)]), "Mine, a subclass of torchvision's Resize"),
        (lambda: type("Resize", (), {"__call__": abs})(), "Resize has no native twin"),
        (lambda: torch.nn.Sequential(torch.nn.Flatten()), "torch's Flatten has no"),
        (lambda: v1.Resize(9, Mode.HAMMING), "torchvision's Resize: interpolation"),
        (lambda: v2.Resize(9, Mode.LANCZOS), "torchvision's Resize: .*Lanczos"),
        (lambda: v1.ToPILImage("HSV"), "its argument mode"),
        (lambda: v2.MixUp(labels_getter=abs), "labels_getter"),
        (lambda: v2.ToDtype(torch.float64), "dtype"),
        (edited, "sub-policies"),
    ],
)
def test_what_has_no_twin_is_named_with_lambda(make, message):
    with pytest.raises(ConfigError, match=f"(?s){message}.*Lambda"):
        ours(IMAGE, make())


def test_a_preset_that_was_not_made():
    with pytest.raises(ConfigError, match=r"weights.transforms\(\)"):
        ours(IMAGE, torchvision.models.ResNet50_Weights.DEFAULT.transforms)


def test_neither_package_is_imported():
    code = """
import sys, safeio.transforms as T
try:
    T.Compose([T.RandAugment(), abs])
except Exception as error:
    print(type(error).__name__, sorted({"timm", "torch", "torchvision", "PIL"} & set(sys.modules)))
"""
    assert run_python(code).stdout.strip() == "ConfigError []"
