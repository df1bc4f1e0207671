"""Which classes and which files a folder has, for the source and for its copies."""

import pickle

import numpy as np
import pytest

import safeio
from safeio import FolderSource
from safeio._formats.registry import target_of
from safeio._tools.info import info
from safeio._tools.pack import pack
from support.data import cv2_decode, encode, picture


def make(root, *names):
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encode(picture(24, 16, seed)))
    return root


def paths(source):
    return [source.path(i) for i in range(len(source))]


@pytest.mark.parametrize(
    "classes",
    [["fly", "bee", "ant"], np.array(["fly", "bee", "ant"]), {"ant": 2, "bee": 1, "fly": 0}],
)
def test_given_classes_fix_the_numbers(tmp_path, classes):
    (make(tmp_path, "ant/a.jpg", "fly/a.jpg", "fly/b.jpg") / "empty").mkdir()
    source = FolderSource(tmp_path, classes=classes)
    for each in source, pickle.loads(pickle.dumps(source)), FolderSource(tmp_path, source.classes):
        assert each.labels().tolist() == [2, 0, 0]
        assert each.classes == ["fly", "bee", "ant"]
        assert each.class_to_idx == {"fly": 0, "bee": 1, "ant": 2}


def test_a_folder_that_is_not_among_the_classes_is_refused(tmp_path):
    with pytest.raises(safeio.SchemaError, match=r"(?s)given: Bee.*did you mean 'bee'"):
        FolderSource(make(tmp_path, "ant/a.jpg", "Bee/a.jpg"), classes=["ant", "bee"])


@pytest.mark.parametrize("classes", ["ant", 3, [], {"ant"}, ["ant", "ant"], {"ant": 1}])
def test_classes_that_give_no_numbering(tmp_path, classes):
    with pytest.raises(safeio.ConfigError, match="classes"):
        FolderSource(make(tmp_path, "ant/a.jpg"), classes=classes)


def test_a_folder_without_classes_has_no_labels(tmp_path):
    source = FolderSource(make(tmp_path, "b.jpg", "a é.png", "notes.txt", "logs/run.txt"))
    assert source.fields == ("data",)
    for each in source, pickle.loads(pickle.dumps(source)):
        (batch,) = safeio.Loader(each, 2, layout="NHWC")
        assert (batch.fields, batch.key) == (("data",), ["a é.png", "b.jpg"])
        expected = cv2_decode((tmp_path / "b.jpg").read_bytes())
        np.testing.assert_array_equal(batch["data"][1], expected)
    assert source[1].key == "b.jpg"
    with pytest.raises(safeio.SchemaError, match="no labels"):
        source.labels()


def test_the_tools_take_a_folder_without_classes(tmp_path):
    (make(tmp_path / "new", "a.jpg") / "b.jpg").write_bytes(b"junk")
    report = safeio.check(tmp_path / "new")
    assert (report.samples, [e.path for e in report.problems]) == (2, [f"{tmp_path}/new/b.jpg"])
    assert ("samples", "2") in info(target_of(tmp_path / "new", {})).facts
    with pytest.raises(safeio.FormatError, match="a record needs a label"):
        pack(tmp_path / "new", tmp_path / "a.rec")


@pytest.mark.parametrize("name", ["bee", "002.Bee"])
@pytest.mark.parametrize("given", [False, True])
def test_a_class_that_links_to_nowhere_is_refused(tmp_path, name, given):
    (make(tmp_path, "ant/a.jpg", "cow/a.jpg") / name).symlink_to("../disk2/bees")
    with pytest.raises(safeio.MissingFileError, match=f"{name} is a link to ../disk2/bees"):
        FolderSource(tmp_path, classes=["ant", name, "cow"] if given else None)


@pytest.mark.parametrize("name", ["ant/more", "labels.csv"])
def test_another_link_to_nowhere_draws_a_warning(tmp_path, name):
    (make(tmp_path, "ant/a.jpg", "zebra/a.jpg") / name).symlink_to("gone")
    with pytest.warns(safeio.DataWarning, match=f"lead nowhere.*{name}"):
        assert FolderSource(tmp_path).labels().tolist() == [0, 1]


def test_extensions(tmp_path):
    names = ["a/1.avif", "a/2.GIF", "a/3.j2k", "a/4.jp2", "a/5.jpx"]
    assert paths(FolderSource(make(tmp_path, *names))) == [str(tmp_path / name) for name in names]
    make(tmp_path, "a/6.jpg")
    with pytest.warns(safeio.DataWarning, match="extension: a/1.avif"):
        source = FolderSource(tmp_path, extensions=["JPG", ".gif"])
    assert paths(source) == [str(tmp_path / "a/2.GIF"), str(tmp_path / "a/6.jpg")]


def test_a_copy_has_its_parents_samples(tmp_path):
    source = FolderSource(make(tmp_path, "b/1.jpg", "b/2.jpg", "c/1.jpg"))
    pickled = pickle.dumps(source)
    (make(tmp_path, "a/1.jpg", "b/0.jpg") / "b/2.jpg").unlink()
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert paths(copy) == paths(source)
    assert (copy.classes, copy.labels().tolist()) == (["b", "c"], [0, 0, 1])
    with pytest.raises(safeio.MissingFileError):
        copy[1]


def test_further_kinds_of_image_leave_a_sets_samples_as_they_were(tmp_path):
    with pytest.warns(safeio.DataWarning, match=r"extensions= could add.*: a/1\.gif"):
        assert len(FolderSource(make(tmp_path / "mixed", "a/1.gif", "a/2.jpg"))) == 1
    assert len(FolderSource(make(tmp_path / "unlabelled", "1.gif", "2.jpg"))) == 2


@pytest.mark.parametrize("lines", ["0\t2\tx.jpg\n", "1\t1\tx.jpg\n", "0\t1\ty.jpg\n"])
def test_a_copy_notices_that_its_list_has_changed(tmp_path, lines):
    path = make(tmp_path, "x.jpg", "y.jpg") / "a.lst"
    path.write_text("0\t1\tx.jpg\n")
    pickled = pickle.dumps(FolderSource(path))
    path.write_text("\n0\t1.0\tx.jpg\r\n")
    assert pickle.loads(pickled).labels().tolist() == [1]
    path.write_text(lines)
    with pytest.raises(safeio.StorageError, match="the list has changed"):
        pickle.loads(pickled)
