"""Every image format is told by content, turned upright, and refused in silence when damaged."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import safeio
from safeio import transforms as T
from support.codecs import pillow_decode, save
from support.data import cv2_decode, encode, picture, write_rec
from support.engine import crops_with_references, load_one

LOSSLESS = [
    *[("PNG", mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")],
    ("PNG", "P", {"transparency": 3}),
    *[("TIFF", mode, {"compression": "tiff_lzw"}) for mode in ("RGB", "RGBA", "L", "P", "1")],
    ("TIFF", "RGB", {"compression": "tiff_adobe_deflate"}),
    ("TIFF", "RGB", {"compression": "packbits"}),
    ("TIFF", "RGB", {}),
    *[("BMP", mode, {}) for mode in ("RGB", "L", "P")],
    *[("WEBP", mode, {"lossless": True, "exact": True}) for mode in ("RGB", "RGBA")],
    *[("PPM", mode, {}) for mode in ("RGB", "L")],
    *[("GIF", mode, {"interlace": x}) for mode in ("P", "L") for x in (False, True)],
    ("GIF", "P", {"transparency": 3}),
    *[("JPEG2000", mode, {}) for mode in ("RGB", "RGBA", "L", "LA")],
    ("JPEG2000", "RGB", {"no_jp2": True, "tile_size": (16, 16), "num_resolutions": 2}),
]


@pytest.mark.parametrize(("kind", "mode", "options"), LOSSLESS)
def test_formats_equal_pillow(tmp_path, capfd, kind, mode, options):
    image = Image.fromarray(picture(37, 29, channels=4 if "A" in mode else 3)).convert(mode)
    file = save(image, kind, **options)
    np.testing.assert_array_equal(load_one(tmp_path, file, channels=4), pillow_decode(file, "RGBA"))
    np.testing.assert_array_equal(load_one(tmp_path, file), pillow_decode(file, "RGBA")[..., :3])
    grey = np.asarray(Image.fromarray(pillow_decode(file, "RGBA")).convert("L"), int)
    assert np.abs(load_one(tmp_path, file, channels=1)[..., 0] - grey).max() <= 1
    assert capfd.readouterr().err == ""


def test_lossy_webp_equals_cv2(tmp_path):
    file = save(Image.fromarray(picture(37, 29)), "WEBP")
    np.testing.assert_array_equal(load_one(tmp_path, file), cv2_decode(file))


@pytest.mark.parametrize("extension", [".png", ".tiff"])
def test_losing_depth_warns_once(tmp_path, extension):
    image = picture(20, 10)
    files = [encode(image.astype(np.uint16) * 257, extension)] * 6
    loader = safeio.Loader(
        safeio.RecordSource(write_rec(tmp_path / "a.rec", files)), 2, layout="NHWC"
    )
    with pytest.warns(safeio.DataWarning, match="16 bits") as caught:
        batches = [*loader, *loader]
    assert len(caught) == 1
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(batches[0][0][0], image)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_orientation_is_the_same_for_every_format_and_crop(tmp_path, kind):
    image = Image.fromarray(picture(53, 38))
    stored = Image.open(io.BytesIO(save(image, kind))).convert("RGB")
    files, upright = [], []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files.append(save(image, kind, exif=exif))
        stored.info["exif"] = exif.tobytes()
        stored.getexif()[0x0112] = orientation
        upright.append(np.asarray(ImageOps.exif_transpose(stored)))
    assert upright[5].shape == (53, 38, 3)
    for ours, expected in crops_with_references(tmp_path, files, upright, (11, 17)):
        np.testing.assert_array_equal(ours, expected)
    for file in files:
        np.testing.assert_array_equal(load_one(tmp_path, file, exif=False), upright[0])


@pytest.mark.parametrize(("kind", "mode", "options"), [c for c in LOSSLESS if c[1] == "RGB"])
def test_cut_files_fail_in_silence_or_are_whole(tmp_path, capfd, kind, mode, options):
    image = picture(24, 16)
    file = save(Image.fromarray(image), kind, **options)
    cuts = [file[:length] for length in range(len(file), 0, -5)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", cuts))
    loader = safeio.Loader(
        source,
        64,
        transforms=[T.CenterCrop((16, 24))],
        layout="NHWC",
        on_error="skip",
        max_errors=1.0,
    )
    assert all((batch[0] == image).all() for batch in loader)
    assert len(loader.errors) > 0.9 * len(cuts)
    assert {type(error) for error in loader.errors} == {safeio.DecodeError}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", None])
def test_damage_in_the_middle_of_a_png_or_tiff(tmp_path, capfd, compression):
    image = Image.fromarray(picture(120, 90))
    file = save(image, "TIFF", compression=compression) if compression else save(image, "PNG")
    middle = len(file) // 2
    with pytest.raises(safeio.DecodeError, match="damaged"):
        load_one(tmp_path, file[:middle] + b"\xff" * 64 + file[middle + 64 :])
    assert capfd.readouterr().err == ""


def test_no_changed_png_byte_gives_other_pixels(tmp_path):
    image = picture(9, 7)
    file = encode(image, ".png")
    changed = [file[:i] + bytes([file[i] ^ 4]) + file[i + 1 :] for i in range(len(file))]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [file, *changed]))
    loader = safeio.Loader(source, 1, layout="NHWC", on_error="skip", max_errors=1.0)
    assert all(np.array_equal(batch[0][0], image) for batch in loader)
    assert len(loader.errors) > 200


@pytest.mark.parametrize(
    ("file", "looks_like"),
    [
        (b"", "no bytes"),
        (bytes(range(128, 228)), "unknown bytes that start 80 81"),
        (bytes(100), "zero bytes"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML page"),
        (b"\0\0\0\x18ftypheic" + bytes(50), "found a HEIC image"),
        (b"\xff\x0a" + bytes(50), "found a JPEG XL image"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_no_image_is_described(tmp_path, file, looks_like):
    with pytest.raises(safeio.DecodeError, match=looks_like):
        load_one(tmp_path, file)


def test_huge_claims_are_refused_in_every_format(tmp_path):
    png = encode(picture(4, 4), ".png")
    header = b"IHDR" + struct.pack(">II", 10**5, 10**5) + png[24:29]
    bmp = encode(picture(4, 4), ".bmp")
    for file in (
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
        bmp[:18] + struct.pack("<ii", 10**5, -(10**5)) + bmp[26:],
        b"P6 100000 100000 255\n",
    ):
        with pytest.raises(safeio.LimitError, match="100000x100000"):
            load_one(tmp_path, file)
    for kind in ("TIFF", "WEBP", "GIF", "AVIF", "JPEG2000"):
        with pytest.raises(safeio.LimitError, match="40x30"):
            load_one(tmp_path, save(picture(40, 30), kind), limits=safeio.Limits(pixels=1000))


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (1, 20000), (20000, 1)])
def test_tiny_and_thin_images_are_processed_or_give_both_sizes(tmp_path, size):
    file = encode(np.full((size[1], size[0], 3), 90, np.uint8))
    for transforms in ([T.RandomResizedCrop(64)], [T.Resize(80), T.CenterCrop(64)]):
        np.testing.assert_array_equal(
            load_one(tmp_path, file, transforms), np.full((64, 64, 3), 90)
        )
    with pytest.raises(safeio.SchemaError, match=f"{size[0]}x{size[1]}.*64x64"):
        load_one(tmp_path, file, [T.RandomCrop(64)])
