"""tf.train.Example, and TFRecord's checksums."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import safeio
from safeio import transforms as T
from support.data import encode, picture
from support.shards import TFRecords, framed, shade, survivors, write_examples, write_tfrecord

IMAGE, LABEL = "image/encoded", "image/class/label"


def field(number, content):
    assert len(content) < 2**14
    return bytes([number << 3 | 2, len(content) % 128 | 128, len(content) // 128]) + content


def example(*features):
    return field(1, b"".join(field(1, value + field(1, name.encode())) for name, value in features))


def test_imagenets_features(tmp_path):
    examples = [
        {
            IMAGE: shade(n),
            LABEL: n + 1,
            "image/filename": f"n0{n}.JPEG".encode(),
            "image/object/bbox/xmin": [0.25],
            "weight": n / 2,
        }
        for n in range(3)
    ]
    path = write_examples(tmp_path / "train-00000-of-00001", examples)
    (batch,) = safeio.Loader(safeio.TFRecordSource(tmp_path), 3)
    np.testing.assert_array_equal(batch["label"], np.int64([1, 2, 3]), strict=True)
    assert batch.key.tolist() == [0, 1, 2]
    fields = {"data": f"image;{IMAGE}", "label": "weight", "name": "image/filename"}
    (batch,) = safeio.Loader(
        safeio.TFRecordSource(path, fields | {"x": "image/object/bbox/xmin"}), 3
    )
    np.testing.assert_array_equal(batch["label"], np.float32([0, 0.5, 1]), strict=True)
    assert batch["name"] == ["n00.JPEG", "n01.JPEG", "n02.JPEG"]
    assert batch["x"].tolist() == [[0.25]] * 3 and batch.lengths["x"].tolist() == [1, 1, 1]


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=5),
            st.lists(st.floats(width=32, allow_nan=False), max_size=5),
            st.binary(max_size=40).map(lambda data: b"\0" + data),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_values_come_as_protobuf_wrote_them(tmp_path_factory, rows):
    examples = [dict(zip("ifb", row, strict=True)) for row in rows]
    path = write_examples(tmp_path_factory.mktemp("values") / "a", examples)
    source = safeio.TFRecordSource(path, ["i", "f", "b"], varying=["i", "f"])
    assert [(s["i"].tolist(), s["f"].tolist(), s["b"].tobytes()) for s in source] == rows


def test_unpacked_numbers_unknown_fields_and_any_order(tmp_path):
    integers = field(
        2, field(3, b"\x08\x05" + field(1, b"\x06\x07") + b"\x08" + b"\xff" * 9 + b"\1")
    )
    floats = field(2, field(2, b"\x0d" + struct.pack("<f", 1.5) + b"\x0d" + struct.pack("<f", -2)))
    replaced = field(2, field(3, b"\x08\x01"))
    record = example(("i", replaced), ("f", floats), ("i", integers)) + b"\x10\x01" + field(9, b"?")
    (tmp_path / "a").write_bytes(framed(record))
    sample = safeio.TFRecordSource(tmp_path / "a", ["i", "f"])[0]
    assert (sample["i"].tolist(), sample["f"].tolist()) == ([5, 6, 7, -1], [1.5, -2])


def test_records_without_labels(tmp_path):
    path = write_examples(tmp_path / "a", [{IMAGE: shade(0), "id": b"x"}])
    assert safeio.TFRecordSource(path).fields == ("data",)
    path = write_examples(tmp_path / "b", [{"image": shade(0), "class": 3}])
    with pytest.raises(safeio.SchemaError, match=f"no feature '{IMAGE}'.*'class', 'image'"):
        safeio.TFRecordSource(path)


def test_bad_records(tmp_path):
    examples = [{IMAGE: shade(n), LABEL: n} for n in range(38)]
    del examples[1][LABEL]
    examples[2][LABEL], examples[3][LABEL], examples[4][IMAGE] = [], 0.5, [b"a", b"b"]
    examples[36][LABEL] = [1, 2]
    path = write_examples(tmp_path / "a", examples)
    path.write_bytes(path.read_bytes() + framed(b"\x0a\x7f") + framed(b""))
    loaded, errors = survivors(safeio.TFRecordSource(path))
    assert loaded == [0, *range(5, 36), 37]
    causes = [
        "no feature",
        "nothing",
        "float32",
        "2 strings",
        "shape (2)",
        "no tf.train",
        "has none",
    ]
    for error, cause in zip(errors, causes, strict=True):
        assert cause in error.cause


def test_a_bad_checksum_costs_its_own_record(tmp_path):
    path = write_tfrecord(tmp_path / "a", range(5))
    data, starts = bytearray(path.read_bytes()), TFRecords.starts(path)
    for at in (starts[0] + 100, starts[1] + 100, starts[4] - 1):
        data[at] ^= 1
    path.write_bytes(data)
    loaded, errors = survivors(safeio.TFRecordSource(path))
    assert loaded == [2, 4] and [error.offset for error in errors] == [starts[n] for n in (0, 1, 3)]
    assert all("checksum" in error.cause for error in errors)


def test_a_length_that_holds_by_itself_is_no_frame(tmp_path):
    decoy = framed(bytes(900))[:12]
    path = write_tfrecord(tmp_path / "a", range(4), lambda n: shade(n) + decoy)
    data = bytearray(path.read_bytes())
    data[TFRecords.starts(path)[1]] ^= 1
    path.write_bytes(data)
    loaded, errors = survivors(safeio.TFRecordSource(path))
    assert loaded == [0, 2, 3] and len(errors) == 1


def test_a_mask_follows_the_image(tmp_path):
    image = picture(20, 12)
    features = {IMAGE: encode(image, ".png"), "seg": encode(image[..., 0], ".png")}
    path = write_examples(tmp_path / "a", [features])
    source = safeio.TFRecordSource(path, {"data": IMAGE, "mask": "seg"})
    (batch,) = safeio.Loader(source, 1, roles={"mask": "mask"}, transforms=[T.RandomCrop(5)])
    np.testing.assert_array_equal(batch["mask"], batch["data"][:, 0])
