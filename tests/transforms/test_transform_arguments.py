import enum
import inspect
import pickle

import numpy as np
import pytest

from safeio import ConfigError
from safeio import transforms as T
from support.data import picture
from support.transforms import ours, v2

OUR_OWN = {"AutoAugmentPolicy", "InterpolationMode", "Lambda", "PadTo", "RandomTranspose", "Views"}
OUR_OWN |= {"RandomFlip", "RandomForegroundCrop", "RandomGain", "RandomNoise"}
IMAGE = picture(40, 30)
NORMALIZE = T.Normalize([0.5] * 3, [0.2] * 3)
EVERYTHING = T.Compose(
    [
        T.Resize(32, T.InterpolationMode.BICUBIC),
        T.Pad(2),
        T.RandomRotation(10),
        T.RandomAffine(10, shear=5),
        T.RandomResizedCrop(24),
        T.RandomCrop(20),
        T.CenterCrop(16),
        T.RandomHorizontalFlip(),
        T.RandomVerticalFlip(),
        T.ColorJitter(0.2, hue=0.1),
        T.RandomGrayscale(),
        T.GaussianBlur(3),
        T.ToImage(),
        T.ToTensor(),
        T.ToDtype("float32"),
        NORMALIZE,
        T.RandomErasing(value="random"),
    ]
)


@pytest.mark.parametrize("name", sorted(set(T.__all__) - OUR_OWN))
def test_arguments_and_defaults_are_torchvisions(name):
    def plain(default):
        if isinstance(default, enum.Enum):
            return default.value
        return "float32" if str(default) == "torch.float32" else default

    def signature(module):
        return [
            (p.name, plain(p.default))
            for p in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert signature(T) == signature(v2())


def test_pickles_reprs_and_threads_give_the_same_bytes():
    expected = ours(IMAGE, EVERYTHING, 16)
    for copy in (pickle.loads(pickle.dumps(EVERYTHING)), eval(repr(EVERYTHING), vars(T))):
        assert copy == EVERYTHING
        np.testing.assert_array_equal(ours(IMAGE, copy, 16, threads=3), expected)


def test_every_spelling_of_an_interpolation():
    pillow = pytest.importorskip("PIL.Image")
    assert [(m.name, m.value) for m in T.InterpolationMode] == [
        (m.name, m.value) for m in v2().InterpolationMode
    ]
    expected = ours(IMAGE, [T.Resize(20, T.InterpolationMode.BICUBIC)])
    assert (expected != ours(IMAGE, [T.Resize(20)])).any()
    for mode in ("bicubic", 3, pillow.Resampling.BICUBIC, v2().InterpolationMode.BICUBIC):
        np.testing.assert_array_equal(ours(IMAGE, [T.Resize(20, mode)]), expected)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Resize(0)", "size must be a whole number"),
        ("Resize(22.4)", "size must be a whole number"),
        ("Resize((1, 2, 3))", "size must be 1 or 2 numbers"),
        ("Resize(2**40)", "at most"),
        ("Resize(None)", "max_size must be given"),
        ("Resize(20, max_size=20)", "one smaller size"),
        ("Resize((20, 20), max_size=30)", "one smaller size"),
        ("Resize(20, 'bilinaer')", "did you mean 'bilinear'"),
        ("Resize(20, InterpolationMode.BOX)", "not 'box'"),
        ("Resize(20, 1)", "use BICUBIC"),
        ("Resize(20, antialias='yes')", "antialias must be"),
        ("RandomResizedCrop(8, scale=0.5)", "scale must be 2 numbers"),
        ("RandomResizedCrop(8, scale=(1, 0.5))", "(min, max)"),
        ("RandomResizedCrop(8, ratio=(0, 1))", "ratio must be positive"),
        ("RandomHorizontalFlip(1.5)", "p must be from 0 to 1"),
        ("RandomVerticalFlip(float('nan'))", "finite"),
        ("Pad((1, 2, 3))", "padding must be"),
        ("Pad(1, 256)", "fill must be from 0 to 255"),
        ("Pad(1, {'masks': 0})", "did you mean 'mask'"),
        ("Pad(1, {'mask': (1, 2, 3)})", "the mask's fill must be 1 number"),
        ("Views([])", "a list with the transforms of each view"),
        ("RandomCrop(8, 1, padding_mode='reflected')", "did you mean 'reflect'"),
        ("RandomRotation(-5)", "degrees must be at least 0"),
        ("RandomRotation(5, center=[1])", "center must be 2 numbers"),
        ("RandomAffine(5, translate=(2, 0))", "translate must be from 0 to 1"),
        ("RandomAffine(5, scale=(0, 1))", "scale must be positive"),
        ("RandomAffine(5, shear=(1, 2, 3))", "shear must be"),
        ("ColorJitter(-0.1)", "brightness must be at least 0"),
        ("ColorJitter(hue=0.6)", "hue must be from 0 to 0.5"),
        ("GaussianBlur(4)", "must be odd"),
        ("GaussianBlur(3, 0)", "sigma must be positive"),
        ("RandomErasing(value='noise')", "'random'"),
        ("RandomErasing(scale=(0.5, 2))", "scale must be from 0 to 1"),
        ("Normalize(0.5, (1, 0, 1))", "std must not be 0"),
        ("Normalize('0.5', 1)", "finite numbers"),
        ("ToDtype('float64')", "dtype must be one of"),
    ],
)
def test_a_bad_argument_is_refused_at_once(code, message):
    with pytest.raises(ConfigError) as caught:
        eval(code, vars(T))
    assert str(caught.value).startswith(code.split("(")[0] + ": ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("transforms", "options", "message"),
    [
        ([NORMALIZE, T.ColorJitter(0.1)], {}, "ColorJitter.*move it before Normalize"),
        ([NORMALIZE, T.RandomGrayscale()], {}, "move it before Normalize"),
        ([NORMALIZE, T.RandomRotation(5)], {}, "move it before Normalize"),
        ([NORMALIZE, T.RandomCrop(8, 2)], {}, "move it before Normalize"),
        ([T.ToDtype("float32"), T.ColorJitter(0.1)], {}, "move it before ToDtype"),
        ([NORMALIZE, T.RandomErasing(), T.CenterCrop(8)], {}, "move RandomErasing to the end"),
        ([T.RandomErasing(value="random")], {}, "put it after ToTensor"),
        ([T.RandomErasing(value=-1)], {}, "value must be from 0 to 255"),
        ([T.ToTensor(), T.Pad(1, 255)], {}, "fill must be from 0 to 1"),
        ([T.ToTensor(), T.ToDtype("uint8")], {}, "back into uint8"),
        ([NORMALIZE], {"dtype": "uint8"}, "Normalize makes floats"),
        ([NORMALIZE], {"channels": 1}, "mean has 3 values, but the loader has channels=1"),
        ([T.Normalize(127.5, 58)], {}, "divide both by 255"),
        ([T.ToTensor], {}, r"write ToTensor\(...\)"),
        ([lambda image: image], {}, "<lambda>.*Lambda"),
        ("Resize(8)", {}, "must be a list"),
    ],
)
def test_what_cannot_run_says_what_to_do(transforms, options, message):
    with pytest.raises(ConfigError, match="(?s)" + message):
        ours(IMAGE, transforms, **options)


def test_a_transform_cannot_be_called():
    with pytest.raises(ConfigError, match="pass it in Loader"):
        EVERYTHING(IMAGE)
