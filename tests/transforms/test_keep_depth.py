"""Images of 16 bits, of floats, and with many bands."""

import io

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio import transforms as T
from support.data import write_rec
from support.roles import through
from support.transforms import v2

DEEP = {"keep_depth": True, "channels": None}
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]


def noise(dtype, bands, height=23, width=30):
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 100, (height, width, bands)).astype(dtype)
    span = np.iinfo(dtype)
    return random.integers(span.min, span.max, (height, width, bands), dtype, endpoint=True)


def tiff(image):
    options = {"photometric": "minisblack", "planarconfig": "contig"} if image.shape[2] > 1 else {}
    tifffile.imwrite(file := io.BytesIO(), image.squeeze(), **options)
    return file.getvalue()


def one(transforms, image, **options):
    return through(transforms, 1, DEEP | options, image=image)[0][0]


def theirs(transform, image):
    torch = pytest.importorskip("torch")
    return transform(torch.from_numpy(image.astype("f8")).permute(2, 0, 1)).permute(1, 2, 0).numpy()


@given(st.sampled_from(TYPES), st.sampled_from([1, 2, 3, 5, 13]), st.booleans(), st.booleans())
def test_crops_flips_and_padding_change_no_bit(dtype, bands, planar, flip):
    image = noise(dtype, bands)
    steps = [T.Pad(2, 7), T.RandomVerticalFlip(1), T.CenterCrop((25, 20))]
    got = one([*steps, T.RandomHorizontalFlip(flip)], image, layout="NCHW" if planar else "NHWC")
    wanted = np.pad(image, [(2, 2), (2, 2), (0, 0)], constant_values=7)[::-1][1:-1, 7:-7]
    wanted = wanted[:, ::-1] if flip else wanted
    assert got.dtype == image.dtype
    assert got.tobytes() == (wanted.transpose(2, 0, 1) if planar else wanted).tobytes()


@pytest.mark.parametrize(("dtype", "bands"), [("u2", 1), ("f4", 3), ("i2", 13), ("u1", 6)])
def test_encoded_and_planar_images_are_as_arrays(dtype, bands):
    image = noise(dtype, bands, 30, 30)
    steps = [T.RandomResizedCrop(12), T.RandomHorizontalFlip(1)]
    np.testing.assert_array_equal(one([], tiff(image)), image)
    for stored in tiff(image), image.transpose(2, 0, 1):
        np.testing.assert_array_equal(one(steps, stored), one(steps, image))


@pytest.mark.parametrize("size", [(9, 11), (40, 47)])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "nearest"])
@pytest.mark.parametrize(("dtype", "bands"), [("u2", 1), ("f4", 5), ("i4", 2)])
def test_resizing_is_torchvisions(dtype, bands, mode, size):
    image = noise(dtype, bands)
    got = one([T.Resize(size, mode), T.CenterCrop(7)], image)
    steps = [v2().Resize(size, v2().InterpolationMode(mode)), v2().CenterCrop(7)]
    wanted = theirs(v2().Compose(steps), image)
    if dtype != "f4":
        wanted = wanted.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-3 if dtype == "f4" else 0.52)


@pytest.mark.parametrize(("mode", "code"), [("bilinear", 1), ("bicubic", 2), ("lanczos", 4)])
def test_resizing_without_antialiasing_is_opencvs(mode, code):
    image = noise("f4", 3)
    got = one([T.Resize((31, 12), mode, antialias=False)], image)
    np.testing.assert_allclose(got, cv2.resize(image, (12, 31), interpolation=code), atol=0.01)


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("bands", [1, 6])
def test_a_rotation_is_the_8_bit_one(mode, bands):
    grey = noise("u1", 1)
    wanted = through([T.RandomRotation((20, 20), mode, fill=9)], image=grey)[0][0, ..., :1]
    turn = T.RandomRotation((20, 20), mode, fill={"image": -900})
    got = one([turn], np.repeat(grey * np.int16(-100), bands, 2))
    assert got.shape[2] == bands and np.abs(got / -100 - wanted).max() <= 0.6


