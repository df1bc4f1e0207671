"""Subsets, splits and concatenations."""

import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import safeio
from safeio import ConcatSource, DatasetSource, TableSource
from support.batches import Counted, contents, make_loader, small_source
from support.data import write_rec
from support.memory import column, shade, shades
from support.tables import Writer


def numbers(values, labels=None, **options):
    table = {"x": np.reshape(values, (-1, 1))} | ({} if labels is None else {"label": labels})
    return TableSource(table, **options)


def keys(batches):
    return [key for batch in batches for key in batch.key]


def error_of(function, *arguments):
    with pytest.raises(safeio.DataError) as caught:
        function(*arguments)
    return caught.value


def hdf5(path, first=0, rows=40, **options):
    with h5py.File(path, "w") as file:
        values = np.arange(first, first + rows).repeat(64).reshape(rows, 64)
        file.create_dataset("x", data=values, chunks=(10, 64), compression="gzip")
        file["label"] = np.arange(rows) % 4 == 0
    return safeio.HDF5Source(path, ["x", "label"], **options)


@settings(max_examples=30)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=4), st.data())
def test_views_of_views_are_what_indexing_gives(sizes, data):
    rows = [(100 * part + i, i) for part, size in enumerate([*sizes, 1]) for i in range(size)]
    view = ConcatSource(numbers(100 * i + np.arange(size)) for i, size in enumerate([*sizes, 1]))
    for _ in range(2):
        picks = data.draw(st.lists(st.integers(-len(rows), len(rows) - 1), min_size=1))
        view, rows = view.subset(picks), [rows[i] for i in picks]
        view, rows = ConcatSource([view, view.subset(slice(None, None, -2))]), rows + rows[::-2]
    loader = safeio.Loader(pickle.loads(pickle.dumps(view)), 5, threads=2)
    assert list(zip(shades(loader), keys(loader), strict=True)) == rows
    assert [(sample[0].item(), sample.key) for sample in view] == rows


def test_a_subset_loads_as_a_source_of_its_records_would(tmp_path):
    whole = small_source(tmp_path / "a.rec")
    view, wanted = whole.subset(range(14)), small_source(tmp_path / "b.rec", 14)
    ours, theirs = (make_loader(source, shuffle=True, shard=(1, 2)) for source in (view, wanted))
    for _ in range(2):
        assert contents(ours) == contents(theirs)
    assert ours.stats.seek_bytes == theirs.stats.seek_bytes
    batches = iter(ours)
    next(batches)
    resumed = make_loader(whole.subset(np.arange(23) < 14), shuffle=True, shard=(1, 2))
    resumed.load_state_dict(ours.state_dict())
    assert contents(resumed) == contents(batches)
    with pytest.raises(safeio.ConfigError, match="different data set"):
        make_loader(whole.subset(range(1, 15)), shuffle=True).load_state_dict(ours.state_dict())


def test_sources_of_different_kinds_are_joined(tmp_path):
    records = write_rec(tmp_path / "a.rec", [shade(0), shade(1)], keys=[70, 0])
    (tmp_path / "cats").mkdir()
    (tmp_path / "cats/2.png").write_bytes(shade(2))
    parts = [safeio.RecordSource(records), safeio.FolderSource(tmp_path)]
    parts += [TableSource({"data": [shade(3)], "label": [0]}), DatasetSource([(shade(4), 5)])]
    source = ConcatSource(parts)
    loader = safeio.Loader(source.subset([4, 3, 2, 1, 0]), 2)
    assert (shades(loader), keys(loader)) == ([4, 3, 2, 1, 0], [0, 0, 0, 0, 70])
    assert source.labels().tolist() == column(loader, "label")[::-1] == [0, 1, 0, 0, 5]
    assert repr(source) == "<ConcatSource of 5 samples: data, label; 1 class; from 4 sources>"
    assert repr(parts[0].subset([1])) == f"<SubsetSource of 1 sample: data, label; from {records}>"


def test_named_keys_sparse_fields_and_text_pass_through(tmp_path):
    tables = []
    for name, rows in ("a", 2), ("b", 3):
        arrays = {f"{name}{i}": Writer().array(np.full((rows, 2), i, "f4")) for i in range(2)}
        Writer().ark(tmp_path / f"{name}.ark", arrays)
        tables.append(safeio.KaldiSource(tmp_path / f"{name}.ark"))
    (batch,) = safeio.Loader(ConcatSource(tables).subset([3, 0]), 2, expect={"data": (None, 2)})
    assert (batch.key, batch.lengths["data"].tolist()) == (["b1", "a0"], [3, 2])

    (tmp_path / "a.ctf").write_text("|x 1:5\n|x 2:6\n")
    wide, narrow = (
        safeio.CTFSource(tmp_path / "a.ctf", {"x": safeio.Stream(dim, sparse=True)}, csr=True)
        for dim in (4, 3)
    )
    (batch,) = safeio.Loader(ConcatSource([wide, wide]).subset([3, 0]), 2)
    assert (batch["x"].shape, batch["x"].indices.tolist()) == ((2, 4), [2, 1])
    with pytest.raises(safeio.SchemaError, match=r"4 wide.*3 wide"):
        ConcatSource([wide, narrow])

    notes = TableSource({"data": [shade(0)] * 2, "note": ["one", "two"]}).subset([1, 0])
    assert column(safeio.Loader(notes, 2), "note") == [notes[0][1], "one"] == ["two", "one"]


