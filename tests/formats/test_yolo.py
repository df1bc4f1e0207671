import sys

import numpy as np
import pytest

import safeio
from safeio import YoloSource
from support.annotated import blank, objects_of, write_yolo
from support.cli import write_files

pytest.importorskip("yaml")

LINE = "1 0.25 0.5 0.3 0.4\n"
BOX = [4, 9, 16, 21]
NAMES = "names: [cat, dog]\n"


def test_boxes_and_polygons_come_in_pixels(tmp_path):
    labels = {"a": f"{LINE}0 0.1 0.1 0.5 0.2 0.25 1.004\n", "b": "", "in/c.1": None}
    source = YoloSource(write_yolo(tmp_path, labels, NAMES))
    assert objects_of(source) == [("dog", BOX), ("cat", [4, 3, 20, 30])]
    assert [sample.key for sample in source] == [
        "images/a.png",
        "images/b.png",
        "images/in/c.1.png",
    ]
    batch = next(iter(safeio.Loader(source, 3)))
    assert batch.lengths["boxes"].tolist() == [2, 0, 0]
    np.testing.assert_allclose(batch["boxes"][0], source[0]["boxes"], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.25 0.5 0.3 0.4\r\n\r\n",
        "1\t0.25\t0.5\t0.3\t0.4",
        "# exported\n 1.0  2.5e-1 .5 +0.3 0.40 # a dog\r",
        "1 0,25 0,5 0,3 0,4",
        "1;0,25;0,5;0,3;0,4",
        "1,0.25,0.5,0.3,0.4",
        "1, 0.25, 0.5, 0.3, 0.4",
        '"1","0.25","0.5","0.3","0.4"',
        LINE.encode("utf-16"),
    ],
)
def test_lines_as_people_save_them(tmp_path, text):
    assert objects_of(YoloSource(write_yolo(tmp_path, {"a": text}, NAMES))) == [("dog", BOX)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 10 15 12 12", "10 is no fraction"),
        ("2 0.5 0.5 0.1 0.1", "has the class 2, but the names are those of 0 to 1"),
        ("dog 0.5 0.5 0.1 0.1", "found 'dog'"),
        ("-1 0.5 0.5 0.1 0.1", "no class's number"),
        ("1 0.5 0.5 0.1 0.1 0.93", "6 numbers(.|\n)*confidence"),
        ("1 0.5 0.5 0.1 0.1 0.5 0.5 2", "kpt_shape"),
        ("#N/A 0.5 0.5 0.1 0.1", "found '#N/A'"),
        ("1 0.1 0.1 0.5 0.1 0.5 0.5 #DIV/0! 0.2", "found '#DIV/0!'"),
        ("1 0.5 nan 0.1 0.1", "found 'nan'"),
        ("1 0.5 0.5 -0.1 0.1", "ends before it starts"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    source = YoloSource(write_yolo(tmp_path, {"a": f"{LINE}\n{line}", "b": LINE}, NAMES))
    with pytest.raises(safeio.DataError, match=message) as caught:
        source[0]
    assert (caught.value.path, caught.value.lineno) == (str(tmp_path / "labels/a.txt"), 3)
    assert objects_of(source, 1) == [("dog", BOX)]


@pytest.mark.parametrize(
    ("yaml", "extra", "classes"),
    [
        ("nc: 2\nnames:\n- no\n- 007", {}, ["no", "007"]),
        ("names: {1: dog, 3: owl}", {}, ["unused 0", "dog", "unused 2", "owl"]),
        ("nc: 3", {}, ["0", "1", "2"]),
        (None, {"classes.txt": b"cat\r\nsea lion\r\n"}, ["cat", "sea lion"]),
        (None, {"labels/classes.txt": b"cat\ndog"}, ["cat", "dog"]),
        (None, {}, ["0", "1"]),
    ],
)
def test_names(tmp_path, yaml, extra, classes):
    assert YoloSource(write_yolo(tmp_path, {"a": LINE}, yaml, extra=extra)).classes == classes


def test_classes_renumber_named_classes_and_name_bare_numbers(tmp_path):
    bare = YoloSource(write_yolo(tmp_path, {"a": LINE}), classes=["cat", "dog"])
    named = YoloSource(write_yolo(tmp_path, {"a": LINE}, NAMES), classes=["-", "cat", "dog"])
    assert (bare[0]["labels"].tolist(), named[0]["labels"].tolist()) == ([1], [2])


@pytest.mark.parametrize(
    ("train", "val", "yaml", "extra"),
    [
        ("images/train", "images/val", None, {}),
        ("images/train2017", "images/val2017", None, {}),
        ("train/images", "valid/images", None, {}),
        ("train/images", "valid/images", "train: ../train/images\nval: ../valid/images", {}),
        ("images/a", "images/b", "path: /gone/set\ntrain: [images/a]\nval: images\\b\ntest:", {}),
        ("x/images/a", "x/images/b", "path: x\ntrain: images/a\nval: images/b", {}),
        ("images/a", "images/b", "train: /gone/set/images/a\nval: C:\\set\\images\\b", {}),
        (
            "images/a",
            "images/b",
            "train: t.txt\nval: v.txt\ndownload: exit 1",
            {"t.txt": b"./images/a/t.png\r\n", "v.txt": b"data\\images\\b\\v.png"},
        ),
    ],
)
def test_splits(tmp_path, train, val, yaml, extra):
    write_yolo(tmp_path, {"t": LINE}, yaml, train, extra)
    write_yolo(tmp_path, {"v": LINE * 2}, yaml, val)
    path = tmp_path / "data.yaml" if yaml else tmp_path
    for source, key, count in [
        (YoloSource(path), f"{train}/t.png", 1),
        (YoloSource(tmp_path, "val"), f"{val}/v.png", 2),
    ]:
        assert [(sample.key, len(sample["boxes"])) for sample in source] == [(key, count)]
    assert [len(sample["boxes"]) for sample in YoloSource(tmp_path / val)] == [2]
    with pytest.raises(safeio.ConfigError, match=r"no split 'trian'.*'train'"):
        YoloSource(path, "trian")


def test_labels_may_lie_beside_their_images(tmp_path):
    files = {"obj/a.png": blank(), "obj/a.txt": LINE.encode(), "obj.names": b"cat\ndog\n"}
    write_files(tmp_path, {**files, "train.txt": b"data/obj/a.png\n"})
    assert objects_of(YoloSource(tmp_path)) == [("dog", BOX)]


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("names: [cat\nnc: 1", "YAML is broken"),
        ("nc: 3\nnames: [a, b]", "nc is 3, but there are 2"),
        ("names: {a: b}", "names must be"),
        ("kpt_shape: 17", "kpt_shape must be"),
        ("train: gone\ndownload: exit 1", "never run"),
        ("words", "expected train:"),
        ("train:\xa0images\nnc: 1", "no-break spaces"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, yaml, message):
    with pytest.raises(safeio.DataError, match=message) as caught:
        YoloSource(write_yolo(tmp_path, {"a": LINE}, yaml))
    assert caught.value.path == str(tmp_path / "data.yaml")


def test_only_a_yaml_file_needs_pyyaml(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert len(YoloSource(write_yolo(tmp_path, {"a": LINE}))) == 1
    with pytest.raises(safeio.ConfigError, match="pip install"):
        YoloSource(write_yolo(tmp_path, {"a": LINE}, NAMES))


def test_no_labels_at_all_and_labels_without_an_image_warn(tmp_path):
    with pytest.warns(safeio.DataWarning, match="no image has labels.*labels/a.txt"):
        YoloSource(write_yolo(tmp_path, {"a": None}))
    with pytest.warns(safeio.DataWarning, match="labels/b.txt has no image"):
        YoloSource(write_yolo(tmp_path, {"a": LINE}, extra={"labels/b.txt": b""}))


@pytest.mark.parametrize(
    ("shape", "points", "expected"),
    [
        ("[2, 3]", "0.5 0.5 2 0 0 0", [[20, 15, 2], [0, 0, 0]]),
        ("[2, 2]", "0.5 0.5 -1 -1", [[20, 15, 1], [-40, -30, 0]]),
    ],
)
def test_keypoints(tmp_path, shape, points, expected):
    write_yolo(tmp_path, {"a": f"{LINE[:-1]} {points}"}, f"kpt_shape: {shape}")
    assert objects_of(YoloSource(tmp_path)) == [("1", BOX)]
    source = YoloSource(tmp_path, keypoints=True)
    assert source[0]["keypoints"].tolist() == [expected]
    assert next(iter(safeio.Loader(source, 1)))["keypoints"].tolist() == [[expected]]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_polygons_are_painted_as_pycocotools_would(tmp_path):
    coco_masks = pytest.importorskip("pycocotools.mask")
    polygon = np.random.default_rng(0).random((9, 2))
    write_yolo(tmp_path, {"a": f"1 {' '.join(map(str, polygon.ravel()))}", "b": LINE})
    source = YoloSource(tmp_path, masks=True)
    expected = coco_masks.frPyObjects([(polygon * (40, 30)).ravel().tolist()], 30, 40)
    np.testing.assert_array_equal(source[0]["mask"], coco_masks.decode(expected[0]))
    with pytest.raises(safeio.SchemaError, match="line 1 has only a box"):
        source[1]
