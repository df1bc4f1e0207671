"""The checksum in id2, and other damage that RecordIO's framing does not show."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest

import safeio
from promises.recorded import STORED
from safeio import recordio
from support.cli import read_payloads, run, write_files
from support.data import (
    MAGIC,
    cv2_decode,
    encode,
    image_record,
    picture,
    with_checksum,
    write_payloads,
    write_rec,
)
from support.tables import outcomes

IMAGES = [encode(picture(8, 6, seed), ".bmp") for seed in range(6)]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_checked(index=True):
    payloads = [image_record(image + MAGIC * 2, n, n) for n, image in enumerate(IMAGES)]
    payloads[2] = image_record(IMAGES[2], 2, 2)
    return write_payloads("a.rec", list(map(with_checksum, payloads)), index=index)


def flip(offset, bit):
    data = bytearray(Path("a.rec").read_bytes())
    data[offset] ^= 1 << bit
    Path("a.rec").write_bytes(data)


def bad_positions(source):
    return [n for n, each in enumerate(outcomes(source)) if isinstance(each, safeio.DataError)]


@pytest.mark.parametrize("byte", [14, 16, 24, 120], ids=["label", "id", "checksum", "pixel"])
def test_damage_is_found_by_the_loader_and_the_tools(byte):
    flip(write_checked()[2] + byte, 6)
    loader = safeio.Loader(safeio.RecordSource("a.rec"), 6, on_error="skip")
    assert next(iter(loader))["label"].tolist() == [0, 1, 3, 4, 5]
    (error,) = loader.errors
    assert isinstance(error, safeio.FormatError) and "checksum" in error.cause
    assert bad_positions(safeio.RecordSource("a.rec", checksums=False)) == []
    if byte == 120:
        assert [problem.record for problem in safeio.check("a.rec").problems] == [2]
        assert run("repair", "a.rec", "b.rec").code == 0
        assert read_payloads("b.rec") == {n: p for n, p in read_payloads("a.rec").items() if n != 2}


def test_labels_alone_are_verified_too():
    start = write_checked()[2]
    for bit in range(32):
        flip(start + 12 + bit // 8, bit % 8)
        source = safeio.RecordSource("a.rec", label_dtype="float32")
        assert source.labels(on_error="skip").tolist() == [0, 1, -1, 3, 4, 5]
        flip(start + 12 + bit // 8, bit % 8)


@pytest.mark.parametrize("labels", [1, 100])
@pytest.mark.parametrize("place", [0, 3, 5])
def test_another_writers_id2_is_not_taken_for_a_checksum(place, labels):
    hashes = np.random.default_rng(0).integers(1, 2**64, 6, np.uint64).tolist()
    hashes[place] = 0xC5A101 << 40 | 12345
    payloads = [image_record(image, [1] * labels) for image in IMAGES]
    ids = (struct.pack("<Q", each) for each in hashes)
    write_payloads("a.rec", [p[:16] + id2 + p[24:] for p, id2 in zip(payloads, ids, strict=True)])
    assert bad_positions(safeio.RecordSource("a.rec")) == []
    payload = read_payloads("a.rec")[place]
    assert recordio.pack(*recordio.unpack(payload)) == payload


def test_a_later_version_of_the_checksum_is_passed_over():
    payload = bytearray(with_checksum(image_record(IMAGES[0])))
    payload[16], payload[21] = payload[16] ^ 1, 2
    write_payloads("a.rec", [bytes(payload)])
    assert bad_positions(safeio.RecordSource("a.rec")) == []


def test_a_record_that_is_packed_again_gets_a_new_checksum():
    header, _ = recordio.unpack(with_checksum(image_record(IMAGES[0], 1, 7)))
    changed = recordio.pack(header._replace(label=[4, 5]), IMAGES[1])
    assert changed == with_checksum(image_record(IMAGES[1], [4, 5], 7))


def test_stored_checksums_of_version_1_still_hold():
    stored = STORED / "checksums-1" / "packed.rec"
    payloads = read_payloads(stored)
    source = safeio.RecordSource(stored)
    assert source.labels().tolist() == [0, 0, 1]
    for sample in source:
        np.testing.assert_array_equal(sample["data"], cv2_decode(payloads[sample.key][24:]))
    Path("a.rec").write_bytes(stored.read_bytes())
    flip(120, 0)
    assert bad_positions(safeio.RecordSource("a.rec")) == [0]


@pytest.mark.parametrize("extension", [".bmp", ".png", ".jpg"])
@pytest.mark.parametrize("width", [0, 2, 3])
def test_a_flipped_count_of_labels_costs_only_its_record(width, extension):
    labels = [[n] * width if width else n for n in range(6)]
    images = [encode(picture(8, 6, seed), extension) for seed in range(6)]
    write_rec("a.rec", images, labels)
    for bit in range(8):
        flip(8, bit)
        (batch,) = safeio.Loader(safeio.RecordSource("a.rec"), 6, on_error="skip")
        assert batch["label"].tolist() == labels[1:] and not batch.lengths
        assert batch["label"].dtype == (np.float32 if width else np.int64)
        flip(8, bit)


@pytest.mark.parametrize("extra", [0, 50])
def test_half_a_file_is_noticed_on_opening_and_counted_by_repair(extra):
    os.truncate("a.rec", write_checked()[2] + extra)
    told = f"cut short.* {3 if extra else 4} of the 6 records"
    with pytest.warns(safeio.DataWarning, match=told):
        assert bad_positions(safeio.RecordSource("a.rec")) == [2, 3, 4, 5]
    with pytest.warns(safeio.DataWarning, match=told):
        recordio.MXIndexedRecordIO("a.idx", "a.rec", "r").close()
    assert "dropped 4" in run("repair", "a.rec", "b.rec").out


@pytest.mark.parametrize("first", [0, 2])
@pytest.mark.parametrize("removed", [False, True])
def test_repair_counts_each_record_of_a_damaged_span(first, removed):
    images = [encode(picture(8 + n, 6), ".bmp") for n in range(9)]
    offsets = write_payloads("a.rec", [image_record(im, n, n) for n, im in enumerate(images)])
    data = bytearray(Path("a.rec").read_bytes())
    start, stop = offsets[first], offsets[first + 3]
    data[start:stop] = bytes(40 if removed else stop - start)
    Path("a.rec").write_bytes(data)
    out = run("repair", "a.rec", "b.rec").out
    assert "dropped 3" in out and f"key {first + 2}," in out
    assert len(read_payloads("b.rec")) == 6


def test_repair_says_when_it_cannot_count():
    flip(write_checked(index=False)[2], 0)
    _, out, err = run("repair", "a.rec", "b.rec")
    assert "dropped 1" in out and "no index tells how many" in err


def test_im2rec_says_when_it_drops_labels_and_writes_no_checksum():
    write_files(".", {"a.bmp": IMAGES[0], "set.lst": b"0\t1\ta.bmp\n1\t4\t7\ta.bmp\n"})
    assert "--pack-label" in run("im2rec", "set", ".", "--pass-through").err
    assert read_payloads("set.rec")[1] == image_record(IMAGES[0], 4, 1)
    assert "--pack-label" not in run("im2rec", "set", ".", "--pack-label").err


@pytest.mark.parametrize("exif", [True, False, "False"])
def test_image_record_iter_can_ignore_the_orientation_tag(exif):
    tag = b"Exif\0\0II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x112, 3, 1, 3, 0, 0)
    plain = encode(picture(24, 16))
    write_rec(
        "a.rec", [plain[:2] + b"\xff\xe1" + struct.pack(">H", len(tag) + 2) + tag + plain[2:]]
    )
    options = {"data_shape": (3, 16, 24), "batch_size": 1, "layout": "NHWC", "output": "numpy"}
    with safeio.ImageRecordIter(path_imgrec="a.rec", exif=exif, **options) as batches:
        pixels = next(batches).data[0][0]
    np.testing.assert_array_equal(pixels[::-1, ::-1] if exif is True else pixels, cv2_decode(plain))
