"""Every kind of TIFF is decoded as tifffile or Pillow reads it, or the user is told why not."""

import io
import itertools

import numpy as np
import pytest
import tifffile
from PIL import Image

import safeio
from support.codecs import (
    assert_same,
    decode,
    decode_deep,
    noise,
    pillow_decode,
    retagged,
    save,
    tiff,
    warnings_of,
)
from support.data import cv2_decode, picture

SIZE = (37, 53)  # No strip or tile divides either side.
TYPES = ["u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4", "f8"]
PIECES = [{}, {"rowsperstrip": 5}, {"tile": (16, 16)}, {"tile": (48, 48)}, {"tile": (32, 64)}]
LAYOUTS = [
    {**pieces, "planarconfig": planes, "byteorder": order}
    for pieces, planes, order in itertools.product(PIECES, ["contig", "separate"], "<>")
]
COMPRESSIONS = [
    {},
    {"bigtiff": True},
    {"compression": "packbits"},
    *[
        {"compression": name, "predictor": predictor}
        for name in ("lzw", "zlib", "zstd")
        for predictor in (False, True)
    ],
]


@pytest.mark.parametrize("dtype", TYPES)
def test_samples_of_every_type_layout_and_compression(dtype):
    compressions = itertools.cycle(COMPRESSIONS)
    for bands, layout in itertools.product([1, 2, 3, 4, 13], LAYOUTS):
        values = noise((*SIZE, bands), dtype)
        ours = decode_deep(tiff(values, **layout, **next(compressions)))
        assert ours.dtype == values.dtype
        assert_same(ours, values)


@pytest.mark.parametrize("compression", ["lzma", "lerc", "webp"])
def test_rarer_compressions(compression):
    values = noise((*SIZE, 3))
    assert_same(decode(tiff(values, photometric="rgb", compression=compression)), values)


@pytest.mark.parametrize("bits", [1, 2, 4, 5, 8, 10, 12, 14, 16])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
def test_pictures_of_every_depth(bits, photometric):
    colours, white = 3 if photometric == "rgb" else 1, 2**bits - 1
    for alpha, layout in itertools.product([0, 1], LAYOUTS):
        values = noise((*SIZE, colours + alpha), "u1" if bits <= 8 else "u2", bits)
        extra = ["unassalpha"] * alpha
        file = tiff(
            values, photometric=photometric, bitspersample=bits, extrasamples=extra, **layout
        )
        if bits in (10, 12, 14) and layout["byteorder"] == ">":
            continue  # tifffile cannot read back what it writes for these.
        expected = np.full((*SIZE, 4), 255.0)
        expected[..., :3] = values[..., :colours] / white * 255
        if photometric == "miniswhite":
            expected[..., :3] = 255 - expected[..., :3]
        if alpha:
            expected[..., 3] = values[..., -1] / white * 255
        within = 0.001 if bits in (1, 2, 4, 8) else 1
        assert_same(decode(file, 4), expected, within)
        assert_same(decode(file, 3), expected[..., :3], within)
        assert_same(decode(file, 1), expected[..., :3] @ [0.299, 0.587, 0.114], within + 0.51)
        if bits > 8:
            assert_same(decode_deep(file), values)


@pytest.mark.parametrize(("bands", "photometric"), [(1, "minisblack"), (3, "rgb")])
def test_16_bits_become_8_as_in_cv2(bands, photometric):
    file = tiff(noise((*SIZE, bands), "u2"), photometric=photometric)
    assert_same(decode(file), cv2_decode(file))


