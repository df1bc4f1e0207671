import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio import CocoSource
from support.annotated import CATEGORIES, annotation, blank, image_entry, objects_of, write_coco
from support.cli import write_files

coco_masks = pytest.importorskip("pycocotools.mask")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

SQUARE = [[2, 3, 12, 3, 12, 23, 2, 23]]


def test_it_joins_by_id_and_labels_by_category(tmp_path):
    annotations = [
        annotation(5, 9, 1, [0.5, 1.25, 3, 4]),
        annotation(2, 7),
        annotation(3, 9, 3),
        annotation(4, 7, iscrowd=1),
    ]
    source = CocoSource(write_coco(tmp_path, annotations, [*map(image_entry, (9, 100, 7))]))
    assert source.fields == ("data", "boxes", "labels")
    assert [sample.key for sample in source] == [9, 100, 7]
    assert objects_of(source, 0) == [("person", [0.5, 1.25, 3.5, 5.25]), ("car", [2, 3, 12, 23])]
    assert (source[1]["boxes"].shape, source[1]["labels"].shape) == ((0, 4), (0,))
    assert (source[2]["labels"].tolist(), source[2]["labels"].dtype) == ([18], np.int64)
    assert len(source.classes) == len(set(source.classes)) == 19
    assert source.path(-1) == str(tmp_path / "images/7.png")

    crowded = CocoSource(tmp_path / "a.json", tmp_path / "images", crowd=True)
    assert crowded[2]["iscrowd"].tolist() == [0, 1]


def test_classes_renumber_by_name(tmp_path):
    path = write_coco(tmp_path, [annotation(1), annotation(2, category=3)])
    assert CocoSource(path, classes=["background", "car", "dog"])[0]["labels"].tolist() == [2, 1]
    assert CocoSource(path, classes=CocoSource(path).classes)[0]["labels"].tolist() == [18, 3]
    assert objects_of(CocoSource(path, classes=["car"], other_classes="drop"))[0][0] == "car"
    with pytest.raises(safeio.SchemaError, match="annotation 1 is a 'dog', which is not among"):
        CocoSource(path, classes=["car"])[0]


def test_a_heading_category_may_share_a_class_s_name(tmp_path):
    categories = [{"id": 0, "name": "dog"}, {"id": 1, "name": "dog"}]
    source = CocoSource(write_coco(tmp_path, [annotation(1, category=1)], categories=categories))
    assert source.class_to_idx["dog"] == source[0]["labels"][0] == 1


def test_huge_category_ids_need_classes(tmp_path):
    path = write_coco(tmp_path, [annotation(1, 7, 10**12)], None, [{"id": 10**12, "name": "ant"}])
    with pytest.raises(safeio.LimitError, match="classes="):
        CocoSource(path)
    assert objects_of(CocoSource(path, classes=["ant"])) == [("ant", [2, 3, 12, 23])]


@pytest.mark.parametrize(
    "written",
    [
        annotation("a", "7", "18", ["2", "3", "10.0", "20"]),
        annotation(1.0, 7.0, 18.0, area=float("nan"), iscrowd=False, attributes={"a": [1, {}]}),
        annotation(1, bbox=[], segmentation=SQUARE),
        {"segmentation": SQUARE[0], "image_id": 7, "category_id": 18},
        annotation(1, bbox=None, segmentation=[[[2, 3], [12, 3], [12, 23], [2, 23]]]),
        annotation(
            1, bbox=None, segmentation={"size": [30, 40], "counts": [63, *[20, 10] * 9, 20, 847]}
        ),
    ],
)
@pytest.mark.parametrize("masks", [False, True])
def test_annotations_as_tools_write_them(tmp_path, written, masks):
    source = CocoSource(write_coco(tmp_path, [{"segmentation": SQUARE, **written}]), masks=masks)
    assert objects_of(source) == [("dog", [2, 3, 12, 23])]
    if masks:
        assert (source[0]["mask"][3:23, 2:12] == 18).all() and source[0]["mask"].sum() == 3600


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(tmp_path, encoding):
    path = write_coco(tmp_path, [annotation(1)], categories=[{"id": 18, "name": "犬"}])
    text = json.dumps(json.loads(path.read_text()), indent=1, ensure_ascii=False)
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert objects_of(CocoSource(path)) == [("犬", [2, 3, 12, 23])]


