import os
import re

import numpy as np
import pytest

import safeio
from safeio import _core

LST = "4\t3\ta/x.jpg\n2\t0\tb/my café.jpg\n9\t12\tme@2x.jpg\n"
MAP = "a/x.jpg\t3\nb/my café.jpg\t0\nme@2x.jpg\t12\n"
NAMES = ["a/x.jpg", "b/my café.jpg", "me@2x.jpg"]

SAVED = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \t\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "spaces": lambda text: text.replace("\t", " ").encode(),
    "aligned": lambda text: text.replace("\t", "    ").encode(),
    "padded": lambda text: text.replace("\t", " \t ").encode(),
    "backslashes": lambda text: text.replace("/", "\\").encode(),
    "header": lambda text: ("id\tlabel1\tpath\n" + text).encode(),
    "comment": lambda text: ("# made by list.py\n" + text).encode(),
    "decimals": lambda text: text.replace("\t3", "\t3.000000").encode(),
    "quotes": lambda text: re.sub("[^\t\n]+", r'"\g<0>"', text).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return _core.folder.read_list(os.fsencode(tmp_path / "list"), _core.Limits())

    return read


def names(images):
    return [images.name(i) for i in range(len(images))]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("text", "ids"), [(LST, [4, 2, 9]), (MAP, [0, 1, 2])], ids=["lst", "map"])
def test_a_list_reads_the_same_however_it_was_saved(read, text, ids, saved):
    images = read(SAVED[saved](text))
    assert names(images) == NAMES
    assert images.labels.tolist() == [3, 0, 12]
    assert images.ids.tolist() == ids


def test_random_lists_come_back(read):
    random = np.random.default_rng(0)
    for _ in range(30):
        count = random.integers(1, 40)
        ids = (random.permutation(count) + 2**60).tolist()
        labels = [random.normal(size=random.integers(1, 5)).tolist() for _ in ids]
        paths = [" ".join(random.choice(["1", "2e3", "x", "nan"], 3)) + ".png" for _ in ids]
        rows = zip(ids, labels, paths, strict=True)
        images = read("".join("\t".join(map(str, [i, *row, p])) + "\n" for i, row, p in rows))
        assert (images.ids.tolist(), names(images)) == (ids, paths)
        assert images.labels.tolist() == [label for row in labels for label in row]
        assert images.label_counts.tolist() == list(map(len, labels))
        assert images.linenos.tolist() == list(range(1, count + 1))


def test_a_map_decides_its_columns_line_by_line(read, tmp_path):
    images = read("a.jpg\t1\n70\t...\\b.jpg\t2\tignored\n")
    assert names(images) == ["a.jpg", str(tmp_path / "b.jpg")]
    assert (images.ids.tolist(), images.labels.tolist()) == ([0, 70], [1, 2])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("5\tx.jpg", "expected an id, labels and a path"),
        ("5\t1\t2", "expected an id, labels and a path"),
        ("5\tcat\tx.jpg", "plain number"),
        ("5\t1,5\tx.jpg", "plain number"),
        ("5.5\t1\tx.jpg", "expected an id"),
        ("5\t1\tx.jpg\t7", "expected an id"),
        ("5 1 2019 trip.jpg", "cannot tell where the labels end"),
        ("x.jpg", "found 'x.jpg'"),
        ("#N/A\t1\tx.jpg", "found '#N/A"),
        ("#REF!\t#REF!\t#REF!", "found '#REF!"),
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_a_damaged_line_is_named(read, line, message, first):
    images = read(f"{line}\n{LST}" if first else f"{LST}{line}\n")
    (error,) = images.errors
    assert message in str(error)
    assert (error.lineno, error.record) == ((1, 0) if first else (4, 3))
    assert [name for name in names(images) if name] == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the list is empty"),
        ("id\tlabel\tpath\n", "holds only"),
        ("x.jpg,cat\ny.jpg,dog\n", "TableSource"),
        ("x.jpg\ny.jpg\n", "a path and a label"),
        ("0\t0\n1\t512\n", "expected an id"),
        ("<!DOCTYPE html>\n<html>", "an HTML page"),
        ("a.zip@/x.jpg\t1\n", "zip archives are not supported"),
        (
            LST + "2\t1\tz.jpg\n",
            r"(?s)id 2 is already on line 2.* 4 images but 3 different.*line 4",
        ),
    ],
)
def test_a_fault_of_the_whole_list_is_raised(read, text, message):
    with pytest.raises(safeio.FormatError, match=message):
        read(text)
