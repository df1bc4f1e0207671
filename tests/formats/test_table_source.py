"""Tables in memory, of every kind."""

import gc
import io
import itertools
import pickle
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import safeio
from safeio import TableSource
from safeio import transforms as T
from support.batches import contents, make_loader
from support.data import encode, picture
from support.memory import column, shade, shades

KINDS = ["owl", "crow", "wren", "crow", "owl", "crow"]
LABELS = [1, 0, 2, 0, 1, 0]


def hugging_face(columns):
    import datasets

    return datasets.Dataset.from_dict(columns)


def in_chunks(columns):
    """Chunks that start inside their buffers, and an empty one."""
    table = pa.table(columns)
    return pa.concat_tables([table.slice(0, 1), table.slice(1, 0), table.slice(1)])


def objects(columns):
    return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()})


every_kind = pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, objects, pl.DataFrame, in_chunks, hugging_face]
)


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for i in range(6):
        Path(f"photos/{i}.png").write_bytes(shade(i))
    return [f"{i}.png" for i in range(6)]


@every_kind
@pytest.mark.parametrize("stored", ["paths", "bytes", "structs"])
def test_every_kind_of_table_and_column(make, stored, names):
    images = {
        "paths": names,
        "bytes": [shade(i) for i in range(6)],
        "structs": [
            {"bytes": shade(i) if i % 2 else None, "path": None if i == 1 else names[i]}
            for i in range(6)
        ],
    }[stored]
    notes = ["", "é 猫", "a caption of more than twelve bytes", "d", "e", "f"]
    tags = [[1, 2], [], [3], [4], [5, 6, 7], [8]]
    boxes = [[[0.5, 1, 2, i]] * (i % 3) for i in range(6)]
    table = {"label": KINDS, "note": notes, "image": images, "weight": [i / 2 for i in range(6)]}
    table |= {"tags": tags, "xy": [[i, -i] for i in range(6)], "fine": [True, False] * 3}
    table["boxes"] = [np.array(each, float).tolist() for each in boxes]
    opened = TableSource(make(table), root="photos")
    assert opened.fields == ("image", "label", "note", "weight", "tags", "xy", "fine", "boxes")
    for source in opened, pickle.loads(pickle.dumps(opened)):
        assert source.classes == ["crow", "owl", "wren"]
        (batch,) = safeio.Loader(source, 6, expect={"note": (), "xy": 2, "boxes": (None, 4)})
        assert shades([batch]) == list(range(6))
        assert (batch["label"].tolist(), batch["label"].dtype) == (LABELS, np.int64)
        assert batch["note"] == notes
        assert batch["weight"].tolist() == table["weight"]
        assert batch["xy"].tolist() == table["xy"]
        assert (batch["fine"].tolist(), batch["fine"].dtype) == (table["fine"], bool)
        assert set(batch.lengths) == {"tags", "boxes"}
        for name, wanted in ("tags", tags), ("boxes", boxes):
            rows = zip(batch[name], batch.lengths[name], strict=True)
            assert [row[:length].tolist() for row, length in rows] == wanted
    assert (opened[-5]["note"], opened[-5]["image"].shape, opened[-5].key) == ("é 猫", (2, 2, 3), 1)


def test_paths_give_the_batches_of_a_folder(tmp_path):
    for i in range(9):
        (tmp_path / "ab"[i > 4]).mkdir(exist_ok=True)
        (tmp_path / "ab"[i > 4] / f"{i}.jpg").write_bytes(encode(picture(40, 30, i)))
    files = sorted(tmp_path.glob("*/*.jpg"))
    table = TableSource({"data": files, "label": [file.parent.name for file in files]})
    folder = safeio.FolderSource(tmp_path)
    assert contents(make_loader(table, shuffle=True)) == contents(make_loader(folder, shuffle=True))


@every_kind
@pytest.mark.parametrize("name", ["file", "kind", "count", "tags"])
def test_a_missing_cell_is_a_bad_record(make, name, names):
    table = {"file": names, "kind": KINDS[:], "count": list(range(6)), "tags": [[1], [2, 3]] * 3}
    table[name][3] = None
    fields = {"data": "file", "label": "kind", "n": "count", "tags": "tags"}
    source = TableSource(make(table), fields, root="photos")
    with pytest.raises(safeio.SchemaError, match=f"row 3 has no value in the column '{name}'"):
        source[3]
    loader = safeio.Loader(source, 4, on_error="skip")
    assert shades(loader) == column(loader, "n") == [0, 1, 2, 4, 5]
    assert [(error.record, error.dataset) for error in loader.errors] == [(3, name)]
    assert source.classes == ["crow", "owl", "wren"]


