"""What COCO, YOLO and VOC have in common: loading, and EXIF."""

import pickle

import numpy as np
import pytest
from PIL import Image

import safeio
from safeio import transforms as T
from support.annotated import (
    BOXES,
    annotation,
    blank,
    corners,
    every_format,
    painted,
    png,
    voc_object,
    voc_xml,
    write_coco,
    write_voc,
    write_yolo,
)
from support.cli import write_files


def assert_on_its_pixels(image, box, mask):
    """`image` is one channel."""
    rows, columns = np.nonzero(image)
    np.testing.assert_allclose(
        box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1e-4
    )
    np.testing.assert_array_equal(mask != 0, image != 0)


@every_format
def test_targets_stay_on_their_pixels(tmp_path, make):
    source = make(tmp_path)[0]
    steps = [T.RandomHorizontalFlip(), T.RandomCrop(44, padding=8), T.RandomVerticalFlip()]
    halves = source.split(0.5)
    for view in (source, source.subset([5, 2]), halves[1], safeio.ConcatSource(halves)):
        for batch in safeio.Loader(view, 2, transforms=steps):
            for image, boxes, _, mask in zip(*batch, strict=True):
                assert_on_its_pixels(image[0], boxes[0], mask)
        for image, boxes, _, mask in view:
            assert_on_its_pixels(image[..., 0], boxes[0], mask)


@every_format
def test_it_pickles_shards_resumes_and_skips(tmp_path, make):
    source = make(tmp_path)[0]
    gone = source.path(4)
    tmp_path.joinpath(gone).unlink()
    options = {"shuffle": True, "on_error": "skip", "max_errors": 1, "seed": 1}
    seen = []
    for rank in range(2):
        loader = safeio.Loader(source, 2, shard=(rank, 2), **options)
        batches = [next(iter(loader))]
        resumed = safeio.Loader(source, 2, shard=(rank, 2), **options)
        resumed.load_state_dict(loader.state_dict())
        batches += resumed
        seen += [
            box for b in batches for box in b["boxes"][: len(b.index) - b.pad, 0].round().tolist()
        ]
    assert sorted(map(tuple, seen)) == BOXES[:4] + BOXES[5:]
    with pytest.raises(
        safeio.MissingFileError, match=r"no such image as .*\.(json|txt|xml)"
    ) as caught:
        source[4]
    assert caught.value.path == gone

    copy = pickle.loads(pickle.dumps(source := make(tmp_path)[0]))
    for ours, theirs in zip(source[3], copy[3], strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_exif_turns_what_fits_only_the_stored_pixels(tmp_path, orientation, drawn_on):
    box, pixels = BOXES[0], painted(BOXES[0])
    pixels[4, 5, 1] = 7
    if drawn_on == "upright":
        undo = {5: "TRANSPOSE", 6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}[orientation]
        pixels = np.array(Image.fromarray(pixels).transpose(Image.Transpose[undo]))
    written = annotation(1, bbox=None, segmentation=[corners(*box)], keypoints=[5, 4, 2])
    path = write_coco(tmp_path, [written])
    write_files(tmp_path, {"images/7.png": png(pixels, orientation)})
    source = safeio.CocoSource(path, masks=True, keypoints=True)
    batch = next(iter(safeio.Loader(source, 1, layout="NHWC")))
    for image, boxes, _, mask, keypoints in (source[0], next(zip(*batch, strict=True))):
        assert image.shape[:2] == ((30, 40) if drawn_on == "upright" else (40, 30))
        assert_on_its_pixels(image[..., 0], boxes[0], mask)
        assert image[int(keypoints[0, 0, 1]), int(keypoints[0, 0, 0]), 1] == 7

    if drawn_on == "stored":
        assert next(iter(safeio.Loader(source, 1, exif=False)))["boxes"].tolist() == [[list(box)]]
    else:
        with pytest.raises(safeio.SchemaError, match=r"40x30.*30x40"):
            next(iter(safeio.Loader(source, 1, exif=False)))


def test_fractions_are_of_the_upright_image(tmp_path):
    write_yolo(tmp_path, {"a": "0 0.5 0.25 1 0.5"}, extra={"images/a.png": blank(orientation=6)})
    source = safeio.YoloSource(tmp_path)
    assert source[0]["boxes"].tolist() == [[0, 0, 30, 20]]
    for exif, box in ((True, [0, 0, 30, 20]), (False, [0, 0, 40, 15])):
        assert next(iter(safeio.Loader(source, 1, exif=exif)))["boxes"].tolist() == [[box]]


def test_names_that_look_alike_are_one_class(tmp_path):
    composed, apart = "caf\xe9", " cafe\u0301"
    write_voc(tmp_path / "v", {"a": voc_xml(voc_object(composed), voc_object(apart))})
    assert safeio.VocSource(tmp_path / "v").classes == ["background", composed]
    path = write_coco(tmp_path / "c", [annotation(1)], categories=[{"id": 18, "name": apart}])
    write_yolo(tmp_path / "y", {"a": "0 0.5 0.5 1 1"}, f"names: ['{apart}']")
    for make, place in ((safeio.CocoSource, path), (safeio.YoloSource, tmp_path / "y")):
        assert make(place).classes[-1] == composed
        for given in (composed, apart):
            source = make(place, classes=["x", given], other_classes="drop")
            assert source[0]["labels"].tolist() == [1]


def test_empty_lists_are_not_taken_at_their_word(tmp_path):
    write_yolo(tmp_path / "y", {"a": "1 0.5 0.5 1 1"}, extra={"classes.txt": b"\n"})
    assert safeio.YoloSource(tmp_path / "y").classes == ["0", "1"]
    write_voc(tmp_path / "v", {"a": voc_xml()}, val="\n")
    with pytest.raises(safeio.FormatError, match="the split is empty"):
        safeio.VocSource(tmp_path / "v", "val")
