"""Parquet files, read a row group at a time. pyarrow and datasets write them."""

import gc
import json
import os
import pickle
import weakref
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import safeio
from safeio import TableSource
from support.data import run_python
from support.memory import column, shade, shades
from support.parquet import FIELDS, spoil, write_shards

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

CROPPED = {"transforms": [safeio.transforms.CenterCrop(1)], "threads": 2}


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bytes_read(work):
    before = psutil.Process().io_counters().read_chars
    work()
    return psutil.Process().io_counters().read_chars - before


def rows(source, name, **options):
    """Each row's values without their padding, and the positions of the bad rows."""
    loader = safeio.Loader(source, 1, on_error="skip", threads=2, **options)
    found = [np.asarray(batch[name][0]).tolist() for batch in loader if not batch.pad]
    return found, [error.record for error in loader.errors]


@pytest.mark.parametrize(
    "writing",
    [
        {},
        {"compression": "zstd", "use_dictionary": False, "data_page_version": "2.0"},
        {"compression": "none", "store_schema": False, "write_page_index": True},
        {"compression": "gzip", "dictionary_pagesize_limit": 1, "write_batch_size": 2},
    ],
)
def test_batches_are_those_of_the_table_in_memory(writing):
    files = write_shards("set", [[3, 0, 5], [], [7], [1, 1]], **writing)
    whole = pa.concat_tables(map(pq.read_table, files))
    ours, theirs = (
        safeio.Loader(TableSource(table, {**FIELDS, "name": "name"}), 4, last_batch="pad")
        for table in ("set", whole)
    )
    assert shades(ours) == list(range(17))
    for one, other in zip(ours, theirs, strict=True):
        assert one["name"] == other["name"]
        for part in lambda b: b["data"], lambda b: b["label"], lambda b: b.key:
            np.testing.assert_array_equal(part(one), part(other), strict=True)


CELLS = {
    "whole": (pa.int32(), st.integers(-1, 3)),
    "unsigned": (pa.uint8(), st.integers(0, 3)),
    "truth": (pa.bool_(), st.booleans()),
    "measure": (pa.float32(), st.sampled_from([0, 1, 2, 0.5])),
    "name": (pa.string(), st.sampled_from(["owl", "wren", "2", "é"])),
    "category": (pa.dictionary(pa.int8(), pa.string()), st.sampled_from(["owl", "wren"])),
    "list": (pa.list_(pa.int16()), st.lists(st.integers(0, 9), min_size=1, max_size=3)),
    "boxes": (pa.list_(pa.list_(pa.float32())), st.lists(st.just([1, 2, 3, 4]), max_size=2)),
}


@settings(max_examples=80, phases=["generate"])
@given(st.data(), st.sampled_from(sorted(CELLS)), st.sampled_from(["label", "other"]))
def test_any_column_gives_what_it_does_in_memory(data, kind, name):
    dtype, cells = CELLS[kind]
    values = data.draw(st.lists(cells | cells | st.none(), min_size=2, max_size=9))
    values[0] = data.draw(cells.filter(lambda cell: cell != []))
    classes = None
    if kind in ("whole", "name") and data.draw(st.booleans()):
        classes = data.draw(st.permutations(["2", "0", "1", "owl"]))
        classes = sorted(classes, key=lambda name: name != str(values[0]))
    table = pa.table({"data": [shade(0)] * len(values), name: pa.array(values, dtype)})
    path = f"{len(os.listdir())}.parquet"
    pq.write_table(table, path, row_group_size=data.draw(st.integers(1, 4)))
    try:
        theirs = TableSource(table, classes=classes)
    except safeio.SchemaError:  # No row is good, which files show only once they are read.
        return
    ours = TableSource(path, classes=classes)
    assert (ours.fields, ours.classes) == (theirs.fields, theirs.classes)
    assert ours._stored[1].dtype == theirs._stored[1].dtype
    assert rows(ours, name) == rows(theirs, name)
    if name == "label":
        np.testing.assert_array_equal(ours.labels("skip"), theirs.labels("skip"), strict=True)


def test_lists_of_one_length_keep_it_and_others_are_padded():
    even, uneven = [[1.0, 2.0]] * 4, [[1.0, 2.0]] * 3 + [[3.0]]
    table = pa.table({"data": [shade(0)] * 4, "even": even, "uneven": uneven})
    pq.write_table(table, "a.parquet", row_group_size=2)
    (batch,) = safeio.Loader(TableSource("a.parquet"), 4)
    assert (batch["even"].tolist(), batch["uneven"][3].tolist()) == (even, [3, 0])
    assert {name: list(counts) for name, counts in batch.lengths.items()} == {
        "uneven": [2, 2, 2, 1]
    }


def test_files_may_differ_in_the_width_of_a_type():
    labels = [pa.array([1], pa.int8()), pa.array([300], pa.int32()), pa.nulls(1)]
    images = [pa.array([shade(0)], pa.binary()), *[pa.array([shade(1)], pa.large_binary())] * 2]
    for part, (image, label) in enumerate(zip(images, labels, strict=True)):
        pq.write_table(pa.table({"image": image, "label": label}), f"{part}.parquet")
    assert rows(TableSource("*.parquet"), "label") == ([1, 300], [2])