def test_whole_labels_stay_whole_though_pandas_has_made_floats_of_them(names):
    source = TableSource(
        pd.DataFrame({"data": names, "label": [0, 1, None, 1, 0, 2]}), root="photos"
    )
    assert source.labels("skip").tolist() == [0, 1, -1, 1, 0, 2]
    assert source.labels("skip").dtype == np.int64
    with pytest.raises(safeio.SchemaError, match="row 2"):
        source.labels()
    assert TableSource({"data": names, "label": [2.0] * 6}, root="photos").labels().dtype == float


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(KINDS, dtype=pd.CategoricalDtype(["wren", "owl", "crow", "unused"])),
        pd.Series(KINDS, index=range(10, 4, -1)),
        pd.Series(LABELS, dtype="Int8"),
        pd.Series(LABELS, dtype="uint8[pyarrow]"),
        pl.Series(KINDS, dtype=pl.Categorical),
        pa.array(KINDS).dictionary_encode(),
        np.array(KINDS),
        np.array(KINDS, "S"),
        np.array(LABELS, ">i2"),
        np.repeat(LABELS, 2)[::2],
        [np.int32(label) for label in LABELS],
    ],
)
def test_labels_of_every_type(labels):
    source = TableSource({"data": [shade(0)] * 6, "label": labels})
    assert column(safeio.Loader(source, 4), "label") == LABELS


def test_several_labels_a_sample():
    source = TableSource({"data": [shade(0)] * 3, "label": [[1, 2], None, [3]]})
    assert source.labels("skip").tolist() == [[1, 2], [-1, -1], [3, 0]]


