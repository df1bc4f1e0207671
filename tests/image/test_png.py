"""PNGs give libpng's pixels and errors, whether libpng or our own unfiltering reads their rows."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest

import safeio
from support.codecs import assert_same, decode, decode_deep, noise, pillow_decode
from support.image_files import png, png_chunk, png_rows

BANDS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # By colour type.


def any_rows(height, row_bytes, seed=0):
    """Any bytes are valid rows, once each starts with a filter."""
    rows = noise((height, 1 + row_bytes), seed=seed)
    rows[:, 0] %= 5
    return rows


@pytest.mark.parametrize("colour_type", [0, 2, 4, 6])
@pytest.mark.parametrize("depth", [8, 16])
def test_every_filter_and_size_equals_libpng(instruction_set, colour_type, depth):
    random = np.random.default_rng(0)
    for seed, (width, height) in enumerate([(1, 16), (2, 33), *random.integers(15, 70, (12, 2))]):
        rows = any_rows(height, width * BANDS[colour_type] * depth // 8, seed)
        file = png(zlib.compress(rows), (width, height), depth, colour_type, piece=100)
        assert_same(decode_deep(file), imagecodecs.png_decode(file))


@pytest.mark.parametrize("colour_type", [0, 2, 4, 6])
@pytest.mark.parametrize("depth", [8, 16])
def test_runs_of_the_sub_filter_equal_libpng(instruction_set, colour_type, depth):
    for width in (1, 5, 16, 43):
        rows = any_rows(85, width * BANDS[colour_type] * depth // 8, width)
        rows[:20, 0] = rows[45:, 0] = 1
        file = png(zlib.compress(rows), (width, 85), depth, colour_type)
        assert_same(decode_deep(file), imagecodecs.png_decode(file))


def test_paeth_for_every_near_tie(instruction_set):
    levels = np.uint8([*range(12), 63, 64, 85, 86, 127, 128, 129, 170, 171, *range(250, 256)])
    image = np.random.default_rng(0).choice(levels, (400, 600, 1))
    file = imagecodecs.png_encode(image[..., 0], level=1, filter=imagecodecs.PNG.FILTER.PAETH)
    assert_same(decode(file, 1), image)


def kinds():
    palette = png_chunk(b"PLTE", noise(3 * 200).tobytes())
    yield "palette", 8, 3, palette
    yield "palette with alphas", 8, 3, palette + png_chunk(b"tRNS", noise(90).tobytes())
    yield "gamma", 8, 2, png_chunk(b"gAMA", struct.pack(">I", 45455))
    yield "transparent grey", 8, 0, png_chunk(b"tRNS", b"\0\7")
    yield "transparent colour", 8, 2, png_chunk(b"tRNS", b"\0\7" * 3)
    for colour_type in (0, 2, 4, 6):
        for depth in (8, 16):
            yield f"type {colour_type} of {depth} bits", depth, colour_type, b""


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("depth", "colour_type", "chunks"), [pytest.param(*kind[1:], id=kind[0]) for kind in kinds()]
)
def test_conversions_equal_libpng(depth, colour_type, chunks, channels):
    """libpng reads an image of few rows, and these are the first of the taller one."""
    rows = any_rows(40, 300 * BANDS[colour_type] * depth // 8)
    rows[0, :25] = [0, *[7] * 24]
    tall, short = (
        decode(png(zlib.compress(rows[:n]), (300, n), depth, colour_type, chunks), channels)
        for n in (40, 15)
    )
    assert_same(tall[:15], short)
    if channels == 3:
        file = png(zlib.compress(rows), (300, 40), depth, colour_type, chunks)
        assert_same(tall, cv2.imdecode(np.frombuffer(file, "u1"), cv2.IMREAD_COLOR)[..., ::-1])


IMAGE = noise((40, 30, 3))
ROWS = png_rows(IMAGE)
STREAM = zlib.compress(ROWS)
WHOLE = png(STREAM, (30, 40), piece=1000)


@pytest.mark.parametrize(
    "file",
    [
        png(STREAM + b"junk", (30, 40)),
        png(zlib.compress(ROWS + ROWS), (30, 40)),
        png(STREAM, (30, 40), piece=1),
        png(STREAM, (30, 40), chunks=png_chunk(b"IDAT", b"")),
        WHOLE[:-12],
        WHOLE + b"junk",
    ],
    ids=["junk", "more rows", "tiny chunks", "an empty chunk", "no end", "a tail"],
)
def test_what_libpng_forgives(file):
    assert_same(decode(file), IMAGE)


def with_small_window():
    stream = zlib.compress(png_rows(np.tile(IMAGE[:20], (2, 1, 1))))
    return png(b"\x08\x1d" + stream[2:], (30, 40))


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (WHOLE[:1041] + b"\0\0\0\0" + WHOLE[1045:], "IDAT: CRC error"),
        (WHOLE[:1045] + png_chunk(b"tEXt", b"a\0b") + WHOLE[1045:], "Not enough image data"),
        (WHOLE[:-13], "ends before its last row"),
        (png(STREAM[:-1] + bytes([STREAM[-1] ^ 1]), (30, 40)), "incorrect data check"),
        (png(zlib.compress(ROWS[:-1]), (30, 40)), "Not enough image data"),
        (png(zlib.compress(ROWS[:-91] + b"\5" + ROWS[-90:]), (30, 40)), "bad adaptive filter"),
        (with_small_window(), "invalid distance"),
        (png(STREAM, (30, 40), chunks=png_chunk(b"WHAT", b"")), "unhandled critical chunk"),
        (png(zlib.compress(png_rows(IMAGE[..., :1])), (30, 40), 8, 3), "(?i)missing PLTE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_told_in_libpngs_words(file, words):
    with pytest.raises(safeio.DecodeError, match=words):
        decode(file)


def test_pillow_agrees_on_the_files_that_these_tests_write():
    assert_same(pillow_decode(WHOLE), IMAGE)
