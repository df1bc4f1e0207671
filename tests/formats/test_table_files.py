"""Tables in CSV, TSV and Parquet files."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import safeio
from safeio import TableSource
from support.cli import run
from support.memory import column, shade, shades

FIELDS = {"data": "file", "label": "kind", "size": "size"}
CLEAN = "file,kind,size\nim/0.png,owl,1.5\nim/1.png,crow,2\nim/2.png,owl,-0.25\n"


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("im").mkdir()
    for i in range(6):
        Path(f"im/{i}.png").write_bytes(shade(i))


def table(text, fields=None, **options):
    Path("a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return TableSource("a.csv", fields, **options)


def labelled(*labels, separator=",", **options):
    rows = [f"im/{i}.png{separator}{label}" for i, label in enumerate(labels)]
    return table("\n".join([f"file{separator}label", *rows]), **options)


@pytest.mark.parametrize("fields", [FIELDS, None])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("1.5", "1,5").replace("0.25", "0,25").encode("utf-8-sig"),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r").strip(),
        CLEAN.replace("\n", ",,\n,,\n\n"),
        CLEAN.replace("owl", ' "owl"').replace("crow", "crow "),
        CLEAN.replace("file,kind", " File, KIND"),
        CLEAN.replace("im/2", "\ufefffile,kind,size\nim/2"),
        "Birds, May,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# file, kind, and size\n" + CLEAN,
        ",file,kind,size\n" + "".join(f"7,{row}\n" for row in CLEAN.split()[1:]),
    ],
)
def test_a_file_as_people_save_it(text, fields):
    source = table(text, fields)
    (batch,) = safeio.Loader(source, 3)
    assert shades([batch]) == [0, 1, 2]
    assert list(batch[1]) == ([1, 0, 1] if fields else ["owl", "crow", "owl"])
    assert batch[2].tolist() == [1.5, 2, -0.25]


def test_what_pandas_writes_comes_back():
    notes = ['a "b", c', "two\n\nlines", "é;猫", "NA"]
    frame = pd.DataFrame({"file": [f"im/{i}.png" for i in range(4)], "note": notes})
    frame["id"], frame["n"], frame["ok"] = (
        ["007", "8", "9", "10"],
        [1, -2, 3, 2**59],
        [True, False] * 2,
    )
    for separator in ",;\t":
        (batch,) = safeio.Loader(table(frame.to_csv(sep=separator)), 4)
        for name in "note", "id", "n", "ok":
            assert list(batch[name]) == frame[name].tolist()


def test_bad_rows_name_their_lines():
    rows = ["title", "file,label", "im/0.png,0", "", "im/1.png", "im/2.png,N/A", "im/3.png,1,5"]
    source = table("\n".join([*rows, "im/4.png,l", ",1", "im/5.png,3.0"]))
    loader = safeio.Loader(source, 8, on_error="skip")
    assert column(loader, "label") == [0, 3]
    assert [(error.lineno, error.cause) for error in loader.errors] == [
        (5, "row 1 has no value in the column 'label'"),
        (6, "row 2 has no value in the column 'label'"),
        (7, "row 3 has more cells than the header's 2"),
        (8, "row 4 has 'l' in the column 'label', where the other rows have one int64"),
        (9, "row 5 has no value in the column 'file'"),
    ]
    assert {error.path for error in loader.errors} == {os.path.abspath("a.csv")}


def test_a_spreadsheets_error_is_a_missing_cell():
    source = table("file,weight\nim/0.png,1.5\nim/1.png,#DIV/0!\nim/2.png,2\n")
    loader = safeio.Loader(source, 3, on_error="skip")
    assert (column(loader, "weight"), [e.lineno for e in loader.errors]) == ([1.5, 2], [3])


def test_labels_that_look_like_numbers():
    assert labelled("1", "A", "B").classes == ["1", "A", "B"]
    assert labelled("None", "mild", "NA").classes == ["NA", "None", "mild"]
    assert labelled("01", "10", "2").labels().tolist() == [1, 10, 2]
    assert labelled("01", "10", "x", classes=["x", "10", "01"]).labels().tolist() == [2, 1, 0]
    assert labelled("1,5", "2,125", separator=";").labels().tolist() == [1.5, 2.125]
    for doubtful in "1,250", "15%", "1 2 3":
        with pytest.raises(safeio.SchemaError, match=r"(?s)may be a number or a class.*line 3"):
            labelled("7", doubtful, separator=";")
    with pytest.raises(safeio.SchemaError, match="thousands or decimals"):
        labelled("7", "1.250", separator="\t")
    assert labelled("7.000", "1.250", separator="\t").labels().tolist() == [7, 1.25]
    with pytest.raises(safeio.SchemaError, match="no row can be loaded"):
        labelled(*[""] * 6, separator="\t")


def test_a_stray_word_among_numbers_is_told():
    with pytest.warns(safeio.DataWarning, match="'size' comes as text.*row 1 has 'large'"):
        assert table(CLEAN.replace(",2\n", ",large\n"))[0]["size"] == "1.5"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.partition("\n")[2], "no header above its first row.*line 1"),
        (CLEAN.replace("crow", '"crow'), "cannot be split into cells.*line 3"),
        (CLEAN.replace("crow", "Krähe").encode("latin-1"), "not UTF-8.*line 3"),
        (CLEAN.replace("crow", "cr\0w"), "control character.*line 3"),
        (b"", "found no bytes"),
        (",,\n", "no header"),
        (shade(0), "found a PNG"),
        (b"PAR1\x15 cut short", "Parquet file is damaged or cut short"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(text, message):
    with pytest.raises(safeio.FormatError, match=f"(?s){message}") as caught:
        table(text, FIELDS)
    assert caught.value.path == os.path.abspath("a.csv")


def test_a_missing_column_lists_the_others():
    with pytest.raises(safeio.SchemaError, match=r"(?s)'kinds'; it has 'file', 'kind'.*a\.csv"):
        table("Birds\n" + CLEAN, {"data": "file", "label": "kinds"})


def test_paths_start_beside_the_file_wherever_it_is_opened_from(tmp_path):
    table(CLEAN)
    os.chdir("im")
    pickled = pickle.dumps(TableSource("../a.csv"))
    os.chdir("/")
    assert shades(safeio.Loader(pickle.loads(pickled), 2)) == [0, 1, 2]


@pytest.fixture
def shards():
    Path("shards").mkdir()
    for part, kinds in enumerate([["wren", "wren", "owl"], ["crow", None, "owl"]]):
        files = [{"bytes": shade(3 * part + i), "path": "unread.png"} for i in range(3)]
        columns = {"when": [{"day": 1}] * 3, "label": kinds, "image": files}
        pq.write_table(pa.table(columns), f"shards/{part}.parquet", row_group_size=2)


@pytest.mark.parametrize(
    "given", ["shards", "shards/*.parquet", [Path("shards/0.parquet"), "shards/1.parquet"]]
)
def test_parquet_files_are_one_table(shards, given):
    source = pickle.loads(pickle.dumps(TableSource(given, ["image", "label"])))
    loader = safeio.Loader(source, 4, on_error="skip")
    assert (shades(loader), column(loader, "label")) == ([0, 1, 2, 3, 5], [2, 2, 1, 0, 1])
    assert [(Path(e.path).name, e.record) for e in loader.errors] == [("1.parquet", 4)]
    assert repr(source).endswith("shards/0.parquet and 1 more file>")


def test_parquet_files_that_disagree(shards):
    for labels, message in ({"label": [1]}, "is int64 in this file"), ({}, "is not in this file"):
        pq.write_table(
            pa.table({"image": [{"bytes": b"", "path": ""}], **labels}), "shards/2.parquet"
        )
        with pytest.raises(safeio.SchemaError, match=rf"(?s)'label'.*{message}.*2\.parquet"):
            TableSource("shards", ["image", "label"])


def test_parquet_from_hugging_face_has_its_class_names():
    import datasets

    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["z", "a"])}
    columns = {"image": [shade(0), shade(1)], "label": [1, 0]}
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet("a.parquet")
    source = TableSource("a.parquet")
    assert (source.classes, source.labels().tolist()) == (["z", "a"], [1, 0])


def test_without_pyarrow_the_error_says_what_to_install(shards, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(safeio.ConfigError, match=r"pip install 'safeio-loader\[parquet\]'"):
        TableSource("shards")


def test_the_commands_take_tables(shards):
    table(CLEAN + "im/9.png,owl,1\n")
    checked = run("check", "a.csv", "--field", "file", "--field", "label=kind", "--classes", "2")
    assert checked.code == 1
    assert "no such image as line 5 of a.csv names" in checked.out
    assert "a.csv (table): 1 problem in 4 samples" in checked.out
    rows = [line.split() for line in run("info", "a.csv").out.splitlines()]
    assert ["kind", "text", "()"] in [row[:3] for row in rows]
    report = safeio.check("shards/1.parquet", fields={"data": "image", "label": "label"})
    assert (report.format, [error.record for error in report.problems]) == ("table", [1])


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("im/0.png\t1\nim/1.png\t0\n", "image list"),
        ("file\tlabel\nim/0.png\t1\nim/1.png\t0\n", "image list"),
        ("file\tlabel\n0.png\t1\n1.png\t0\n", "image list"),
        ("file\tlabel\nim/0.png\towl\nim/1.png\tjay\n", "table"),
        ("im/0.png,1\nim/1.png,0\n", "image list"),
        ("file,label\nim/0.png,1\nim/1.png,0\n", "table"),
        ("file, label\nim/0.png, 1\nim/1.png, 0\n", "table"),
    ],
)
def test_a_list_of_images_stays_one_whatever_its_name(text, kind):
    from safeio._formats.registry import format_of

    for name in "a.csv", "a.tsv":
        Path(name).write_text(text)
        assert format_of(name).name == kind


def test_slow_storage_is_read_ahead(tmp_path):
    from safeio import _core
    from support.python_storage import Store

    store = Store(tmp_path)
    store.delay = 0.01
    _core.set_url_opener(store.open)
    try:
        source = TableSource({"data": [f"test://im/{i % 6}.png" for i in range(200)]})
        view = safeio.ConcatSource([source.subset(np.arange(100, 200)), source])
        loader = safeio.Loader(view, 8, threads=1, transforms=[safeio.transforms.CenterCrop(1)])
        assert shades(loader) == [i % 6 for i in (*range(100, 200), *range(200))]
    finally:
        _core.set_url_opener(None)
    assert store.most_waiting > 4