def test_polars_needs_no_pyarrow(names, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    source = TableSource(pl.DataFrame({"f": names, "label": KINDS, "n": range(6)}), root="photos")
    assert column(safeio.Loader(source, 4), "n") == shades(safeio.Loader(source, 4))


def test_classes_fix_the_numbers():
    table = {"data": [shade(0)] * 4, "label": ["wren", "crow", "Owl", "wren"]}
    source = TableSource(table, classes=["wren", "owl", "jay", "crow"])
    assert source.labels("skip").tolist() == [0, 3, -1, 0]
    with pytest.raises(safeio.SchemaError, match=r"(?s)row 2 has 'Owl'.*did you mean 'owl'"):
        source[2]
    table["label"] = [1, 0, 2, 0]
    assert TableSource(table, classes={"no": 0, "yes": 1}).labels("skip").tolist() == [1, 0, -1, 0]
    table["label"] = [7, 3, 3, 9]
    assert TableSource(table, classes=[3, 7, 9]).labels().tolist() == [1, 0, 0, 2]
    for twin in "Fée ", "Fe\u0301e", "Fée.":
        table["label"] = ["fée", twin, "jay", "jay"]
        with pytest.warns(safeio.DataWarning, match="two classes, though they look like one"):
            TableSource(table)


def test_hugging_face_keeps_its_order_and_its_class_names(names, tmp_path):
    import datasets

    classes = ["wren", "owl", "crow"]
    features = {"labels": datasets.ClassLabel(names=classes), "image": datasets.Image()}
    features["grid"] = datasets.Array2D((2, 3), "float32")
    columns = {"labels": [classes.index(kind) for kind in KINDS[:5]] + [-1]}
    columns["image"] = [f"photos/{name}" for name in names]
    columns["grid"] = np.arange(36, dtype="f4").reshape(6, 2, 3)
    whole = datasets.Dataset.from_dict(columns, datasets.Features(features))
    whole.save_to_disk(tmp_path / "saved")
    for stored in whole, datasets.load_from_disk(tmp_path / "saved"):
        dataset = stored.shuffle(seed=1).select([5, 0, 3, 3, 1, 2]).filter(lambda r: r["labels"])
        source = pickle.loads(pickle.dumps(TableSource(dataset)))
        assert (source.fields, source.classes) == (("image", "labels", "grid"), classes)
        assert len(source) == len(dataset) > 3
        for sample, row in zip(source, dataset, strict=True):
            np.testing.assert_array_equal(sample["image"], np.asarray(row["image"]))
            assert (sample["labels"], sample["grid"].tolist()) == (row["labels"], row["grid"])
    assert TableSource(whole, classes=sorted(classes)).labels().tolist() == [*LABELS[:5], -1]
    with pytest.warns(safeio.DataWarning, match="with_transform"):
        TableSource(whole.with_transform(dict))
    with pytest.raises(safeio.ConfigError, match=r"dataset\['train'\]"):
        TableSource(datasets.DatasetDict(train=whole))


def test_pixels_in_memory():
    images = np.stack([picture(8, 6, i) for i in range(3)])
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    for data in images, list(images), tensors, [Image.fromarray(image) for image in images]:
        source = TableSource({"label": [0, 1, 0], "pixels": data})
        (batch,) = safeio.Loader(source, 3, transforms=[T.CenterCrop(4)], layout="NHWC")
        np.testing.assert_array_equal(batch["pixels"], images[:, 1:5, 2:6])
    sizes = [picture(5 + i, 9 - i, i) for i in range(3)]
    for sample, image in zip(TableSource({"data": sizes}), sizes, strict=True):
        np.testing.assert_array_equal(sample[0], image)


def test_encoded_masks_go_with_their_images():
    masks = [Image.fromarray(np.full((2, 2), i, np.uint8)).convert("P") for i in range(4)]
    files = [io.BytesIO() for _ in masks]
    for mask, file in zip(masks, files, strict=True):
        mask.save(file, "PNG")
    for stored in masks, [file.getvalue() for file in files]:
        source = TableSource({"mask": stored, "image": [shade(i) for i in range(4)]})
        (batch,) = safeio.Loader(source, 4, roles={"mask": "mask"})
        assert batch["mask"][:, 1, 1].tolist() == shades([batch]) == [0, 1, 2, 3]


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, hugging_face])
def test_bytes_are_not_copied(make):
    table = make({"data": [shade(i) + bytes(500_000) for i in range(20)]})
    TableSource(make({"data": [shade(0)]}))  # What is imported on first use does not count.
    arrow = pa.total_allocated_bytes()
    tracemalloc.start()
    source = TableSource(table)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held + pa.total_allocated_bytes() - arrow < 500_000
    del table
    gc.collect()
    assert shades(safeio.Loader(source, 8)) == list(range(20))


def test_a_later_change_of_the_table_reaches_neither_the_source_nor_its_pickle():
    frame = pd.DataFrame({"data": [shade(0), shade(1)], "n": [5, 6]})
    columns = {"data": [shade(0), shade(1)], "n": [5, 6]}
    sources = TableSource(frame), TableSource(columns)
    frame.loc[0, "n"] = 9
    frame.loc[0, "data"] = columns["data"][0] = shade(9)
    for source in (*sources, *pickle.loads(pickle.dumps(sources))):
        loader = safeio.Loader(source, 2)
        assert (shades(loader), column(loader, "n")) == ([0, 1], [5, 6])


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        ([1, 2, "three", 4], "the str 'three' in the column 'x'"),
        (["a", "b", 3, "d"], "the int 3"),
        (["a", "b", "\ud800", "d"], "the str"),
        ([[[1, 2]], [[1, 2]] * 2, [[1, 2, 3]], [[3, 4]]], r"int64 of the shape \(1, 3\)"),
        ([[1], [2], [None], [3, 4]], "the list"),
        ([1, 2, 2**70, 4], "the int"),
    ],
)
def test_a_cell_of_another_type_is_a_bad_record(cells, found):
    loader = safeio.Loader(TableSource({"data": [shade(0)] * 4, "x": cells}), 4, on_error="skip")
    assert next(iter(loader)).index.tolist() == [0, 1, 3]
    with pytest.raises(safeio.SchemaError, match=f"row 2 has {found}"):
        raise loader.errors[0]