@pytest.mark.parametrize(
    ("file", "stored", "entry"),
    [
        ("annotations/instances_val2017.json", "val2017/x.png", {"file_name": "x.png"}),
        ("annotations/instances_default.json", "images/default/x.png", {"file_name": "x.png"}),
        ("train/_annotations.coco.json", "train/x.png", {"file_name": "x.png"}),
        ("result.json", "images/x.png", {"file_name": "images\\x.png"}),
        ("result.json", "images/x.png", {"file_name": "/data/upload/3/x.png"}),
        ("lvis/val.json", "val2017/x.png", {"coco_url": "http://example.invalid/val2017/x.png"}),
    ],
)
def test_images_are_found_where_tools_put_them(tmp_path, file, stored, entry):
    document = json.dumps({"images": [{"id": "first", **entry}]})
    source = CocoSource(write_files(tmp_path, {file: document.encode(), stored: blank()}) / file)
    assert (source.path(0), source[0].key) == (str(tmp_path / stored), "first")


def test_a_wrong_root_names_the_right_one(tmp_path):
    with pytest.raises(safeio.MissingFileError) as caught:
        CocoSource(write_coco(tmp_path, []), tmp_path)
    assert caught.value.suggestions == [str(tmp_path / "images")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "expected JSON"),
        (blank(), "expected JSON, but found .*PNG"),
        (b'[{"image_id": 1}]', "detector's results"),
        (b'{"shapes": []}', 'no "images"'),
        (b'{"images": {"1": {}}}', "not a list"),
        (b'{"images": [{"id": 1}, {"id"', "cut short"),
        (b'{"images": []}{"images": []}', "after its end"),
        (b'{"images": [\n{"id": 1 "file_name": "a"}]}', "broken(.|\n)*line 2, column 10"),
        (b'{"images": [{"file_name": "\xe9"}]}', "not UTF-8"),
        (b'{"categories": [{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]}', "both have the id"),
        (b'{"annotations": [{"segments_info": []}]}', "panoptic"),
        (b'{"images": [' + b"[" * 5000 + b"]" * 5000 + b"]}", "not an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_coco_file_is_refused(tmp_path, text, message):
    with pytest.raises(safeio.FormatError, match=message) as caught:
        CocoSource(write_files(tmp_path, {"a.json": text}) / "a.json")
    assert caught.value.path == str(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"category_id": 4}, "the category_id '4', which no category has"),
        ({"bbox": [1, 2, 3]}, "not four numbers"),
        ({"bbox": [1, 2, float("nan"), 4]}, "not four numbers"),
        ({"bbox": [9, 2, -3, 4]}, "ends before it starts"),
        ({"bbox": None, "segmentation": []}, "no bbox"),
        ({"segmentation": []}, "only a box"),
        ({"segmentation": [[1, 2, 3, 4, 5]]}, "odd count"),
        ({"segmentation": {"size": [40, 30], "counts": [1200]}}, "30x40, but the image is 40x30"),
        ({"segmentation": {"size": [30, 40], "counts": [5, 5]}}, "cover 10 pixels"),
        ({"segmentation": {"size": [30, 40], "counts": "~~"}}, "damaged"),
    ],
)
def test_a_bad_annotation_spoils_only_its_image(tmp_path, change, message):
    annotations = [annotation(n, n, segmentation=SQUARE) for n in (7, 8)]
    annotations[0] |= change
    path = write_coco(tmp_path, annotations, [image_entry(7), image_entry(8)])
    source = CocoSource(path, masks=True)
    with pytest.raises(safeio.DataError, match=f"annotation 7 .*{message}") as caught:
        source[0]
    assert (caught.value.path, caught.value.key, caught.value.record) == (str(path), 7, 0)
    loader = safeio.Loader(source, 2, on_error="skip", max_errors=1)
    assert [batch.key[: len(batch.key) - batch.pad].tolist() for batch in loader] == [[8]]


def test_boxes_that_overhang_or_are_empty_load_with_a_warning(tmp_path):
    boxes = [[30, 20, 10.5, 10.5], [-5, 0, 10, 50], [35, 0, 9, 9], [4, 4, 0, 3]]
    path = write_coco(tmp_path, [annotation(n, bbox=box) for n, box in enumerate(boxes)])
    with pytest.warns(safeio.DataWarning) as caught:
        source = CocoSource(path)
    outside, empty = (str(warning.message) for warning in caught)
    assert f"in {path}, annotation 1 " in outside and "40x30, and 1 more" in outside
    assert "annotation 3 " in empty and "no area" in empty
    expected = [[30, 20, 40, 30], [0, 0, 5, 30], [35, 0, 40, 9], [4, 4, 4, 7]]
    assert source[0]["boxes"].tolist() == expected


