"""RecordIO files and their indexes, whole and damaged."""

import os
import pickle
import resource
import struct

import numpy as np
import pytest

import safeio
from support.data import MAGIC, encode, frame, image_record, picture, write_payloads, write_rec
from support.engine import (
    assert_rows_are_their_own,
    colour_of,
    flat_images,
    flat_source,
    own_positions,
)

both_ways = pytest.mark.parametrize("index", [True, False], ids=["idx", "scan"])


def surviving_labels(path):
    loader = safeio.Loader(safeio.RecordSource(path), 4, on_error="skip")
    labels = []
    for batch in loader:
        for image, label in list(zip(*batch, strict=True))[: len(batch.index) - batch.pad]:
            assert tuple(image[:, 0, 0]) == colour_of(label)
            labels.append(int(label))
    return labels, loader.errors


def write_flat(path, count, index):
    payloads = [image_record(file, i, i) for i, file in enumerate(flat_images(count))]
    return [*write_payloads(path, payloads, index=index), path.stat().st_size]


@both_ways
def test_samples(tmp_path, index):
    path = write_rec(
        tmp_path / "données 写真.rec", flat_images(5), keys=[9, 3, 70, 5, 1], index=index
    )
    source = pickle.loads(pickle.dumps(safeio.RecordSource(path)))
    assert (len(source), source.fields) == (5, ("data", "label"))
    image, label = source[2]
    assert (image.shape, tuple(image[0, 0]), label, source[2].key) == (
        (12, 16, 3),
        colour_of(2),
        2,
        70,
    )
    assert source[-1]["label"] == 4
    assert len(list(source)) == 5
    np.testing.assert_array_equal(source.labels(), np.arange(5), strict=True)
    assert next(iter(safeio.Loader(source, 5))).key.tolist() == [9, 3, 70, 5, 1]


@both_ways
def test_payloads_that_hold_the_magic_word_are_rejoined(tmp_path, index):
    pixels = np.frombuffer(MAGIC * 12, np.uint8).reshape(4, 4, 3)
    files = [b"P6" + b" " * gap + b"4 4 255\n" + pixels.tobytes() for gap in range(1, 5)]
    magic_id = struct.unpack("<I", MAGIC)[0]
    path = write_rec(tmp_path / "a.rec", files, keys=[0, 1, 2, magic_id], index=index)
    assert path.read_bytes().count(MAGIC + struct.pack("<I", 2 << 29)) >= 10
    source = safeio.RecordSource(path)
    assert [np.array_equal(image, pixels) for image, _ in source] == [True] * 4
    assert source[3].key == magic_id
    assert source.labels().tolist() == [0, 1, 2, 3]