def test_a_bad_file_is_named_with_its_row(names):
    Path("photos/1.png").unlink()
    Path("photos/2.png").write_text("<html>")
    names[3:5] = "", "4.png\0.txt"
    source = TableSource({"data": names}, root="photos")
    loader = safeio.Loader(source, 4, on_error="skip")
    assert shades(loader) == [0, 5]
    for problems in loader.errors, safeio.check(source).problems:
        assert [(type(e).__name__, e.record, e.path and Path(e.path).name) for e in problems] == [
            ("MissingFileError", 1, "1.png"),
            ("DecodeError", 2, "2.png"),
            ("SchemaError", 3, None),
            ("SchemaError", 4, None),
        ]


@pytest.mark.parametrize(
    ("table", "fields", "error", "message"),
    [
        ({"file": ["a"]}, {"data": "File"}, "Schema", "no column 'File'; it has 'file'.*'file'"),
        ({"a": [b"x"], "b": [1, 2]}, None, "Schema", "'b' has 2 rows, but 'a' has 1"),
        ({"id": [1, 2], "label": [0, 1]}, None, "Schema", "its column 'id' holds one int64"),
        ({"a": [b"x"], "b": [{"c": 1}]}, None, "Schema", "'b' holds values such as the dict"),
        (pa.table({"a": [b"x"], "b": [["c"]]}), None, "Schema", "'b' holds values of the type"),
        (pd.DataFrame({"a": [b"x"], "b": pd.Timestamp(0)}), None, "Schema", "'b' holds"),
        (pd.DataFrame([[b"x", 1]], columns=["a", "a"]), None, "Schema", "2 columns named 'a'"),
        ({"a": [b"x"] * 2, "b": [None] * 2}, None, "Schema", "no row can be loaded.*'b'"),
        ({"a": "0.png"}, None, "Schema", "'a' is the str '0.png', and not a value for each row"),
        ({}, None, "Schema", "no column"),
        ({"a": ["0.png"]}, None, "MissingFile", "such as '0.png'.*pass root='.*photos'"),
        ({"a": ["photos/0"]}, None, "MissingFile", "lack their '.png'"),
        ([(b"x", 1)], None, "Config", "not list.*DatasetSource"),
        (pl.LazyFrame({"a": [1]}), None, "Config", "not LazyFrame.*collect"),
        (7, None, "Config", "not int"),
        ({"a": [b"x"]}, {"data": ["a"]}, "Config", "one column"),
    ],
)
def test_a_table_that_cannot_be_loaded_is_refused(names, table, fields, error, message):
    with pytest.raises(getattr(safeio, f"{error}Error"), match=f"(?s){message}"):
        TableSource(table, fields)


@every_kind
def test_no_rows(make):
    assert len(TableSource(make({"data": [], "label": []}))) == 0


def test_repr(names):
    source = TableSource(pd.DataFrame({"f": names, "label": KINDS}), root="photos")
    assert repr(source) == "<TableSource of 6 samples: f, label; 3 classes; from a DataFrame>"


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.none() | st.text(), st.none() | st.lists(st.integers(0, 9))), min_size=1),
    st.lists(st.integers(0, 12), max_size=3),
    st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]),
)
def test_arrow_cells_are_those_that_arrow_gives(rows, cuts, string):
    texts, lists = zip(("unseen", [1]), *rows, ("last", [2, 3]), strict=True)
    whole = pa.table(
        {"text": pa.array(texts, string), "list": pa.array(lists, pa.list_(pa.int8()))}
    )
    cuts = sorted({1, len(whole), *(1 + cut % len(rows) for cut in cuts)})
    table = pa.concat_tables(whole[a:b] for a, b in itertools.pairwise(cuts))
    source = TableSource(
        {"x": np.zeros((len(table), 1)), **{n: table[n] for n in ("text", "list")}}
    )
    for position, row in enumerate(table.to_pylist()):
        if None in row.values():
            with pytest.raises(safeio.SchemaError):
                source[position]
        else:
            assert (source[position][1], source[position][2].tolist()) == tuple(row.values())


def test_labels_that_are_lists_of_wide_numbers():
    pa = pytest.importorskip("pyarrow")
    for labels in [[1, 2], [3], [4, 5]], pa.array([[1, 2], [3], [4, 5]], pa.list_(pa.int32())):
        source = safeio.TableSource({"data": [shade(0)] * 3, "label": labels})
        assert source.labels().tolist() == [[1, 2], [3, 0], [4, 5]]
