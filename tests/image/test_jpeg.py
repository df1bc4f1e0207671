"""JPEG decoding: the pixels of a full decode by libjpeg-turbo, and an error for any damage."""

import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

import safeio
from safeio import transforms as T
from support.data import cv2_decode, picture, shared, write_rec
from support.engine import crops_with_references, load_one
from support.jpegs import SAMPLINGS, jpeg, random_jpegs


def scan_start(file):
    at = file.index(b"\xff\xda")
    return at + 2 + struct.unpack(">H", file[at + 2 : at + 4])[0]


@pytest.mark.parametrize("channels", [1, 3])
def test_whole_images_of_any_size_equal_libjpeg(instruction_set, tmp_path, channels):
    random = np.random.default_rng(1)
    files = [
        *random_jpegs(random, 100, (1, 1), (9, 9)),
        *random_jpegs(random, 100, (1, 1), (90, 60)),
    ]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    loader = safeio.Loader(source, 1, layout="NHWC", channels=channels)
    for file, (image, _) in zip(files, loader, strict=True):
        np.testing.assert_array_equal(image[0], cv2_decode(file, channels))


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (17, 15), (40, 300)])
def test_seeking_equals_a_full_decode(instruction_set, tmp_path, size):
    """Images barely larger than the crop put it at the edges; wide ones need real seeking."""
    random = np.random.default_rng(size[1])
    least = size[::-1]
    files = [
        *random_jpegs(random, 40, least, (least[0] + 3, least[1] + 3)),
        *random_jpegs(random, 30, least, (1300, 50)),
    ]
    references = [cv2_decode(file) for file in files]
    for ours, expected in crops_with_references(tmp_path, files, references, size, epochs=4):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("quality", [50, 96, 100])
def test_large_files_with_tables_of_their_own_equal_libjpeg(instruction_set, tmp_path, quality):
    """Only these are read two symbols at a time. Noise fills blocks to their last place."""
    files = [
        jpeg(picture(500, 160, seed, noise=noise), sampling, quality, 7 * (seed % 2), optimise=True)
        for seed, noise in enumerate([3, 12, 60, 200])
        for sampling in SAMPLINGS[:3]
    ]
    references = [cv2_decode(file) for file in files]
    for ours, expected in crops_with_references(tmp_path, files, references, (150, 300)):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("budget", [0, 500, 4000, 10**6])
def test_the_seek_index_keeps_its_budget_and_changes_no_pixel(tmp_path, budget):
    files = [jpeg(picture(900, 64, seed), "444") for seed in range(16)]
    references = [cv2_decode(file) for file in files]
    for ours, expected in crops_with_references(
        tmp_path, files, references, 20, seek_memory=budget
    ):
        np.testing.assert_array_equal(ours, expected)
    source = safeio.RecordSource(tmp_path / "files.rec")
    loader = safeio.Loader(source, 4, transforms=[T.RandomCrop(20)], seek_memory=budget)
    list(loader)
    assert (budget > 0) <= loader.stats.seek_bytes <= budget


@pytest.mark.parametrize("options", [{}, {"cache": 10**8}])
def test_damage_that_appears_between_epochs_is_reported(tmp_path, options):
    path = write_rec(tmp_path / "a.rec", [jpeg(picture(400, 400), "444")])
    loader = safeio.Loader(safeio.RecordSource(path), 1, transforms=[T.CenterCrop(8)], **options)
    list(loader)
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size * 4 // 5)
        file.write(b"\xff\x00" * 20)
        file.seek(0, 2)
        file.write(b"more")  # A file that has grown passes for one that was only appended to.
    with pytest.raises(safeio.DecodeError):
        list(loader)


def test_val_equals_cv2_on_the_photographs(tmp_path):
    files = [path.read_bytes() for path in sorted(shared("imagenet").iterdir())]
    transforms = [T.Resize(256, antialias=False), T.CenterCrop(224)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    loader = safeio.Loader(source, len(files), transforms=transforms, layout="NHWC")
    first, second = (next(iter(loader))[0] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    for file, ours in zip(files, first, strict=True):
        image = cv2_decode(file)
        height, width = (256 * side // min(image.shape[:2]) for side in image.shape[:2])
        x, y = round((width - 224) / 2), round((height - 224) / 2)
        np.testing.assert_array_equal(
            ours, cv2.resize(image, (width, height))[y : y + 224, x : x + 224]
        )


def pillow_jpeg(image, mode, **options):
    out = io.BytesIO()
    Image.fromarray(image).convert(mode).save(out, "JPEG", quality=95, **options)
    return out.getvalue()


@pytest.mark.parametrize("kind", ["CMYK", "YCCK", "RGB"])
def test_other_colour_spaces(tmp_path, kind):
    image = picture(50, 40, noise=0)
    file = pillow_jpeg(image, "RGB", keep_rgb=True) if kind == "RGB" else pillow_jpeg(image, "CMYK")
    if kind == "YCCK":  # The same planes, declared as YCCK.
        at = file.index(b"Adobe") + 11
        file = file[:at] + b"\x02" + file[at + 1 :]
    for channels in (1, 3):
        ours = load_one(tmp_path, file, [T.CenterCrop(20)], channels=channels)
        np.testing.assert_array_equal(ours, cv2_decode(file, channels)[10:30, 15:35])
    if kind != "YCCK":
        assert np.abs(load_one(tmp_path, file).astype(int) - image).mean() < 3


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"sampling": "411"}])
def test_a_fourth_channel_is_opaque(tmp_path, options):
    file = jpeg(picture(37, 21), **options)
    ours = load_one(tmp_path, file, channels=4)
    np.testing.assert_array_equal(ours[..., :3], cv2_decode(file))
    assert (ours[..., 3] == 255).all()


