import numpy as np
import pytest

import safeio
from safeio import VocSource
from support.annotated import blank, objects_of, png, voc_object, voc_xml, write_voc
from support.cli import write_files

BOX = [2, 3, 12, 23]


def test_the_published_layout(tmp_path):
    head = voc_object("head", (1, 1, 2, 2)).replace("object>", "part>")
    person = voc_object("person", (1, 1.5, 40, 30), f"{head}<difficult>1</difficult>")
    xmls = {"001": voc_xml(person, voc_object()), "002": voc_xml(), "003": voc_xml()}
    write_voc(tmp_path, xmls, train="002\r\n001\r\n", dog_train="002 -1\n001  1\n")
    source = VocSource(tmp_path, "train", difficult=True)
    assert [sample.key for sample in source] == ["002", "001"]
    assert objects_of(source, 1) == [("person", [0, 0.5, 40, 30]), ("dog", BOX)]
    assert (source[1]["labels"].tolist(), source[1]["difficult"].tolist()) == ([15, 12], [1, 0])
    assert (len(source.classes), objects_of(source, 0)) == (21, [])
    assert [len(VocSource(tmp_path, split)) for split in ("dog_train", None)] == [2, 3]
    with pytest.raises(safeio.ConfigError, match="did you mean 'train'"):
        VocSource(tmp_path, "trian")


def test_other_classes_are_those_of_the_whole_set(tmp_path):
    xmls = {"a": voc_xml(voc_object("zebra")), "b": voc_xml(voc_object(" dog\n"))}
    source = VocSource(write_voc(tmp_path, xmls, train="a"), "train")
    assert (source.classes, source[0]["labels"].tolist()) == (["background", "dog", "zebra"], [2])
    assert VocSource(tmp_path, "train", classes=["zebra"])[0]["labels"].tolist() == [0]


def test_files_may_lie_side_by_side(tmp_path):
    xml = voc_xml(voc_object())
    write_files(tmp_path, {"a b.xml": xml, "a b.PNG": blank(), "c.xml": xml, "old.jpg": blank()})
    source = VocSource(tmp_path)
    assert [source.path(i) for i in range(2)] == [f"{tmp_path}/a b.PNG", f"{tmp_path}/old.jpg"]


def test_a_folder_above_names_the_right_one(tmp_path):
    root = write_voc(tmp_path / "VOCdevkit/VOC2012", {"a": voc_xml()})
    with pytest.raises(safeio.FormatError, match=f"root='{root}'"):
        VocSource(tmp_path, "train")


def test_a_size_of_0_is_no_statement(tmp_path):
    source = VocSource(
        write_voc(tmp_path, {"a": voc_xml(voc_object(box=(0, 4, 50, 23)), size=(0, 0))})
    )
    with pytest.warns(safeio.DataWarning, match=r"a\.xml, object 1 .* outside the image of 40x30"):
        assert objects_of(source) == [("dog", [0, 3, 40, 23])]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (voc_xml(voc_object())[:-5], "XML is broken(.|\n)*line 4"),
        (b"", "XML is broken"),
        (b"<html/>", "starts with <html>"),
        (b'<?xml version="1.0" encoding="gbk"?><annotation/>', "as UTF-8"),
        (voc_xml(voc_object(), voc_object("")), "object 2 has no <name>"),
        (voc_xml(voc_object(box=(1, "nan", 2, 2))), "object 1 has 'nan' for its <ymin>"),
        (voc_xml(voc_object(box=(9, 1, 2, 2))), "object 1 .* ends before it starts"),
        (voc_xml(size=(80, 60)), "image of 80x60, but .*a.jpg is 40x30"),
        (None, "no such file as the split 'train' names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_spoils_only_its_image(tmp_path, xml, message):
    xmls = {"b": voc_xml(voc_object())} | ({} if xml is None else {"a": xml})
    source = VocSource(write_voc(tmp_path, xmls, train="a\nb"), "train")
    with pytest.raises(safeio.DataError, match=message) as caught:
        source[0]
    assert caught.value.path == str(tmp_path / "Annotations/a.xml")
    assert objects_of(source, 1) == [("dog", BOX)]


def test_masks(tmp_path):
    write_voc(tmp_path, {"a": voc_xml(voc_object("cat"), voc_object()), "b": voc_xml()}, val="b\na")
    pattern = np.resize(np.arange(4), (30, 40))
    files = {
        "ImageSets/Segmentation/val.txt": b"a",
        "SegmentationClass/a.png": png(np.uint8([0, 8, 12, 255])[pattern], palette=True),
        "SegmentationObject/a.png": png(np.uint8([0, 1, 2, 255])[pattern], palette=True),
    }
    write_files(tmp_path, files)
    only_dogs = {"classes": ["background", "dog"], "other_classes": "drop"}
    for options, numbers in [
        ({"masks": True}, [0, 8, 12, 255]),
        ({"masks": True, **only_dogs}, [0, 0, 1, 255]),
        ({"masks": "instances", **only_dogs}, [0, 1, 2, 255]),
    ]:
        (batch,) = safeio.Loader(VocSource(tmp_path, "val", **options), 2)
        np.testing.assert_array_equal(batch["mask"], [np.array(numbers)[pattern]])
    assert batch["instances"].tolist() == [[2]]

    write_files(tmp_path, {"SegmentationClass/a.png": png(np.zeros((30, 41), np.uint8))})
    source = VocSource(tmp_path, masks=True)
    with pytest.raises(safeio.SchemaError, match=r"41x30, but the image .*\n.*Class/a\.png"):
        source[0]
    with pytest.raises(safeio.MissingFileError, match=r"no such mask as .*b\.xml"):
        source[1]