def test_names_are_classes_only_for_the_label():
    import datasets

    features = {
        "path": datasets.Value("string"),
        "coarse": datasets.ClassLabel(names=["z", "a"]),
        "jpg": datasets.Image(),
        "fine": datasets.ClassLabel(names=["c", "b", "a"]),
    }
    Path("1.png").write_bytes(shade(1))
    images = [{"bytes": shade(0), "path": None}, {"bytes": None, "path": "1.png"}]
    columns = {"path": ["x.png", "y.png"], "coarse": [1, 0], "jpg": images, "fine": [-1, 2]}
    data = datasets.Dataset.from_dict(columns, datasets.Features(features))
    pq.write_table(data.data.table, "a.parquet")
    plain = TableSource("a.parquet")
    assert (plain.fields[0], plain.classes) == ("jpg", [])
    assert shades(safeio.Loader(plain, 2)) == [0, 1]
    fine = TableSource("a.parquet", {"data": "jpg", "label": "fine"})
    assert (fine.classes, column(safeio.Loader(fine, 2), "label")) == (["c", "b", "a"], [-1, 2])


def test_a_table_of_paths_is_shuffled_as_a_whole():
    for number in range(40):
        Path(f"{number}.png").write_bytes(shade(number))
    table = pa.table({"file": [f"{n}.png" for n in range(40)], "label": [0] * 40})
    pq.write_table(table, "a.parquet", row_group_size=20)
    ours, theirs = (
        shades(safeio.Loader(TableSource(given), 5, shuffle=True, shard=(0, 2)))
        for given in ("a.parquet", table)
    )
    assert ours == theirs
    small = safeio.Loader(TableSource("a.parquet", chunk_memory=0), 5, shuffle=True)
    assert sorted(shades(small)) == list(range(40))


GROUPS, PADDING = [[10] * 5] * 5, 20_000
DATA = 250 * PADDING


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """25 groups of 200 kB, and as much again in a column that is not wanted."""
    return write_shards(tmp_path_factory.mktemp("heavy"), GROUPS, padding=PADDING)