HARMLESS = {
    "no end marker": lambda f: f[:-2],
    "bytes after the end": lambda f: f + b"\xff\xd8 trailer",
    "bytes before the end marker": lambda f: f[:-2] + bytes(9) + f[-2:],
    "bytes between segments": lambda f: f.replace(b"\xff\xdb", b"\x01\x02\xff\xdb", 1),
    "fill bytes": lambda f: f[:-2] + b"\xff\xff\xff\xd9",
    "a later JFIF version": lambda f: f.replace(b"JFIF\x00\x01", b"JFIF\x00\x03", 1),
    "a comment after the scan": lambda f: f[:-2] + b"\xff\xfe\x00\x04hi" + f[-2:],
}
KINDS = [{}, {"restart": 2}, {"progressive": True}, {"sampling": "411"}, {"sampling": "440"}]


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_irregularities_decode(tmp_path, capfd, change, options):
    file = jpeg(picture(70, 50), **options)
    np.testing.assert_array_equal(load_one(tmp_path, HARMLESS[change](file)), cv2_decode(file))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("options", KINDS)
def test_a_cut_anywhere_fails_for_every_crop(instruction_set, tmp_path, capfd, options):
    file = jpeg(picture(48, 64), **options)
    cuts = [file[:length] for length in range(len(file) - 3)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [file, *cuts]))
    loader = safeio.Loader(
        source, 512, transforms=[T.RandomCrop(2)], on_error="skip", max_errors=1.0
    )
    assert sum(len(batch.index) - batch.pad for batch in loader) == 1
    assert {type(error) for error in loader.errors} == {safeio.DecodeError}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("where", [0.1, 0.5, 0.8])
def test_missing_bytes_fail_even_below_the_crop(instruction_set, tmp_path, options, where):
    file = jpeg(picture(200, 300), **options)
    at = scan_start(file) + int(where * (len(file) - scan_start(file)))
    with pytest.raises(safeio.DecodeError):
        load_one(tmp_path, file[:at] + file[at + 1500 :], [T.CenterCrop(4)])


def test_a_cut_says_how_far_the_image_got(instruction_set, tmp_path):
    file = jpeg(picture(500, 375))
    with pytest.raises(safeio.DecodeError, match=r"^the JPEG ends after 1\d\d of 375 rows"):
        load_one(tmp_path, file[: len(file) // 2])


def with_size(file, width, height):
    at = max(file.find(b"\xff\xc0"), file.find(b"\xff\xc2")) + 5
    return file[:at] + struct.pack(">HH", height, width) + file[at + 4 :]


def test_a_huge_claim_is_refused_and_200_megapixels_are_not(tmp_path):
    file = jpeg(picture(16, 16))
    with pytest.raises(safeio.LimitError, match=r"(?s)60000x60000.*Limits\(pixels="):
        load_one(tmp_path, with_size(file, 60000, 60000))
    with pytest.raises(safeio.DecodeError, match="of 12240 rows"):
        load_one(tmp_path, with_size(file, 16320, 12240), [T.CenterCrop(8)])


def test_thousands_of_scans_are_refused(tmp_path):
    file = jpeg(picture(32, 32, channels=1), progressive=True)
    first = file.index(b"\xff\xda")
    first_scan = file[first : file.index(b"\xff\xc4", first)]
    with pytest.raises(safeio.LimitError, match=r"(?s)3,006 scans.*Limits\(scans="):
        load_one(tmp_path, file[:first] + first_scan * 3000 + file[first:])
    with pytest.raises(safeio.LimitError):
        load_one(tmp_path, file, limits=safeio.Limits(scans=2))


@pytest.mark.parametrize("options", [*KINDS, {"sampling": "444"}, {"sampling": "422"}])
@pytest.mark.parametrize("side", [24, 50, 100])
def test_reduced_decoding_stays_close_and_in_place(instruction_set, tmp_path, options, side):
    image = cv2.resize(picture(60, 45, noise=0), (803, 605), interpolation=cv2.INTER_CUBIC)
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [jpeg(image, **options)] * 6))
    transforms = [T.RandomResizedCrop(side, scale=(0.3, 1)), T.RandomHorizontalFlip()]
    exact, reduced = (
        safeio.Loader(source, 6, transforms=transforms, reduced_decode=flag)
        for flag in (False, True)
    )
    for _ in range(2):
        difference = np.abs(next(iter(exact))[0].astype(int) - next(iter(reduced))[0])
        assert 0 < difference.mean() < (4 if options.get("sampling") == "411" else 2.5)