def test_many_files_keep_few_descriptors(tmp_path, request):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    request.addfinalizer(lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    for i, file in enumerate(flat_images(400)):
        write_rec(tmp_path / f"part-{i:03}.rec", [file], [i], index=i % 2 == 0)
    (tmp_path / "notes.txt").write_text("not records")
    before = len(os.listdir("/proc/self/fd"))
    source = safeio.RecordSource(tmp_path)
    batches = list(safeio.Loader(source, 16, shuffle=True))
    assert len(os.listdir("/proc/self/fd")) - before <= 130
    assert sorted(own_positions(batches)) == list(range(400))
    for batch in batches:
        assert_rows_are_their_own(batch)
    listed = safeio.RecordSource([tmp_path / "part-007.rec", tmp_path / "part-002.rec"])
    assert listed.labels().tolist() == [7, 2]


def test_several_labels(tmp_path):
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", flat_images(2), [[1, 2.5], [3, 4]]))
    expected = np.array([[1, 2.5], [3, 4]], np.float32)
    np.testing.assert_array_equal(source.labels(), expected, strict=True)
    np.testing.assert_array_equal(
        next(iter(safeio.Loader(source, 2)))["label"], expected, strict=True
    )
    with pytest.raises(safeio.SchemaError, match="2 labels, but label_width is 3") as caught:
        safeio.RecordSource(tmp_path / "a.rec", label_width=3)[1]
    assert caught.value.record == 1


def test_labels_of_varying_length(tmp_path):
    source = safeio.RecordSource(
        write_rec(tmp_path / "a.rec", flat_images(3), [[1, 2], 5, [1] * 90])
    )
    first, second = safeio.Loader(source, 2)
    assert (first["label"].tolist(), first.lengths["label"].tolist()) == ([[1, 2], [5, 0]], [2, 1])
    assert second["label"].shape == (1, 90)
    assert source.labels().sum(axis=1).tolist() == [3, 5, 90]


@pytest.mark.parametrize("label", [0.5, float("nan"), float("inf")])
def test_a_label_that_is_no_class_names_the_option(tmp_path, label):
    path = write_rec(tmp_path / "a.rec", flat_images(2), [1, label])
    with pytest.raises(safeio.SchemaError, match="label_dtype"):
        safeio.RecordSource(path).labels()
    assert safeio.RecordSource(path).labels(on_error="skip").tolist() == [1, -1]
    np.testing.assert_array_equal(
        safeio.RecordSource(path, label_dtype=np.float32).labels(), [1, label]
    )


@both_ways
@pytest.mark.parametrize("pair", [True, False])
@pytest.mark.parametrize("metadata_first", [True, False])
def test_insightface_layout(tmp_path, index, pair, metadata_first):
    images = {
        k: image_record(f, [k // 3, 1] if pair else k // 3, k)
        for k, f in enumerate(flat_images(6), 1)
    }
    metadata = {
        k: image_record(b"", span, k) for k, span in {0: [7, 9], 7: [1, 4], 8: [4, 7]}.items()
    }
    records = metadata | images if metadata_first else images | metadata
    write_payloads(tmp_path / "a.rec", records.values(), list(records), index)
    source = safeio.RecordSource(tmp_path / "a.rec")
    np.testing.assert_array_equal(source.labels(), np.array([0, 0, 1, 1, 1, 2]), strict=True)
    assert next(iter(safeio.Loader(source, 6))).key.tolist() == [1, 2, 3, 4, 5, 6]


def test_an_empty_image_with_two_labels_is_no_metadata(tmp_path):
    path = write_rec(tmp_path / "a.rec", [b"", *flat_images(5)], [[0, 1]] * 6)
    assert len(safeio.RecordSource(path)) == 6


@both_ways
def test_past_4_gib_in_a_read_only_folder(tmp_path, index):
    hole, count = 2**29 - 4, 9
    with open(tmp_path / "a.rec", "wb") as file:
        for i in range(count):
            file.seek(i * (hole + 8))
            file.write(MAGIC + struct.pack("<I", hole) + image_record(b"", i, i))
        file.seek(count * (hole + 8))
        file.write(frame(image_record(flat_images(10)[9], 9, 9)))
    if index:
        (tmp_path / "a.idx").write_text("".join(f"{i}\t{i * (hole + 8)}\n" for i in range(10)))
    names = sorted(os.listdir(tmp_path))
    tmp_path.chmod(0o555)
    source = safeio.RecordSource(tmp_path / "a.rec", limits=safeio.Limits(record_bytes=2**20))
    tmp_path.chmod(0o755)
    assert tuple(source[9][0][0, 0]) == colour_of(9)
    assert source.labels().tolist() == list(range(10))
    assert sorted(os.listdir(tmp_path)) == names
    with pytest.raises(safeio.LimitError, match="record_bytes") as caught:
        source[8]
    assert caught.value.offset == 8 * (hole + 8) > 2**32


@both_ways
@pytest.mark.filterwarnings("ignore:.*is cut short")
def test_a_cut_at_any_byte_keeps_the_whole_records(tmp_path, index):
    path = tmp_path / "a.rec"
    offsets = write_flat(path, 4, index)
    whole = path.read_bytes()
    for length in range(offsets[2], len(whole)):
        path.write_bytes(whole[:length])
        labels, errors = surviving_labels(path)
        ends = [at + 8 + struct.unpack_from("<I", whole, at + 4)[0] for at in offsets[:-1]]
        assert labels == [i for i, end in enumerate(ends) if end <= length]
        if len(labels) < 4 and (index or length > offsets[len(labels)]):
            assert isinstance(errors[0], safeio.FormatError)
            assert errors[0].offset == offsets[len(labels)]
            assert "cut short" in str(errors[0])


@both_ways
@pytest.mark.parametrize("kind", ["zeros", "noise", "removed", "inserted"])
def test_every_intact_record_survives_damage(tmp_path, index, kind):
    path = tmp_path / "a.rec"
    offsets = write_flat(path, 30, index)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(40):
        first = int(random.integers(0, 24))
        # Not in a label or an id, where damage cannot be told: the format has no checksum.
        start = offsets[first] + int(random.choice([0, 1, 4, 5, 40, 60]))
        count = int(random.choice([1, 3, 33, 450]))
        stop = start if kind == "inserted" else start + count
        filler = {"zeros": bytes(count), "removed": b""}.get(kind, random.bytes(count))
        if whole[start:stop] == filler:
            continue
        path.write_bytes(whole[:start] + filler + whole[stop:])
        labels, errors = surviving_labels(path)
        intact = [i for i in range(30) if offsets[i + 1] <= start or offsets[i] >= stop]
        assert set(intact) <= set(labels), (start, count)
        assert len(set(labels)) == len(labels)
        assert all(error.offset is not None for error in errors)
        assert errors or len(labels) == 30


@pytest.mark.parametrize("count", [3, 20, 21, 3000])
def test_another_files_index_is_refused(tmp_path, count):
    write_rec(tmp_path / "a.rec", [encode(picture(20, 20, seed)) for seed in range(20)])
    write_rec(tmp_path / "b.rec", flat_images(1) * count)
    with pytest.raises(
        safeio.FormatError, match=r"(?s)b\.idx does not belong to .*a\.rec.*safeio index"
    ):
        safeio.RecordSource(tmp_path / "a.rec", tmp_path / "b.idx")
    os.replace(tmp_path / "b.idx", tmp_path / "a.idx")
    assert len(safeio.RecordSource(tmp_path / "a.rec", index=False)) == 20


@pytest.mark.parametrize("kept", [slice(0, -1), slice(1, None), slice(0, None, 2), slice(0, 0)])
def test_an_index_that_would_lose_records_is_refused(tmp_path, kept):
    flat_source(tmp_path, 9)
    index = tmp_path / "flat.idx"
    index.write_text("".join(index.read_text().splitlines(keepends=True)[kept]))
    with pytest.raises(safeio.FormatError, match="does not belong"):
        safeio.RecordSource(tmp_path / "flat.rec")


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: text.replace("\n", "\n \n").encode(),
    "no last newline": lambda text: text.strip().encode(),
    "spaces": lambda text: text.replace("\t", "   ").encode(),
    "header": lambda text: f"key\toffset\n{text}".encode(),
    "decimals": lambda text: text.replace("\n", ".000000\n").encode(),
    "reversed": lambda text: "\n".join(text.splitlines()[::-1]).encode(),
    "named keys": lambda text: text.replace("\t", " a.jpg\t").encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_an_index_however_it_was_saved(tmp_path, way):
    flat_source(tmp_path, 7)
    index = tmp_path / "flat.idx"
    index.write_bytes(SAVED_AS[way](index.read_text()))
    assert safeio.RecordSource(tmp_path / "flat.rec").labels().tolist() == list(range(7))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2\tabc", "byte offset"),
        ("2", "byte offset"),
        ("0\t99", "duplicate key '0'.*3 lines have 2"),
    ],
)
def test_a_bad_index_line_is_named(tmp_path, line, message):
    flat_source(tmp_path, 2)
    index = tmp_path / "flat.idx"
    index.write_text(index.read_text() + line)
    with pytest.raises(safeio.FormatError, match=message) as caught:
        safeio.RecordSource(tmp_path / "flat.rec")
    assert (caught.value.path, caught.value.lineno) == (str(index), 3)


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (b"", "empty"),
        (encode(picture(8, 8)), "JPEG"),
        (b"0\t1\ta.jpg\n", "text"),
        (b"\x1f\x8b..", "gzip"),
    ],
)
def test_the_wrong_kind_of_file_is_described(tmp_path, content, found):
    (tmp_path / "a.rec").write_bytes(content)
    with pytest.raises(safeio.FormatError, match=found):
        safeio.RecordSource(tmp_path / "a.rec")


def test_a_pipe_or_a_folder_without_records(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(safeio.FormatError, match="pipe or a device"):
        safeio.RecordSource(tmp_path / "pipe")
    with pytest.raises(safeio.FormatError, match="no RecordIO file; it holds pipe"):
        safeio.RecordSource(tmp_path)


def test_a_missing_path(tmp_path, monkeypatch):
    write_rec(tmp_path / "train.rec", flat_images(1), index=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="working directory") as caught:
        safeio.RecordSource("trian.rec")
    assert caught.value.path == str(tmp_path / "trian.rec")
    assert os.path.basename(caught.value.suggestions[0]) == "train.rec"
