"""GIF, AVIF, JPEG 2000, animated WebP, 12-bit JPEG and PNM, and masks in every format."""

import struct

import h5py
import imagecodecs
import numpy as np
import pytest
from PIL import Image

import safeio
from support.codecs import (
    assert_same,
    decode,
    decode_deep,
    noise,
    pillow_decode,
    save,
    tiff,
)
from support.data import picture

IMAGE = picture(53, 37, noise=0)


def deep_picture(bits, bands=3):
    return (picture(53, 37, channels=4, noise=0)[..., :bands] / 255 * (2**bits - 1)).astype("u2")


@pytest.mark.parametrize(
    ("kind", "options", "within"),
    [
        ("GIF", {}, 0),
        ("WEBP", {"lossless": True}, 0),
        ("WEBP", {}, 0),
        ("AVIF", {"subsampling": "4:4:4", "speed": 10}, 2),
        ("PNG", {}, 0),
    ],
)
@pytest.mark.parametrize("channels", [3, 4])
def test_an_animation_gives_its_first_frame(kind, options, within, channels):
    first = picture(53, 37, channels=channels, noise=0)
    later = [Image.fromarray(255 - first)]
    file = save(first, kind, save_all=True, append_images=later, **options)
    assert_same(decode(file, 4), pillow_decode(file, "RGBA"), within)


@pytest.mark.parametrize("screen", [(70, 50), (20, 10)])
@pytest.mark.parametrize("options", [{}, {"transparency": 5}])
def test_a_gif_frame_that_is_not_its_canvas(screen, options):
    file = bytearray(save(Image.fromarray(IMAGE).convert("P"), "GIF", **options))
    frame = file.index(b"," + struct.pack("<4H", 0, 0, 53, 37))
    file[6:10], file[frame + 1 : frame + 5] = struct.pack("<2H", *screen), struct.pack("<2H", 7, 3)
    assert_same(decode(bytes(file), 4), pillow_decode(file, "RGBA"))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0", "4:0:0"])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("levels", ["full", "limited"])
def test_avif_is_close_to_pillow(subsampling, channels, levels):
    image = picture(53, 37, channels=channels, noise=0)
    file = save(image, "AVIF", subsampling=subsampling, range=levels, speed=10)
    assert_same(decode(file, 4), pillow_decode(file, "RGBA"), within=3)


def test_avif_orientations():
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        file = save(IMAGE, "AVIF", exif=exif, subsampling="4:4:4", speed=10)
        assert_same(decode(file), pillow_decode(file), within=2)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("bands", [1, 3])
def test_deep_avif(bits, bands):
    file = imagecodecs.avif_encode(deep_picture(bits, bands), bitspersample=bits, speed=10)
    expected = imagecodecs.avif_decode(file)
    assert_same(decode_deep(file), expected, within=1)
    assert_same(decode(file, bands), expected >> (bits - 8), within=1)


def test_an_avif_frame_obeys_the_limit_whatever_its_box_says():
    file = save(picture(64, 48), "AVIF", speed=10)
    file = file.replace(struct.pack(">II", 64, 48), struct.pack(">II", 8, 6))
    with pytest.raises(safeio.LimitError, match="3,072 pixels"):
        decode(file, limits=safeio.Limits(pixels=1000))


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 12), ("u2", 16), ("i2", 16)])
@pytest.mark.parametrize("bands", [1, 2, 3, 4, 7])
def test_jpeg_2000_samples(container, dtype, bits, bands):
    values = noise((19, 23, bands), dtype, bits if dtype[0] == "u" else None)
    file = imagecodecs.jpeg2k_encode(
        values, codecformat=container, bitspersample=bits, reversible=True, planar=False
    )
    ours = decode_deep(file)
    assert ours.dtype == values.dtype
    assert_same(ours, values)
    if dtype == "i2" or bands > 4:
        with pytest.raises(safeio.SchemaError, match="keep_depth"):
            decode(file)
    else:
        assert_same(decode(file), values[..., [0, 1, 2] if bands > 2 else [0] * 3] >> (bits - 8))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"irreversible": True, "quality_layers": [20]}),
        ("RGB", {"offset": (3, 5), "tile_size": (32, 32), "num_resolutions": 2}),
        ("YCbCr", {}),
        ("CMYK", {}),
    ],
)
def test_jpeg_2000_colours(mode, options):
    file = save(Image.fromarray(IMAGE).convert(mode), "JPEG2000", **options)
    assert_same(decode(file), pillow_decode(file), within=2)


def paletted_jp2(indexes, colours):
    def box(name, body):
        return struct.pack(">I4s", 8 + len(body), name) + body

    file = save(indexes, "JPEG2000")
    start, end = file.index(b"jp2h") - 4, file.index(b"jp2c") - 4
    boxes = file[start + 8 : start + 30] + box(b"colr", struct.pack(">3BI", 1, 0, 0, 16))
    boxes += box(b"pclr", struct.pack(">H4B", len(colours), 3, 7, 7, 7) + colours.tobytes())
    boxes += box(b"cmap", b"".join(struct.pack(">HBB", 0, 1, i) for i in range(3)))
    return file[:start] + box(b"jp2h", boxes) + file[end:]


