"""Caffe's endless stream and its snapshots, partly against files that Caffe itself wrote."""

import itertools
import os
import shutil

import h5py
import numpy as np
import pytest

import safeio
from safeio.caffe import HDF5DataIter, load_snapshot
from support.data import shared
from support.hdf5 import assert_same, numbers, write


def labels(stream, batches):
    return [batch["label"].ravel().tolist() for batch in itertools.islice(stream, batches)]


def test_the_order_that_caffe_gave():
    stream = HDF5DataIter(shared("caffe/list.txt"), ["data", "label"], 5)
    assert labels(stream, 4) == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
        [10, 11, 0, 1, 2],
        [3, 4, 5, 6, 7],
    ]


@pytest.fixture
def listed(tmp_path):
    """Eleven rows in two files, whose types differ."""
    data = numbers((11, 2, 3), "f8")
    write(tmp_path / "a.h5", data=data[:4], label=np.arange(4, dtype="u1"), other=[1])
    write(tmp_path / "b.h5", data=data[4:], label=np.arange(4, 11, dtype=">i8"))
    (tmp_path / "list.txt").write_text("a.h5\nb.h5\n")
    return tmp_path / "list.txt", data.astype("f4")


@pytest.mark.parametrize("size", [1, 3, 11, 25])
def test_the_stream_is_endless_full_and_float32(listed, size):
    with HDF5DataIter(listed[0], ["data", "label"], size) as stream:
        for number, (data, label) in enumerate(itertools.islice(stream, 150)):
            rows = np.arange(number * size, (number + 1) * size) % 11
            assert_same(data, listed[1][rows])
            assert_same(label, rows.astype("f4"))
    assert number == 149 and next(stream, None) is None


def test_each_shuffled_pass_has_every_row_once(listed):
    def passes(**options):
        return np.reshape(
            labels(HDF5DataIter(listed[0], "label", 4, True, **options), 220), (80, 11)
        )

    first = passes()
    assert (np.sort(first) == np.arange(11)).all() and len(np.unique(first, axis=0)) == 80
    assert (first == passes(threads=1)).all() and (first != passes(seed=1)).any()


def test_streams_that_cannot_be(tmp_path):
    path = write(tmp_path / "a.h5", none=np.ones((0, 2)), x=np.ones((6, 2)), y=np.ones(2), z=[1j])
    for tops, words in ("none", "no row"), ("z", "real numbers"), (["x", "y"], "MATLAB"):
        with pytest.raises(safeio.SchemaError, match=words):
            HDF5DataIter(path, tops, 2)
    assert next(HDF5DataIter(path, ["x", "y"], 3, order="matlab"))["x"].shape == (3, 6)
    with pytest.raises(safeio.ConfigError, match="batch_size"):
        HDF5DataIter(path, "x", 0)


def test_a_snapshot_that_caffe_wrote():
    state = shared("caffe/tiny_full_bn_relu_iter_20.solverstate.h5")
    snapshot = load_snapshot(state)
    assert (snapshot.iteration, snapshot.step, list(snapshot.weights)) == (20, 0, ["ip"])
    with h5py.File(state) as solver, h5py.File(snapshot.weights_path) as model:
        assert snapshot.weights_path.endswith("_iter_20.caffemodel.h5")
        for i in range(2):
            assert_same(snapshot.history[i], solver[f"history/{i}"])
            assert_same(snapshot.weights["ip"][i], model[f"data/ip/{i}"])


def save(folder, prefix="net", iteration=10):
    stem = f"{prefix}_iter_{iteration}"
    blobs = {"data/a/b/0": np.ones((2, 3)), "data/a/b/1": 2.5, "diff/a/b/0": np.zeros((2, 3))}
    weights = write(folder / f"{stem}.caffemodel.h5", **blobs)
    state = write(
        folder / f"{stem}.solverstate.h5",
        iter=[iteration],
        current_step=[3],
        learned_net=np.bytes_(f"examples/{weights.name}"),
        **{f"history/{i}": [float(i)] for i in range(12)},
    )
    return state, weights


def test_a_moved_pair_loads_with_its_history_in_order(tmp_path):
    state, weights = save(tmp_path)
    snapshot = load_snapshot(state)
    assert (snapshot.iteration, snapshot.step) == (10, 3)
    assert [blob.item() for blob in snapshot.history] == list(range(12))
    assert [blob.shape for blob in snapshot.weights["a/b"]] == [(2, 3), ()]
    alone = load_snapshot(weights)
    assert (alone.iteration, alone.history, list(alone.diffs)) == (None, [], ["a/b"])


def test_weights_where_they_were_written_or_gone(tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    state, weights = save(tmp_path)
    moved = shutil.move(weights, tmp_path / "examples")
    with pytest.raises(safeio.MissingFileError, match=r"weights are gone.*examples/net_iter_10"):
        load_snapshot(state)
    monkeypatch.chdir(tmp_path)
    assert load_snapshot(state).weights_path == str(moved)


def test_a_misremembered_name_suggests_the_real_one(tmp_path):
    for prefix, i in itertools.product(["cifar10_full_bn_relu", "cifar10_full"], range(1, 40)):
        for kind in "caffemodel", "solverstate":
            (tmp_path / f"{prefix}_iter_{i}0000.{kind}.h5").touch()
    with pytest.raises(safeio.MissingFileError) as caught:
        load_snapshot(tmp_path / "cifar10_full_relu_bn_60000.solverstate.h5")
    meant = str(tmp_path / "cifar10_full_bn_relu_iter_60000.solverstate.h5")
    assert caught.value.suggestions[0] == meant and meant in str(caught.value)


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("length", [0, 4, 60, 2000])
def test_a_snapshot_that_is_cut_off(tmp_path, which, length):
    files = save(tmp_path)
    os.truncate(files[which], length)
    with pytest.raises(safeio.DataError, match="snapshot is cut off") as caught:
        load_snapshot(files[0])
    assert caught.value.path == str(files[which])


def test_what_is_no_snapshot(tmp_path):
    (tmp_path / "a.solverstate").write_bytes(b"\x08\x0a\x12\x03abc")
    with pytest.raises(safeio.FormatError, match="snapshot_format: HDF5"):
        load_snapshot(tmp_path / "a.solverstate")
    with pytest.raises(safeio.SchemaError, match="no Caffe snapshot"):
        load_snapshot(write(tmp_path / "a.h5", data=np.ones(3)))
    for name in "current_step", "history/4":
        state, _ = save(tmp_path)
        with h5py.File(state, "r+") as file:
            del file[name]
        with pytest.raises(safeio.SchemaError, match=f"no dataset '{name}'"):
            load_snapshot(state)