@pytest.mark.parametrize(("dtype", "top"), [("u2", 65535), ("i2", 32767), ("f4", 1), ("f8", 1)])
def test_whole_numbers_are_scaled_by_their_type_and_floats_are_not(dtype, top):
    image, mean = noise(dtype, 6), np.linspace(0, 0.5, 6)
    got = one([T.Normalize(mean, 0.5)], image)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, (image / top - mean) / 0.5, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(one([T.ToDtype("float32")], image), image.astype("f4"))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_what_is_not_a_number_stays_so(dtype):
    image = np.float32([[[np.nan], [np.inf], [-np.inf], [1.5]]])
    np.testing.assert_array_equal(one([], image, dtype=dtype).astype("f4"), image)


def test_channels_convert_in_the_images_own_type():
    grey, colour = noise("u2", 1), noise("u2", 3)
    np.testing.assert_array_equal(one([], tiff(grey), channels=3), np.repeat(grey, 3, 2))
    got = one([T.Identity()], colour, channels=1)[..., 0].astype(int)
    assert np.abs(got - cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)).max() <= 3
    with pytest.raises(safeio.ConfigError, match=r"(?s)13 channels of uint16.*channels=None"):
        one([], tiff(noise("u2", 13)), channels=3)


def test_each_image_field_has_its_own_type():
    colour, depth = noise("u1", 3), noise("f4", 1)
    roles = {"roles": {"image": "image", "depth": "image"}}
    batch = through([T.RandomHorizontalFlip(1)], 1, DEEP | roles, image=colour, depth=tiff(depth))
    np.testing.assert_array_equal(batch["image"][0], colour[:, ::-1])
    np.testing.assert_array_equal(batch["depth"][0], depth[:, ::-1])


def test_an_image_of_another_type_is_skipped_and_never_cut(tmp_path):
    kinds = [("u1", 2), ("u2", 2), ("u2", 2), ("u2", 5), ("u2", 2)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [tiff(noise(*k)) for k in kinds]))
    loader = safeio.Loader(source, 5, on_error="skip", **DEEP)
    assert [batch.index.tolist() for batch in loader] == [[1, 2, 4]]
    assert [error.cause for error in loader.errors] == [
        "the image holds uint8, but the first ones hold uint16",
        "the image has 5 channels, but the first ones have 2",
    ]


def test_a_lambda_and_erasing():
    image = noise("u2", 1)
    got = one([T.Lambda(np.invert), T.ToTensor(), T.RandomErasing(1, value=-1)], image)
    assert 0 < (got == -1).mean() < 0.4
    np.testing.assert_allclose(got[got != -1], (~image / 65535)[got != -1], atol=1e-6)


@pytest.mark.parametrize(
    ("transforms", "options", "message"),
    [
        ([T.RandomApply([T.GaussianBlur(3)], 0.01)], {}, "GaussianBlur: it takes 8-bit"),
        ([T.RandomErasing()], {}, "RandomErasing: "),
        ([T.Pad(1, {"image": 70000})], {}, "fill must be from 0 to 65535"),
        ([T.Normalize(900, 400)], {}, "divide both by 65535"),
        ([T.ToDtype("uint8")], {}, "keep_depth keeps uint16"),
        ([], {"dtype": "uint8"}, "keep_depth keeps uint16"),
        ([], {"cache": 10**6}, "cache keeps 8-bit"),
    ],
)
def test_refusals(transforms, options, message):
    with pytest.raises(safeio.ConfigError, match=message):
        one(transforms, tiff(noise("u2", 1)), **options)


def test_float_arrays_without_keep_depth_say_how():
    with pytest.raises(safeio.SchemaError, match="keep_depth=True"):
        through([T.CenterCrop(4)], image=noise("f4", 3))
