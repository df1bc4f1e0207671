"""Damaged images: flipped bits, cuts and lost bytes, and `truncated="fill"`."""

import io
import json
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ImageFile

import safeio
from image.bit_flips import flipped, outcome
from safeio import transforms as T
from support.codecs import assert_same, decode, decode_deep, noise, pillow_decode, save, warnings_of
from support.data import picture, shared, write_rec
from support.engine import load_one
from support.image_files import small_files

FILES = small_files()
JPEGS = {
    "baseline": {},
    "4:4:4": {"subsampling": 0},
    "restarts": {"restart_marker_rows": 1},
    "progressive": {"progressive": True},
    "RGB": {"keep_rgb": True},
}


def output_of(module):
    child = subprocess.run(
        [sys.executable, "-m", module],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert (child.returncode, child.stderr) == (0, "")
    return child.stdout


def test_flipped_bits_never_crash_hang_or_print():
    rows = [line.strip("| ").split(" | ") for line in output_of("image.bit_flips").splitlines()]
    assert [row[0] for row in rows] == list(FILES)
    for name, flips, _, told, changed in rows:
        assert flips == "500" and told != "0", name
        assert changed == "0" or not name.startswith("PNG"), name


def test_a_low_address_space_limit_raises_in_every_codec():
    outcomes = json.loads(output_of("image.low_memory"))
    assert outcomes == {name: ["MemoryError", "decoded"] for name in FILES}


def test_no_flip_in_a_deflated_strip_goes_unnoticed():
    file = FILES["TIFF, deflate"]
    expected = decode_deep(file)
    first = tifffile.TiffFile(io.BytesIO(file)).pages[0].dataoffsets[0]
    bits = range(8 * first, 8 * len(file), 5)
    assert {outcome(flipped(file, bit), expected) for bit in bits} <= {"refused", "harmless"}


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_is_refused_or_has_all_its_pixels(capfd, name):
    file = FILES[name]
    expected = decode_deep(file)
    step = 1 if name.startswith("JPEG 2000") else 7
    outcomes = {outcome(file[:length], expected) for length in range(0, len(file), step)}
    assert outcomes - {"harmless"} == {"refused"}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_that_lost_bytes_and_has_data_left_over_is_told_of(instruction_set, capfd, kind):
    cv2 = pytest.importorskip("cv2")
    file = save(noise((32, 48, 3)), "JPEG", quality=95, **JPEGS[kind])
    told = 0
    for at in range(700, len(file) - 250, 5):
        damaged = file[:at] + file[at + 20 :]
        try:
            said = warnings_of(damaged)
        except safeio.DecodeError as error:
            said = str(error)
            told += "before its data does" in said
        else:
            told += "left over" in said
        if not said:  # Then libjpeg must have found next to nothing left over, too.
            cv2.imdecode(np.frombuffer(damaged, np.uint8), cv2.IMREAD_COLOR)
            words = capfd.readouterr().err.split()
            assert "extraneous" not in words or int(words[words.index("extraneous") - 1]) <= 8
    assert told > 0


def test_leftover_data_fails_for_every_crop_and_epoch(tmp_path):
    file = save(picture(200, 300), "JPEG", quality=90)
    middle = len(file) // 2
    repeated = file[:middle] + file[middle - 3000 :]
    with pytest.raises(safeio.DecodeError, match="before its data does"):
        decode(repeated)
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [file, repeated]))
    loader = safeio.Loader(source, 1, transforms=[T.RandomCrop(8)], on_error="skip", max_errors=1.0)
    for _ in range(3):
        assert [int(batch.index[0]) for batch in loader if not batch.pad] == [0]


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("padding", [b"\0", bytes(7), bytes(3000), b"\xaa" * 500, b"\x12\x34\x56"])
def test_padding_before_a_marker_is_harmless(instruction_set, kind, padding):
    for seed in range(8):
        file = save(picture(40, 40, seed), "JPEG", **JPEGS[kind])
        padded = (file[:-2] + padding + file[-2:]).replace(b"\xff\xd1", padding + b"\xff\xd1")
        assert_same(decode(padded), pillow_decode(file))
        assert warnings_of(padded) == ""


def test_junk_after_a_sound_scan_loads_with_a_warning(instruction_set):
    file = save(picture(40, 40), "JPEG")
    padded = file[:-2] + b"left in a camera's buffer by the frame before" + file[-2:]
    assert_same(decode(padded), pillow_decode(file))
    assert "left over" in warnings_of(padded)


def test_the_photographs_draw_no_warning(instruction_set):
    assert not any(
        warnings_of(path.read_bytes()) for path in sorted(shared("imagenet").iterdir())[::5]
    )


@pytest.mark.parametrize("kind", JPEGS)
def test_zeros_in_place_of_the_end_are_a_cut(kind):
    file = save(picture(64, 64), "JPEG", **JPEGS[kind])
    with pytest.raises(safeio.DecodeError, match="the JPEG ends"):
        decode(file[:-100] + bytes(100_000))
    assert_same(decode(file + bytes(1000)), pillow_decode(file))


def filled(folder, file, transforms=()):
    with pytest.warns(safeio.DataWarning, match="cut short"):
        return load_one(folder, file, transforms, truncated="fill")


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("share", [0.45, 0.7, 0.9])
def test_a_cut_jpeg_is_filled_as_by_pillow(tmp_path, monkeypatch, kind, share):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    file = save(picture(100, 120), "JPEG", quality=90, **JPEGS[kind])
    cut = file[: int(share * len(file))]
    ours = filled(tmp_path, cut)
    # libjpeg's versions smooth differently where scans are missing.
    assert np.abs(ours.astype(int) - pillow_decode(cut)).mean() <= (kind == "progressive")
    assert_same(filled(tmp_path, cut, [T.CenterCrop(40)]), ours[40:80, 30:70])


def test_a_progressive_jpeg_is_filled_wherever_it_is_cut(tmp_path):
    file = FILES["JPEG, progressive"]
    cuts = [file[:length] for length in range(file.index(b"\xff\xda") + 14, len(file))]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", cuts))
    with pytest.warns(safeio.DataWarning, match="cut short") as caught:
        (batch,) = safeio.Loader(source, len(cuts), truncated="fill", layout="NHWC")
    assert len(caught) == 1
    assert_same(batch[0][-1], pillow_decode(file))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_a_cut_png_gives_every_row_that_it_has(tmp_path, share):
    image = noise((60, 100, 3))
    file = save(image, "PNG")
    cut = file[: int(share * len(file))]
    rows = len(zlib.decompressobj().decompress(cut[cut.index(b"IDAT") + 4 :])) // 301
    ours = filled(tmp_path, cut)
    assert_same(ours[:rows], image[:rows])
    assert not ours[rows:].any()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_filling_changes_nothing_else(tmp_path, kind):
    file = save(picture(100, 120), kind)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same(load_one(tmp_path, file, truncated="fill"), pillow_decode(file))
    for damaged in (file[:30], file[:800] + file[-200:] if kind == "JPEG" else flipped(file, 8000)):
        with pytest.raises(safeio.DecodeError):
            load_one(tmp_path, damaged, truncated="fill")