def test_images_with_one_id_are_both_refused(tmp_path):
    source = CocoSource(write_coco(tmp_path, [annotation(1)], [image_entry(7)] * 2))
    for position in range(2):
        with pytest.raises(safeio.FormatError, match="both have the id 7"):
            source[position]


def test_keypoints(tmp_path):
    points = [[4, 5, 2], [0, 0, 0], [9.5, 7, 1]]
    path = write_coco(tmp_path, [annotation(1), annotation(2, keypoints=np.ravel(points).tolist())])
    assert CocoSource(path, keypoints=True)[0]["keypoints"].tolist() == [[[0] * 3] * 3, points]
    for asked in ("keypoints", "masks"):
        with pytest.raises(safeio.SchemaError, match=f"no {asked}"):
            CocoSource(write_coco(tmp_path, [annotation(1)]), **{asked: True})


def masks_of(folder, segmentations, width, height):
    images = [{**image_entry(7, width, height), "id": n} for n in range(len(segmentations))]
    annotations = [
        annotation(n, n, 1, [0, 0, 1, 1], segmentation=s) for n, s in enumerate(segmentations)
    ]
    return [
        sample["mask"] for sample in CocoSource(write_coco(folder, annotations, images), masks=True)
    ]


def test_polygons_have_the_pixels_of_pycocotools(tmp_path):
    random = np.random.default_rng(0)
    segmentations = [
        [
            random.uniform(-reach, 45 + reach, 2 * random.integers(3, 12)).round(n % 3).tolist()
            for _ in range(1 + n % 2)
        ]
        for n, reach in enumerate([0, 2, 30, 3000] * 300)
    ]
    for ours, polygons in zip(
        masks_of(tmp_path, segmentations, 47, 41), segmentations, strict=True
    ):
        theirs = coco_masks.decode(coco_masks.merge(coco_masks.frPyObjects(polygons, 41, 47)))
        np.testing.assert_array_equal(ours, theirs)


@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_run_lengths_give_their_mask_back(tmp_path_factory, width, height, share, seed):
    mask = np.asfortranarray(np.random.default_rng(seed).random((height, width)) < share**3, "u1")
    packed = {"size": [height, width], "counts": coco_masks.encode(mask)["counts"].decode()}
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=2))
    listed = {**packed, "counts": np.diff(edges, prepend=0).tolist()}
    for ours in masks_of(tmp_path_factory.mktemp("runs"), [packed, listed], width, height):
        np.testing.assert_array_equal(ours, mask)


def test_small_objects_show_over_large_ones(tmp_path):
    small = annotation(1, 7, 300, [4, 5, 2, 2], segmentation=[[4, 5, 6, 5, 6, 7, 4, 7]])
    categories = [*CATEGORIES, {"id": 300, "name": "flea"}]
    path = write_coco(tmp_path, [small, annotation(2, segmentation=SQUARE)], None, categories)
    for options, (outside, flea, dog) in [
        ({"masks": True}, (0, 300, 18)),
        ({"masks": True, "background": 255, "classes": ["dog", "flea"]}, (255, 1, 0)),
        ({"masks": "instances"}, (0, 1, 2)),
    ]:
        expected = np.full((30, 40), outside)
        expected[3:23, 2:12], expected[5:7, 4:6] = dog, flea
        source = CocoSource(path, **options)
        np.testing.assert_array_equal(source[0]["mask"], expected)
        np.testing.assert_array_equal(next(iter(safeio.Loader(source, 1)))["mask"][0], expected)
    with pytest.warns(safeio.DataWarning, match="'dog' and the background are both 0"):
        CocoSource(path, masks=True, classes=["dog", "flea"])


def test_a_pickle_refuses_changed_annotations(tmp_path):
    stored = pickle.dumps(CocoSource(write_coco(tmp_path, [annotation(1)]), crowd=True))
    assert pickle.loads(stored)[0]["iscrowd"].tolist() == [0]
    write_coco(tmp_path, [annotation(1, bbox=[2, 3, 10, 21])])
    with pytest.raises(safeio.StorageError, match="have changed"):
        pickle.loads(stored)