def test_errors_name_the_underlying_file_and_record(tmp_path):
    parts = [small_source(tmp_path / name, 6, bad=[4]) for name in ("a.rec", "b.rec")]
    view = ConcatSource(parts).subset([10, 0, 4])
    wanted = [(str(tmp_path / name), 4) for name in ("b.rec", "a.rec")]
    caught = [error_of(view.__getitem__, i) for i in (0, 2)]
    report = safeio.check(view)
    for errors in caught, report.problems:
        assert [(error.path, error.record) for error in errors] == wanted
    assert (report.format, report.samples) == ("subset", 3)
    loader = make_loader(view, on_error="skip")
    assert column(loader, "label") == [0]
    assert [(error.path, error.key) for error in loader.errors] == wanted


def test_a_view_of_hdf5_is_still_shuffled_by_blocks(tmp_path):
    options = {"rows": 400, "chunk_memory": 8 * 10 * 64 * 8}
    parts = [hdf5(tmp_path / f"{first}.h5", first, **options) for first in (0, 400)]
    window = parts[0]._blocks().window
    rest, held = ConcatSource(parts).split(0.25)
    for view in rest, held:
        loader = safeio.Loader(view, 16, shuffle=True)
        order = shades(loader)
        assert order != sorted(order) == view.positions.tolist()
        chunks = np.array(order) // 10
        spans = [np.flatnonzero(chunks == chunk)[[0, -1]] for chunk in np.unique(chunks)]
        at_once = max(sum(a <= at <= b for a, b in spans) for at in range(len(order)))
        assert 1 < at_once <= 2 * window // 10 < 20
    (batch,) = safeio.Loader(held, len(held))
    assert batch.key.tolist() == (held.positions % 400).tolist()


@settings(max_examples=60)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=80), st.floats(0.01, 0.99), st.booleans())
def test_a_split_is_a_partition_in_proportion(labels, fraction, stratify):
    source, count = numbers(range(len(labels)), labels), len(labels)
    rest, held = source.split(fraction, stratify=stratify, seed=count)
    assert sorted([*rest.positions, *held.positions]) == list(range(count))
    assert len(held) == np.clip(round(fraction * count), 1, count - 1)
    assert held.labels().tolist() == [labels[i] for i in sorted(held.positions)]
    if stratify:
        shares = np.bincount(labels, minlength=5) * len(held) / count
        assert np.all(abs(np.bincount(held.labels(), minlength=5) - shares) < 1)


def test_a_seed_always_gives_the_same_split():
    source = numbers(range(20), [0, 1, 1, 1] * 5)
    assert source.split(0.2)[1].positions.tolist() == [2, 3, 10, 16]
    assert source.split(0.2, seed=2**40)[1].positions.tolist() == [4, 8, 12, 14]
    assert source.split(0.2, stratify=True)[1].positions.tolist() == [2, 3, 10, 16]


def test_labels_are_found_in_any_source(tmp_path):
    class Listed(list):
        targets = (0, 0, 1, 1)

    assert hdf5(tmp_path / "a.h5").split(0.2, stratify=True)[1].labels().sum() == 2
    named = DatasetSource([(shade(0), name) for name in ["ox"] * 6 + ["emu"] * 2])
    assert named.split(0.5, stratify=True)[1].labels().tolist() == ["ox", "ox", "ox", "emu"]
    assert DatasetSource(Listed([shade(0)] * 4)).subset([3, 0]).labels().tolist() == [1, 0]
    gap = numbers(range(3), [1, None, 0])
    assert gap.subset([2, 0]).labels().tolist() == [0, 1]
    assert error_of(gap.subset([1]).labels).record == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Counted(5).subset([5]), "position 5 is outside a source of 5"),
        (lambda: Counted(5).subset([0.5]), "whole numbers"),
        (lambda: Counted(5).subset([True, False]), "mask of 5"),
        (lambda: Counted(5).subset(3), "whole numbers"),
        (lambda: Counted(5).split(10), "below 1"),
        (lambda: Counted(5).split([0.8, 0.2]), "one tenth"),
        (lambda: Counted(1).split(0.5), "at least 2"),
        (lambda: Counted(5).split(0.5, stratify=True), "no field 'label'"),
        (lambda: numbers([0, 1], [0.5, 1]).split(0.5, stratify=True), "one is 0.5"),
        (lambda: numbers([0, 1], [[0, 1]] * 2).split(0.5, stratify=True), "these have 2"),
        (lambda: ConcatSource([]), "list of safeio's sources"),
        (lambda: ConcatSource(Counted(1)), "list of safeio's sources"),
        (lambda: ConcatSource([numbers([1]), numbers([0.5])]), "int64.*source 1 has 'x' of float"),
        (
            lambda: ConcatSource([numbers([0, 0], ["a", "b"]), numbers([0, 0], ["a", "c"])]),
            "1 is 'b' in source 0, but 'c' in source 1",
        ),
    ],
)
def test_a_view_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(safeio.SafeIOError, match=message):
        make()