def test_jpeg_2000_with_a_palette():
    indexes, colours = noise((19, 23)), noise((256, 3))
    assert_same(decode(paletted_jp2(indexes, colours)), colours[indexes])


@pytest.mark.parametrize(("bands", "subsampling"), [(1, None), (3, "444"), (3, "420")])
def test_12_bit_jpeg(bands, subsampling):
    values = deep_picture(12, bands)
    file = imagecodecs.jpeg8_encode(values, level=90, bitspersample=12, subsampling=subsampling)
    expected = np.atleast_3d(imagecodecs.jpeg8_decode(file))
    assert_same(decode_deep(file), expected)
    assert_same(decode(file), np.broadcast_to(expected >> 4, (37, 53, 3)))
    with pytest.raises(safeio.DecodeError, match="ends after"):
        decode(file[:-200])


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lossless_jpeg_is_named(bits):
    values = noise((8, 8), "u1" if bits == 8 else "u2", bits)
    with pytest.raises(safeio.DecodeError, match="lossless"):
        decode(imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=bits))


def pnm(values, maximum, plain):
    kind = (2 if values.shape[2] == 1 else 3) + (0 if plain else 3)
    head = f"P{kind}\n# a note\n{values.shape[1]} {values.shape[0]}\n{maximum}\n".encode()
    if plain:
        return head + " ".join(map(str, values.ravel())).encode() + b"\n"
    return head + values.astype(">u2" if maximum > 255 else "u1").tobytes()


@pytest.mark.parametrize("maximum", [1, 15, 100, 255, 256, 1000, 1023, 4095, 65535])
@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("plain", [False, True])
def test_pnm_obeys_its_maximum_value(maximum, bands, plain):
    values = np.random.default_rng(0).integers(0, maximum + 1, (7, 9, bands))
    file = pnm(values, maximum, plain)
    assert_same(decode(file, bands), values / maximum * 255, within=1)
    if maximum >= 255:
        assert_same(decode_deep(file), values)


@pytest.mark.parametrize(("maximum", "words"), [(100, "it holds 200"), (0, "maximum value of 0")])
def test_a_pnm_that_breaks_its_maximum_value(maximum, words):
    with pytest.raises(safeio.DecodeError, match=words):
        decode(pnm(np.full((2, 2, 1), 200), maximum, plain=False))


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_png_samples(bands, dtype):
    values = noise((19, 23, bands), dtype)
    assert_same(decode_deep(imagecodecs.png_encode(values)), values)


def masks():
    labels = noise((12, 16), bits=4)
    paletted = Image.frombytes("P", (16, 12), labels.tobytes())
    paletted.putpalette(noise(768).tobytes())
    for kind in ("TIFF", "GIF", "BMP"):
        yield f"palette {kind}", save(paletted, kind, optimize=False), labels
    yield "palette JP2", paletted_jp2(labels, noise((16, 3))), labels
    yield "grey BMP", save(labels, "BMP"), labels
    yield "4-bit TIFF", tiff(labels[..., None], bitspersample=4), labels
    yield "PGM up to 15", pnm(labels[..., None], 15, plain=True), labels
    wide = noise((12, 16), "u2")
    for dtype in ("u2", "i4", "f4"):
        yield f"{dtype} TIFF", tiff(wide[..., None].astype(dtype), tile=(16, 16)), wide
    yield "16-bit PGM", pnm(wide[..., None], 65535, plain=False), wide


def load_mask(folder, file):
    with h5py.File(folder / "mask.h5", "w") as out:
        out["image"] = np.zeros((1, 12, 16, 3), "u1")
        out.create_dataset("mask", (1,), h5py.vlen_dtype("u1"))[0] = np.frombuffer(file, "u1")
    source = safeio.HDF5Source(folder / "mask.h5")
    return next(iter(safeio.Loader(source, 1, roles={"image": "image", "mask": "mask"})))["mask"][0]


@pytest.mark.parametrize(("file", "labels"), [pytest.param(*m[1:], id=m[0]) for m in masks()])
def test_masks_give_their_numbers(tmp_path, file, labels):
    ours = load_mask(tmp_path, file)
    assert ours.dtype == labels.dtype
    np.testing.assert_array_equal(ours, labels)


@pytest.mark.parametrize("label", [-1, 0.5, 70000, np.nan])
def test_a_label_that_does_not_fit_is_named(tmp_path, label):
    with pytest.raises(safeio.SchemaError, match=f"this one has {label}"):
        load_mask(tmp_path, tiff(np.full((12, 16, 1), label, "f4")))
