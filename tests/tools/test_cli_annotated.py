import h5py
import numpy as np
import pytest
from PIL import Image

import safeio
from support.annotated import (
    BOXES,
    COUNT,
    annotation,
    corners,
    every_format,
    image_entry,
    painted,
    voc,
    voc_xml,
    write_coco,
    write_voc,
    write_yolo,
    yolo,
)
from support.cli import run


@every_format
def test_the_commands_take_it(tmp_path, make):
    source, path = make(tmp_path)
    report = safeio.check(source)
    assert (report.ok, report.samples, report.warnings) == (True, COUNT, [])
    assert run("check", path, "--json").json["format"] == report.format
    rows = [line.split() for line in run("info", path).out.splitlines()]
    label = source[0]["labels"][0]
    assert [str(label), source.classes[label], str(COUNT)] in rows
    assert "Drew 12 samples" in run("preview", path, "-o", tmp_path / "sheet.png").out
    assert "boxes of float32" in run("bench", path, "--seconds", 0.01, "--batch-size", 2).out


@pytest.mark.parametrize("make", [yolo, voc])
def test_the_top_folder_stays_class_folders_and_says_so(tmp_path, make):
    path = make(tmp_path)[1]
    result = run("info", tmp_path)
    assert "image folder" in result.out and f"give {path.name}" in " ".join(result.out.split())


def test_check_lists_every_fault(tmp_path, own_process):
    annotations = [
        annotation(1, 0, bbox=[30, 3, 20, 5]),
        annotation(2, 0, bbox=[3, 3, 0, 5]),
        annotation(3, 0, category=2),
        annotation(4, 0, category=4),
        annotation(5, 1, segmentation={"size": [3, 4], "counts": [12]}),
        annotation(6, 2, bbox=[3, 3, 5, 0]),
        annotation(7, 99),
    ]
    path = write_coco(tmp_path, annotations, [*map(image_entry, range(4))])
    (tmp_path / "images/2.png").unlink()
    result = run("check", path, "--json")
    causes = sorted(problem["cause"] for problem in result.json["problems"])
    words = ["outside", "no area", "'2'", "'4'", "mask of 4x3", "no area", "'99'", "no such image"]
    assert result.code == 1 and len(causes) == len(words)
    assert all(word in cause for word, cause in zip(words, causes, strict=True))
    assert {problem["path"] for problem in result.json["problems"]} == {
        str(path),
        f"{tmp_path}/images/2.png",
    }


def test_check_reads_every_split_of_yolo_and_one_of_voc(tmp_path):
    write_yolo(tmp_path, {"a": "0 .5 .5 .1 .1"}, "train: images/a\nval: images/b", "images/a")
    write_yolo(tmp_path, {"b": "0 9 9 9 9\n0 .9 .5 .4 .1\nx"}, images="images/b")
    report = safeio.check(tmp_path / "data.yaml")
    assert (report.samples, sorted(problem.lineno for problem in report.problems)) == (2, [1, 2, 3])
    assert safeio.check(tmp_path / "data.yaml", split="train").ok

    root = write_voc(tmp_path / "voc", {"a": voc_xml(), "b": b"<"}, train="a")
    assert safeio.check(root / "ImageSets/Main/train.txt").ok
    assert not safeio.check(root / "Annotations").ok


def test_preview_draws_targets_in_a_row_for_each_view(tmp_path):
    written = annotation(1, bbox=[4, 6, 20, 16], keypoints=[33, 9, 2, 33, 20, 0])
    path = write_coco(tmp_path, [{**written, "segmentation": [corners(8, 10, 16, 18)]}])
    views = "Views([[Normalize([0], [1])], [RandomHorizontalFlip(1)]])"
    recipe = f"{views}, ConvertBoundingBoxFormat('XYWH')"
    result = run("preview", path, "--recipe", recipe, "--size", 40, "-o", tmp_path / "sheet.png")
    assert result.code == 0, result.err
    sheet = np.array(Image.open(tmp_path / "sheet.png")).any(axis=2)
    expected = painted((4, 6, 24, 22), 1, (30, 40)) - painted((5, 7, 23, 21), 1, (30, 40))
    expected[10:18, 8:16] = expected[8:11, 32:35] = 1
    assert sheet.shape == (168, 56)
    np.testing.assert_array_equal(sheet[13:43, 8:48], expected)
    np.testing.assert_array_equal(sheet[93:123, 8:48], expected[:, ::-1])


def test_preview_takes_roles_for_other_sources(tmp_path):
    mask = painted(BOXES[0], 3, (30, 40))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["image"], file["seg"] = np.zeros((1, 30, 40, 3), np.uint8), mask[None]
    options = ["--field", "image", "--field", "seg", "--recipe", "none", "--size", 40]
    run("preview", tmp_path / "a.h5", *options, "--role", "seg=mask", "-o", tmp_path / "a.png")
    sheet = np.array(Image.open(tmp_path / "a.png")).any(axis=2)
    np.testing.assert_array_equal(sheet[13:43, 8:48], mask != 0)
