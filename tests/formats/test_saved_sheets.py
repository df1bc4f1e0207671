"""Lists, indexes and scp files as spreadsheets and data frames save them."""

import csv
import io
import os
import unicodedata
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio import _core
from support.data import encode, image_record, picture, write_payloads
from support.tables import Writer

NAMES = ["a/x.jpg", "b/my café.jpg", '3 "odd"; a,b.jpg']
LABELS = [3, 0, 12]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(rows, separator="\t", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows(rows)
    return out.getvalue()


def read(text, label_width=0):
    Path("list").write_text(text)
    return _core.folder.read_list(b"list", _core.Limits(), label_width)


def entries(images):
    assert not images.errors
    return [images.name(i) for i in range(len(images))], images.labels.tolist()


def told(images):
    return " ".join(message for _, message in images.notices)


@given(
    order=st.permutations(["File Name", "LABEL", "width", "ID", "notes"]),
    dropped=st.sets(st.sampled_from(["width", "ID", "notes"])),
    separator=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Bird survey 2021"], []], [["From", "birds.xlsx"], ["Rows", 3]]]),
    between=st.sampled_from([[], [["", "", ""]]]),
)
def test_a_header_names_the_columns(order, dropped, separator, quoting, above, between):
    columns = {
        "File Name": NAMES,
        "LABEL": LABELS,
        "width": [640, 480, 8],
        "ID": [7, 5, 9],
        "notes": ["", "seen in 2019", "a, b"],
    }
    header = [name for name in order if name not in dropped]
    first, *rest = zip(*(columns[name] for name in header), strict=True)
    images = read(sheet([*above, header, first, *between, *rest, *between], separator, quoting))
    assert entries(images) == (NAMES, LABELS)
    if "ID" in header and header[1:3] != ["File Name", "LABEL"]:  # Then the first is the key.
        assert images.ids.tolist() == [7, 5, 9]


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize(
    "form", ["{n}/{l}/{p}", "{p}/{l}", "k{n}/{p}/{l}", "{p}/{l}/fine", "/{p}/{l}/"]
)
@pytest.mark.parametrize("title", [[], [["Birds"], [""]]])
def test_lists_without_a_header(form, separator, title):
    rows = [
        [cell.format(n=n, l=LABELS[n], p=NAMES[n]) for cell in form.split("/")] for n in range(3)
    ]
    assert entries(read(sheet([*title, *rows], separator))) == (NAMES, LABELS)


@pytest.mark.parametrize(
    "text",
    [
        "\tfile\twidth\tlabel\n0\ta.jpg\t8\t3\n1\tb c.jpg\t8\t0\n",  # pandas
        '"file" "width" "label"\n"1" "a.jpg" 8 3\n"2" "b c.jpg" 8 0\n',  # R
        "# file,label,fold\na.jpg,3,1\nb c.jpg,0,2\n",  # NumPy
        "file     fold  label\na.jpg    1     3\nb c.jpg  2     0\n",
        "file\t\tfold\tlabel\na.jpg\t\t1\t3\nb c.jpg\t1\t0\n",
        "label\tfold\tpath\n3\t1\ta.jpg\n0\t1\tb c.jpg\n",
        "file,class,class_id\na.jpg,cat,3\nb c.jpg,dog,0\n",
        "Datei;Art\na.jpg;3\nb c.jpg;0\n",
        "file,label\n(path),(number)\na.jpg, 3\nb c.jpg, 0\nTotal,3\n",
        "file,label\na.jpg,3\nfile,label\nb c.jpg,0\n",
        "sep=;\na.jpg;3\nb c.jpg;0\n",
        "```\na.jpg 3\n# c.jpg 1\nb c.jpg 0\n```\n",
        '"a.jpg 3"\n"b c.jpg 0"\n',
        "a.jpg 3,seen\nb c.jpg 0,\n",
    ],
)
def test_what_other_programs_write(text):
    images = read(text)
    assert entries(images) == (["a.jpg", "b c.jpg"], [3, 0]) and not told(images)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,5", "1.250,25", "1.500"], [0.5, 1250.25, 1500]),
        (["0.5", "1,250.25", "1,500"], [0.5, 1250.25, 1500]),
        (["\uff11\uff0e\uff15", "\u22122", "1\xa0500"], [1.5, -2, 1500]),
        (["(2.5)", "3-", "1.500"], [-2.5, -3, 1.5]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    rows = [[f"{n + 1} 000".replace(" ", "\xa0"), cell, "a.jpg"] for n, cell in enumerate(cells)]
    images = read(sheet(rows, ";"))
    assert (images.ids.tolist(), images.labels.tolist()) == ([1000, 2000, 3000], values)


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        ("Bird survey 2021\na.jpg 3\nb.jpg 0\n", [3, 0], "line 1, 'Bird survey 2021', is taken"),
        ("id\tfold\tlabel\tpath\n0\t1\t3\ta.jpg\n", [3], "the labels are only 'label'"),
        ("id\tclass\tleft\tpath\n0\t3\t8\ta.jpg\n", [3, 8], "taken from 'class', 'left'"),
        ("file\twidth\na.jpg\t640\n", [640], "taken from 'width'"),
        ("file,grade,notes\na.jpg,2,fine\n", [2], "taken from 'grade'"),
        ("a.jpg\t0,5\nb.jpg\t1,5\n", [0.5, 1.5], "decimal mark"),
    ],
)
def test_a_doubtful_reading_is_told(text, labels, message):
    images = read(text)
    assert images.labels.tolist() == labels and message in told(images)