@pytest.mark.parametrize("bits", [1, 4, 8, 16])
def test_palettes(bits):
    colours = noise((3, 2**bits), "u2")
    # tifffile's own palettes have 256 colours or more, whatever the depth.
    palette = [(320, "H", colours.size, colours.ravel().tolist())]
    indexes = noise((*SIZE, 1), "u1" if bits <= 8 else "u2", bits)
    for layout in LAYOUTS:
        file = retagged(tiff(indexes, bitspersample=bits, extratags=palette, **layout), {262: 3})
        assert_same(decode_deep(file), colours.T[indexes[..., 0]] >> 8)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_cmyk(dtype):
    inks = noise((*SIZE, 4))
    expected = np.asarray(Image.frombytes("CMYK", SIZE[::-1], inks.tobytes()).convert("RGB"))
    values = inks.astype(dtype) * (np.iinfo(dtype).max // 255)
    for layout in LAYOUTS:
        assert_same(decode(tiff(values, photometric="separated", **layout)), expected, within=1)


def test_ycbcr():
    values = np.asarray(Image.fromarray(picture(*SIZE[::-1])).convert("YCbCr"))
    expected = np.asarray(Image.frombytes("YCbCr", SIZE[::-1], values.tobytes()).convert("RGB"))
    for layout in LAYOUTS:
        file = tiff(values, photometric="ycbcr", subsampling=(1, 1), **layout)
        assert_same(decode(file), expected, within=2)


@pytest.mark.parametrize("pieces", [{"rowsperstrip": 16}, {"tile": (16, 32)}])
@pytest.mark.parametrize("subsampling", [(1, 1), (2, 1), (2, 2), None])
def test_jpeg_inside(pieces, subsampling):
    values = picture(*SIZE[::-1])
    if subsampling:
        file = tiff(
            values, photometric="rgb", compression="jpeg", subsampling=subsampling, **pieces
        )
    else:
        file = tiff(values[..., :1], compression="jpeg", **pieces)
    assert_same(decode_deep(file), tifffile.imread(io.BytesIO(file)))


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_fax(compression):
    file = save(Image.fromarray(picture(53, 37)).convert("1"), "TIFF", compression=compression)
    assert_same(decode(file), pillow_decode(file))


@pytest.mark.parametrize(("dtype", "bands"), [("u1", 2), ("u2", 3), ("f4", 1), ("f8", 70)])
def test_orientation_of_deep_images(dtype, bands):
    values = noise((5, 7, bands), dtype)
    turned = values.swapaxes(0, 1)
    upright = [values, values[:, ::-1], values[::-1, ::-1], values[::-1]]
    upright += [turned, turned[:, ::-1], turned[::-1, ::-1], turned[::-1]]
    for orientation, expected in enumerate(upright, 1):
        file = tiff(values, extratags=[(274, "H", 1, orientation)])
        assert_same(decode_deep(file), expected)


def test_three_unmarked_bands_are_rgb_and_bands_after_rgb_are_dropped():
    values = noise((*SIZE, 6))
    assert_same(decode(tiff(values[..., :3])), values[..., :3])
    assert_same(decode(tiff(values, photometric="rgb")), values[..., :3])


@pytest.mark.parametrize(
    ("dtype", "bands", "words"),
    [
        ("f4", 1, "1 band of float32"),
        ("i2", 3, "3 bands of int16"),
        ("u4", 1, "uint32"),
        ("u1", 2, "2 bands"),
        ("u1", 4, "4 bands"),
        ("u2", 13, "13 bands of uint16"),
    ],
)
def test_what_is_no_picture_names_the_way_to_load_it(dtype, bands, words):
    values = noise((*SIZE, bands), dtype)
    with pytest.raises(safeio.DataError, match=words) as caught:
        decode(tiff(values))
    assert "keep_depth=True, channels=None" in caught.value.hint
    assert_same(decode(tiff(values), channels=0), values)


@pytest.mark.parametrize(("dtype", "words"), [("c8", "complex"), ("i8", "integer samples of 64")])
def test_unsupported_samples_are_named(dtype, words):
    with pytest.raises(safeio.DecodeError, match=words):
        decode_deep(tiff(np.zeros((4, 4, 1), dtype)))


def test_further_pages_are_told_of_but_thumbnails_are_not():
    values = noise((16, 16))
    for subfiletype, told in ((0, True), (1, False)):
        out = io.BytesIO()
        with tifffile.TiffWriter(out) as writer:
            writer.write(values)
            writer.write(values[::2, ::2], subfiletype=subfiletype)
        assert_same(decode(out.getvalue(), 1), values)
        assert ("several pages" in warnings_of(out.getvalue())) == told


def test_deep_values_that_are_shown_inverted_are_told_of():
    file = tiff(noise((*SIZE, 1), "u2"), photometric="miniswhite")
    assert "0 as white" in warnings_of(file, deep=True)


@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
@pytest.mark.parametrize("compression", ["packbits", "lerc"])
def test_a_predictor_that_libtiff_would_drop_is_refused(compression, options):
    file = tiff(noise((*SIZE, 1)), compression=compression, predictor=True, **options)
    with pytest.raises(safeio.DecodeError, match="predictor"):
        decode(file)


def test_bands_count_towards_the_limit():
    file = tiff(np.zeros((10, 10, 100), "f4"), compression="zstd")
    with pytest.raises(safeio.LimitError, match="400 bytes"):
        decode_deep(file, safeio.Limits(pixels=1000))
