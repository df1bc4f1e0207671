import os
import pickle

import numpy as np
import pytest

import safeio
from safeio import FolderSource
from support.data import cv2_decode, encode, picture, write_rec

JPEG = encode(picture(24, 16))


def make(root, *names):
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encode(picture(24, 16, seed)))
    return root


def names_of(source, root):
    return [os.path.relpath(source.path(i), root) for i in range(len(source))]


def test_order_and_numbering_are_torchvisions(tmp_path):
    datasets = pytest.importorskip("torchvision.datasets")
    random = np.random.default_rng(0)
    parts = ["a", "B", "a b", "a-b", "a.b", "a0", "10", "9", "é", "猫", "_"]
    endings = [".jpg", ".JPEG", ".Png", ".txt"]
    names = {
        "/".join(random.choice(parts, random.integers(2, 5))) + random.choice(endings)
        for _ in range(200)
    }
    root = make(tmp_path / "photos", *sorted(names))
    (root / "linked").symlink_to(make(tmp_path / "elsewhere", "x.jpg"))
    ours, theirs = FolderSource(root), datasets.ImageFolder(str(root))
    assert ours.classes == theirs.classes
    assert ours.class_to_idx == theirs.class_to_idx
    assert [(ours.path(i), label) for i, label in enumerate(ours.labels())] == theirs.samples
    assert ours.labels().dtype == np.int64


def test_batches_equal_those_of_a_rec(tmp_path):
    names = [f"{label}/{i}.jpg" for label in "abc" for i in range(5)]
    source = FolderSource(make(tmp_path / "photos", *names))
    files = [(tmp_path / "photos" / name).read_bytes() for name in names]
    records = safeio.RecordSource(write_rec(tmp_path / "a.rec", files, np.arange(15) // 5))
    loaders = [safeio.Loader(s, batch_size=4, shuffle=True) for s in (source, records)]
    for ours, theirs in zip(*loaders, strict=True):
        np.testing.assert_array_equal(ours["data"], theirs["data"])
        np.testing.assert_array_equal(ours["label"], theirs["label"])
    np.testing.assert_array_equal(source[-1]["data"], cv2_decode(files[-1]))


def test_hidden_files_and_folders_are_not_samples(tmp_path):
    hidden = ["a/._x.jpg", "a/.DS_Store", ".git/y.jpg", "a/.cache/z.jpg", "__MACOSX/a/._x.jpg"]
    source = FolderSource(make(tmp_path, "a/x.jpg", "b/Y.JPG", *hidden))
    assert source.classes == ["a", "b"]
    assert names_of(source, tmp_path) == ["a/x.jpg", "b/Y.JPG"]


@pytest.mark.parametrize(
    ("extra", "message", "label"),
    [
        ("a/notes.txt", "hold no image, but keep their numbers: a", 1),
        ("loose.jpg", "in no class folder.*loose.jpg", 0),
        ("b/y.heic", "extension: b/y.heic", 0),
    ],
)
def test_what_is_left_out_draws_a_warning(tmp_path, extra, message, label):
    with pytest.warns(safeio.DataWarning, match=message):
        source = FolderSource(make(tmp_path, "b/x.jpg", extra))
    assert source.labels().tolist() == [label]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "it holds nothing"),
        (["train.rec"], "RecordSource"),
        (["a/x.heic"], "it holds a/x.heic"),
    ],
)
def test_a_folder_without_images_says_what_it_holds(tmp_path, names, message):
    with pytest.raises(safeio.FormatError, match=message):
        FolderSource(make(tmp_path, *names))


def test_a_loop_of_links_is_refused(tmp_path):
    (make(tmp_path, "a/x.jpg") / "a" / "again").symlink_to(tmp_path)
    with pytest.raises(safeio.FormatError, match="a link leads back"):
        FolderSource(tmp_path)


def test_bad_files_are_skipped_and_named(tmp_path):
    make(tmp_path, *(f"a/{i}.jpg" for i in range(6)))
    (tmp_path / "a/6.jpg").symlink_to("6.jpg")
    source = FolderSource(tmp_path, limits=safeio.Limits(record_bytes=5000))
    (tmp_path / "a/1.jpg").unlink()
    (tmp_path / "a/2.jpg").write_bytes(b"")
    (tmp_path / "a/4.jpg").write_bytes(JPEG + bytes(5000))
    loader = safeio.Loader(source, batch_size=7, on_error="skip")
    assert next(iter(loader)).index.tolist() == [0, 3, 5]
    kinds = [
        safeio.MissingFileError,
        safeio.DecodeError,
        safeio.LimitError,
        safeio.MissingFileError,
    ]
    assert [(type(e), e.record, e.path) for e in loader.errors] == [
        (kind, i, str(tmp_path / f"a/{i}.jpg")) for kind, i in zip(kinds, [1, 2, 4, 6], strict=True)
    ]