@pytest.mark.parametrize(
    ("text", "width", "names", "labels"),
    [
        ("id\tlabel\tweight\tpath\n0\t3\t0.5\ta.jpg\n", 2, ["a.jpg"], [3, 0.5]),
        ("id\tlabel\tpath\n0\t3\t4\ta.jpg\n", 0, ["a.jpg"], [3, 4]),
        ("id\tx\ty\tpath\n0\t3\t4\ta.jpg\n", 0, ["a.jpg"], [3, 4]),
        ("0 3 (1) a.jpg\n1 4 2- b.jpg\n", 0, ["(1) a.jpg", "2- b.jpg"], [3, 4]),
        (
            "file label\na b.jpg 3\nc d.jpg 4\ne.jpg 5\n",
            0,
            ["a b.jpg", "c d.jpg", "e.jpg"],
            [3, 4, 5],
        ),
        ("1,2,3.jpg 4\n5,6,7.jpg 8\n", 0, ["1,2,3.jpg", "5,6,7.jpg"], [4, 8]),
        ("0\t1.000\t1,2\n", 0, ["1,2"], [1]),
        ("scan 3\nb.jpg 4\nc.jpg 5\n", 0, ["scan", "b.jpg", "c.jpg"], [3, 4, 5]),
        ("my scan 3\ntotal 4\n", 0, ["my scan", "total"], [3, 4]),
        ("#1.jpg\t3\nsum.jpg\t4\n", 0, ["#1.jpg", "sum.jpg"], [3, 4]),
    ],
)
def test_plain_lists_that_only_look_like_sheets(text, width, names, labels):
    images = read(text, width)
    assert entries(images) == (names, labels) and not told(images)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na.jpg,cat\nb.jpg,dog\n", r"(?s)'label' holds no numbers.*TableSource"),
        ("file,fold,kind\na.jpg,cat,wren\n", r"(?s)no numbers for labels in 'fold'.*TableSource"),
        ("Birds\nfile,fold,grade\na.jpg,1,2\n", r"(?s)does not say.*'fold', 'grade'.*line 2"),
        ("a.jpg,1,2\nb.jpg,1,2\n", "add a header"),
        ("a.jpg\t1,500\nb.jpg\t2,500\n", "whether '1,500' is 1500 or 1.5"),
        ("a.jpg\t1,5\nb.jpg\t2,5\nc.jpg\t1,2,5\n", "plain number"),
    ],
)
def test_an_ambiguous_list_says_why(text, message):
    with pytest.raises(safeio.FormatError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "lineno"),
    [
        ("0\t\t2\ta.jpg\n1\t1\t2\tb.jpg\n2\t1\t2\tc.jpg\n", 1),
        ("0,,2,a.jpg\n1,1,2,b.jpg\n2,1,2,c.jpg\n", 1),
        ("file\tlabel\tfold\na.jpg\t\t2\nb.jpg\t1\t2\nc.jpg\t1\t2\n", 2),
        ("file\tlabel\tfold\n\t1\t2\nb.jpg\t1\t2\nc.jpg\t1\t2\n", 2),
        ('file,label,notes\na.jpg,1,"two\nlines"\nb.jpg,1,\n', 3),
    ],
)
def test_an_empty_cell_moves_no_other_into_its_place(text, lineno):
    assert [error.lineno for error in read(text).errors] == [lineno]


def write_images(*names):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(encode(picture(8, 8)))