@pytest.mark.parametrize("memory", [0, DATA // 2, 2 * DATA])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("ranks", [1, 2])
def test_an_epoch_reads_each_group_once_over_all_ranks(heavy, memory, shuffle, ranks):
    seen = []

    def epoch():
        for rank in range(ranks):
            source = TableSource(heavy, FIELDS, chunk_memory=memory)
            loader = safeio.Loader(source, 4, shuffle=shuffle, shard=(rank, ranks), **CROPPED)
            loader.state_dict()
            seen.extend(shades(loader))

    TableSource(heavy)[0]  # Imports are reads too.
    assert DATA < bytes_read(epoch) < 1.3 * DATA
    assert sorted(seen) == list(range(250))


def test_a_split_reads_each_group_once(heavy):
    _, held = TableSource(heavy, FIELDS, chunk_memory=DATA // 4).split(0.3)
    loader = safeio.Loader(held, 8, shuffle=True, **CROPPED)
    assert bytes_read(lambda: (loader.state_dict(), shades(loader))) < 1.15 * DATA


def test_the_shuffle_is_good_and_depends_on_nothing_that_is_cached(heavy):
    def epochs(threads):
        source = TableSource(heavy, FIELDS, chunk_memory=DATA)
        loader = safeio.Loader(source, 8, shuffle=True, threads=threads)
        return [shades(loader) for _ in range(2)]

    first, second = epochs(1)
    assert [first, second] == epochs(3)
    assert set(first[:80]) != set(second[:80])
    assert np.mean(np.diff(first) == 1) < 0.05


def test_memory_stays_within_the_budget(heavy):
    source = TableSource(heavy * 10, FIELDS, chunk_memory=DATA // 2)
    gc.collect()
    before = pa.total_allocated_bytes()
    most = max(pa.total_allocated_bytes() for _ in safeio.Loader(source, 10, shuffle=True))
    assert DATA // 4 < most - before < DATA
    gone = weakref.ref(source._table._frame)
    del source
    gc.collect()
    TableSource(heavy)[0]  # The core lets go of Python's objects when it next has the GIL.
    assert gone() is None


def test_a_value_that_repeats_is_held_once():
    image = pa.array([shade(7) + bytes(1_000_000)])
    repeated = pa.DictionaryArray.from_arrays([0] * 5000, image)
    pq.write_table(pa.table({"image": repeated}), "a.parquet", store_schema=False)
    source, before = TableSource("a.parquet"), pa.total_allocated_bytes()
    assert source[4999]["image"].max() == 7
    assert pa.total_allocated_bytes() - before < 5_000_000


def test_a_state_resumes_on_a_copy_and_refuses_other_data(heavy):
    def make(files, **options):
        return safeio.Loader(TableSource(files, FIELDS, **options), 8, shuffle=True)

    loader = make(heavy)
    batches = iter(loader)
    next(batches)
    state = json.loads(json.dumps(loader.state_dict()))
    resumed = pickle.loads(pickle.dumps(make(write_shards("copy", GROUPS, padding=PADDING))))
    resumed.load_state_dict(state)
    assert shades(resumed) == shades(batches)
    with pytest.raises(safeio.ConfigError, match="different data set"):
        make(heavy[::-1]).load_state_dict(state)
    with pytest.raises(safeio.ConfigError, match="chunk_memory differs"):
        make(heavy, chunk_memory=0).load_state_dict(state)


@pytest.mark.parametrize("leaf", ["image.bytes", "label", "name"])
def test_each_row_of_a_damaged_group_is_a_bad_record(leaf):
    files = write_shards("set", [[3], [2, 4, 2]])
    spoil(files[1], 1, leaf)
    source = TableSource(files, {"data": "image", "label": "name"})
    loader = safeio.Loader(source, 3, on_error="skip", shuffle=True)
    bad = [] if leaf == "label" else [5, 6, 7, 8]
    assert sorted(shades(loader)) == [n for n in range(11) if n not in bad]
    assert sorted(error.record for error in loader.errors) == bad
    for error in loader.errors:
        assert (type(error), error.path) == (safeio.FormatError, str(files[1]))
        assert "row group 1 of the Parquet file is damaged" in error.cause
    assert np.flatnonzero(source.labels("skip") < 0).tolist() == (bad if leaf == "name" else [])


def test_a_pages_checksum_is_checked():
    (file,) = write_shards("set", [[2, 2]], padding=100, write_page_checksum=True)
    data = bytearray(file.read_bytes())
    data[pq.read_metadata(file).row_group(0).column(0).data_page_offset - 20] ^= 1
    file.write_bytes(data)
    assert rows(TableSource(file, FIELDS), "label") == ([2, 3], [0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:4], "cut short"),
        (lambda data: b"", "expected a Parquet file"),
        (lambda data: b"<!DOCTYPE html><html>", "expected a Parquet file"),
        (lambda data: data[:-4] + b"PARE", "encrypted"),
        (lambda data: data[:-300] + b"\xff" * 292 + data[-8:], "footer is damaged"),
    ],
)
def test_a_file_with_no_footer_is_refused_by_name(change, message):
    files = write_shards("set", [[2], [2]], store_schema=False)
    files[1].write_bytes(change(files[1].read_bytes()))
    with pytest.raises(safeio.FormatError, match=message) as caught:
        TableSource(files, FIELDS)
    assert (caught.value.path, caught.value.record) == (str(files[1]), None)


def test_a_flipped_byte_gives_one_of_our_errors_or_rows():
    (file,) = write_shards("set", [[2, 2]], store_schema=False)
    data, random, refused = file.read_bytes(), np.random.default_rng(0), 0
    for number in range(150):
        changed = bytearray(data)
        changed[random.integers(len(data))] ^= 1 << random.integers(8)
        Path(f"{number}.parquet").write_bytes(changed)
        try:
            source = TableSource(f"{number}.parquet", FIELDS)
            source[0], source[-1]
        except safeio.DataError:
            refused += 1
    assert 10 < refused < 150


def test_a_group_past_the_limit_is_refused_on_opening(heavy):
    with pytest.raises(safeio.LimitError, match=r"(?s)row group \d takes .*row_group_size"):
        TableSource(heavy, FIELDS, limits=safeio.Limits(chunk_bytes=100_000))


def test_a_file_that_is_cut_later_is_never_a_bad_record():
    (file,) = write_shards("set", [[2, 2]], padding=10_000)
    source = TableSource(file, FIELDS)
    loader = safeio.Loader(source, 2, on_error="skip", **CROPPED)
    os.truncate(file, 100)
    with pytest.raises(safeio.StorageError, match="shortened") as caught:
        list(loader)
    assert (caught.value.path, loader.errors) == (str(file), [])


def test_a_forked_child_goes_on_in_mid_epoch(heavy):
    def make():
        source = TableSource(heavy, FIELDS, chunk_memory=DATA // 2)
        return iter(safeio.Loader(source, 8, shuffle=True))

    expected, batches = shades(make())[8:], make()
    next(batches)
    if (child := os.fork()) == 0:
        try:
            os._exit(int(shades(batches) != expected))
        finally:
            os._exit(2)
    assert shades(batches) == expected
    assert os.waitpid(child, 0)[1] == 0


def test_opening_and_reading_do_not_import_pandas():
    write_shards("set", [[2, 2]])
    run_python(
        f"import sys, safeio; source = safeio.TableSource('set', {FIELDS}); "
        "assert (source[3]['label'], 'pandas' in sys.modules) == (3, False)"
    )


def test_files_without_rows_are_an_empty_source():
    source = TableSource(write_shards("set", [[], [0]]), FIELDS)
    assert (len(source), source.labels().tolist()) == (0, [])