def test_a_name_that_is_not_utf8(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.jpg")
    source = FolderSource(make(tmp_path, name))
    assert names_of(source, tmp_path) == [name]
    assert source[0]["data"].shape == (16, 24, 3)


def test_a_wrong_root_is_raised_on_opening_with_the_right_one(tmp_path):
    make(tmp_path, "photos/a/x.jpg")
    (tmp_path / "a.lst").write_text("7\t1\ta/x.jpg\n8\t1\ta/gone.jpg\n")
    with pytest.raises(safeio.MissingFileError, match=r"such as 'a/x\.jpg'") as caught:
        FolderSource(tmp_path / "a.lst")
    assert caught.value.suggestions == [str(tmp_path / "photos")]
    source = FolderSource(tmp_path / "a.lst", tmp_path / "photos")
    assert source[0].key == 7
    with pytest.raises(safeio.MissingFileError) as caught:
        source[1]
    assert (caught.value.record, caught.value.key) == (1, 8)


def test_the_root_survives_pickling_in_another_directory(tmp_path, monkeypatch):
    make(tmp_path, "x.jpg", "lists/y.jpg")
    (tmp_path / "lists/map.txt").write_text("x.jpg\t3\n.../y.jpg\t4\n")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(FolderSource("lists/map.txt", label_dtype="int32"))
    monkeypatch.chdir(tmp_path / "lists")
    source = pickle.loads(pickled)
    assert names_of(source, tmp_path) == ["x.jpg", "lists/y.jpg"]
    assert source[1]["label"] == 4
    assert source.labels().dtype == np.int32


def test_named_keys_reach_samples(tmp_path):
    (make(tmp_path, "x.jpg") / "map.txt").write_text("first\tx.jpg\t3\n12\tx.jpg\t4\n")
    source = FolderSource(tmp_path / "map.txt")
    assert [source[0].key, source[1].key] == ["first", "12"]


def test_a_damaged_line_takes_a_position(tmp_path):
    (make(tmp_path, "x.jpg") / "a.lst").write_text("0\t5\tx.jpg\n\n1\tx.jpg\n2\t6\tx.jpg\n")
    source = FolderSource(tmp_path / "a.lst")
    assert source.labels(on_error="skip").tolist() == [5, -1, 6]
    loader = safeio.Loader(source, batch_size=3, on_error="skip")
    assert next(iter(loader))["label"].tolist() == [5, 6]
    assert [(e.path, e.lineno, e.record) for e in loader.errors] == [(f"{tmp_path}/a.lst", 3, 1)]
    for use in (source.labels, lambda: source.path(1)):
        with pytest.raises(safeio.FormatError, match="line 3"):
            use()


def test_label_options(tmp_path):
    path = make(tmp_path, "x.jpg") / "a.lst"
    path.write_text("0\t0.5\tx.jpg\n1\t1.5\tx.jpg\n")
    with pytest.raises(safeio.SchemaError, match="label_dtype"):
        FolderSource(path)
    with pytest.raises(safeio.SchemaError, match="more than 1 label, but label_width is 2"):
        FolderSource(path, label_width=2)
    assert FolderSource(path, label_dtype="float32").labels().tolist() == [0.5, 1.5]
    path.write_text("0\t1\t2\tx.jpg\n1\t3\tx.jpg\n2\t4\t5\tx.jpg\n")
    assert FolderSource(path).labels().tolist() == [[1, 2], [3, 0], [4, 5]]
    with pytest.raises(safeio.SchemaError, match=r"1 label, but label_width is 2\n.*line 2"):
        FolderSource(path, label_width=2)[1]


def test_wrong_arguments(tmp_path):
    make(tmp_path, "a/x.jpg")
    with pytest.raises(safeio.ConfigError, match="root goes with a list file"):
        FolderSource(tmp_path, tmp_path)
    with pytest.raises(safeio.FormatError, match=r"(?s)a RecordIO file.*RecordSource"):
        FolderSource(write_rec(tmp_path / "a.rec", [JPEG]))
    with pytest.raises(safeio.FormatError, match="a JPEG image"):
        FolderSource(tmp_path / "a/x.jpg")