def test_the_source_warns_of_a_doubtful_reading():
    write_images("a.jpg")
    Path("a.lst").write_text("id\tlabel\tweight\tpath\n0\t3\t2\ta.jpg\n")
    with pytest.warns(safeio.DataWarning, match="label_width=2"):
        assert safeio.FolderSource("a.lst").labels().tolist() == [3]
    assert safeio.FolderSource("a.lst", label_width=2).labels().tolist() == [[3, 2]]


@pytest.mark.parametrize("separator", " ,\t")
def test_the_disk_tells_a_title_from_a_file_without_an_extension(separator):
    write_images("a.jpg", "b.jpg")
    Path("a.txt").write_text("Survey 2021\na.jpg 3\nb.jpg 0\n".replace(" ", separator))
    with pytest.warns(safeio.DataWarning, match="line 1, which starts 'Survey'"):
        samples = list(safeio.FolderSource("a.txt"))
    assert [(sample.key, sample["label"]) for sample in samples] == [(0, 3), (1, 0)]
    write_images("Survey")
    assert safeio.FolderSource("a.txt").labels().tolist() == [2021, 3, 0]


def test_names_from_another_system_find_their_files():
    names = ["Cats/One.jpg", "café.jpg", "two.jpg"]
    write_images(*names)
    Path("mac.txt").write_text(unicodedata.normalize("NFD", "café.jpg 1\n"))
    assert safeio.FolderSource("mac.txt").path(0) == os.path.abspath("café.jpg")
    Path("windows.txt").write_text("cats\\ONE.JPG 0\ntwo.jpg 1\nTWO.jpg 2\n")
    with pytest.warns(safeio.DataWarning, match="letter case"):
        source = safeio.FolderSource("windows.txt")
    assert [os.path.relpath(source.path(i)) for i in range(3)] == [names[0], "two.jpg", "TWO.jpg"]


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("key,offset\n", "{},{}"),
        ("Index\n\n;\nkey;offset\n", "{};{};"),
        ("# Exported 2021-07-07\n", '"{}"\t"{}"'),
        ("```\n", "{:,}\t{:,}"),
        ("", "{:.3E}\t{:.6E}"),
    ],
)
def test_an_index(head, line):
    keys = [0, 1500, 7]
    payloads = [image_record(encode(picture(20, 20), ".bmp"), 0, key) for key in keys]
    offsets = dict(zip(keys, write_payloads("a.rec", payloads), strict=True))
    Path("a.idx").write_text(head + "\n".join(line.format(*pair) for pair in offsets.items()))
    assert [sample.key for sample in safeio.RecordSource("a.rec")] == keys
    with safeio.recordio.MXIndexedRecordIO("a.idx", "a.rec", "r") as reader:
        assert reader.idx == offsets


@pytest.mark.parametrize(
    "line", ['"{} {}"', '"{}","{}"', "{};{}", "{}\t{}\n# note", '"{} {}",\n,', "{}\xa0{}"]
)
def test_an_scp(line):
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    offsets = Writer().ark("a.ark", dict.fromkeys("uv", Writer().array(matrix)))
    lines = [line.format(key, f"a.ark:{at}[0:1,1:2]") for key, at in offsets.items()]
    Path("a.scp").write_text("\n".join(lines))
    samples = [(sample.key, sample[0].tolist()) for sample in safeio.KaldiSource("a.scp")]
    assert samples == [(key, matrix[:, 1:].tolist()) for key in "uv"]


@pytest.mark.parametrize(
    "text",
    [
        '"a.h5"\n"my é.h5"\n',
        'Survey 2021\n""\nfile;notes\na.h5;fine\nmy é.h5;\n;\n',
        "sep=,\n```\na.h5,my é.h5\n```\n",
        "a.h5,\nmy é.h5,\n",
        "A.H5\nmy e\u0301.h5\n",
    ],
)
def test_a_list_of_hdf5_files(text):
    for number, name in enumerate(["a.h5", "my é.h5"]):
        with h5py.File(name, "w") as file:
            file["x"] = [number]
    Path("list.txt").write_text(text)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [sample["x"] for sample in safeio.HDF5Source("list.txt")] == [0, 1]
        assert len(caught) == text.startswith("A")
        assert safeio.check("list.txt").samples == 2
    for missing in ["gone.h5,\na.h5\n", "a.h5\ngone\n", "a.h5,gone.h5\n", "gone\n"]:
        Path("list.txt").write_text(missing)
        with pytest.raises(safeio.MissingFileError, match="gone"):
            safeio.HDF5Source("list.txt")
