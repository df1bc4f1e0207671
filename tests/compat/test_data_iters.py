"""`NDArrayIter`, the iterators that wrap others, and `nd`, without MXNet."""

import os
import pickle

import h5py
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import safeio as mx
from safeio import ndarray as nd
from support.data import encode, picture
from support.mxnet_inputs import epochs, labels_of


def counting(rows=5, batch_size=2, **keywords):
    return mx.io.NDArrayIter(np.arange(rows) * 10, np.arange(rows), batch_size, **keywords)


@given(st.integers(1, 9), st.integers(1, 12), st.booleans())
def test_no_row_is_lost_or_repeated(rows, batch_size, shuffle):
    for run in labels_of(counting(rows, batch_size, shuffle=shuffle), 2):
        assert sorted(n for labels, pad in run for n in labels[: batch_size - pad]) == [
            *range(rows)
        ]
    rolling = labels_of(counting(rows, batch_size, last_batch_handle="roll_over"), 4)
    seen = [n for run in rolling for labels, _ in run for n in labels]
    assert seen == ([*range(rows)] * 4)[: 4 * rows // batch_size * batch_size]


def test_the_getters_and_a_batch_axis():
    values = np.arange(24).reshape(2, 4, 3)
    iterator = mx.io.NDArrayIter({"x": values}, batch_size=3, layout="TNC")
    assert iterator.provide_data == [("x", (2, 3, 3))]
    assert iterator.iter_next() and iterator.iter_next()
    np.testing.assert_array_equal(iterator.getdata()[0], values[:, [3, 0, 1]])
    assert (iterator.getlabel(), iterator.getpad(), iterator.iter_next()) == ([], 2, False)


def test_stored_and_sparse_rows_stay_with_their_labels(tmp_path):
    values = np.diag(np.arange(1, 8))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = [file.create_dataset("x", data=values), scipy.sparse.coo_matrix(values)]
        iterator = mx.io.NDArrayIter(data, np.arange(7), 5, shuffle=True)
        for arrays, [labels], _ in epochs(iterator)[0]:
            np.testing.assert_array_equal(arrays, [values[labels.astype(int)]] * 2)
        sparse = pickle.loads(pickle.dumps(iterator.next().data[1]))
    np.testing.assert_array_equal(
        scipy.sparse.csr_matrix(*[sparse[:3], sparse.shape]).toarray(), sparse.asnumpy()
    )


@pytest.mark.parametrize(
    "wrong",
    [{"indices": [1, 0, 1]}, {"indices": [0, 1, 2]}, {"indptr": [0, 2, 2]}, {"indptr": [0, 4, 3]}],
)
def test_a_sparse_batch_checks_its_format(wrong):
    batch = mx.io.NDArrayIter(scipy.sparse.csr_matrix([[1, 2], [0, 3]]), None, 2).next().data[0]
    batch.check_format()
    with pytest.raises(mx.FormatError):
        batch._replace(**{name: np.array(part) for name, part in wrong.items()}).check_format()


def test_types():
    large = np.array([2**24 + 1])
    with pytest.warns(mx.DataWarning, match="becomes float32"):
        mx.io.NDArrayIter(large)
    assert mx.io.NDArrayIter(nd.array(large, dtype="int64")).next().data[0] == large


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(3), np.ones(4)), "as many rows"),
        (([1, 2, 3],), "no rows on axis 0"),
        ((np.array(["a"]),), "array of numbers"),
        ((None,), "an array with rows"),
        ((np.ones(3), None, 1, False, "rollover"), "did you mean 'roll_over'"),
    ],
)
def test_bad_arrays(arguments, cause):
    with pytest.raises(mx.ConfigError, match=cause):
        mx.io.NDArrayIter(*arguments)


def test_resizing():
    runs = labels_of(mx.io.ResizeIter(counting(4), 3.0, reset_internal=False), 2)
    assert [[labels[0] for labels, _ in run] for run in runs] == [[0, 2, 0], [2, 0, 2]]
    with pytest.raises(mx.ConfigError, match="no batch, even after reset"):
        mx.io.ResizeIter(counting(1, last_batch_handle="discard"), 1).next()


class Failing(mx.io.DataIter):
    provide_data, provide_label = [("other", (2,))], None
    calls = 0

    def iter_next(self):
        self.calls += 1
        if self.calls == 2:
            raise KeyError("the second call")
        return self.calls < 5

    def getdata(self):
        return [nd.array([self.calls] * 2)]


def test_prefetching_passes_an_exception_on_and_loses_nothing():
    iterator = mx.io.PrefetchingIter([counting(6), Failing()])
    assert [name for name, _ in iterator.provide_data] == ["data", "other"]
    batches = [iterator.next()]
    with pytest.raises(KeyError, match="the second call"):
        iterator.next()
    batches += iterator
    assert [[array[0] for array in b.data] for b in batches] == [[0, 1], [20, 3], [40, 4]]


@pytest.mark.parametrize("rows", [3, 6])
def test_prefetching_iterators_of_unequal_length(rows):
    with pytest.raises(mx.SchemaError, match="differ in length"):
        list(mx.io.PrefetchingIter([counting(4), counting(rows)]))


def test_prefetching_in_a_forked_child_does_not_wait(monkeypatch):
    iterator = mx.io.PrefetchingIter(counting())
    with monkeypatch.context() as patch, pytest.raises(mx.ConfigError, match="fork"):
        patch.setattr(os, "getpid", lambda: -1)
        iterator.next()


def test_face_verification_needs_only_its_import_changed():
    import torch

    pixels = picture(12, 12)
    image = nd.transpose(mx.img.imdecode(encode(pixels, ".png")), axes=(2, 0, 1))
    flipped = torch.from_numpy(mx.ndarray.flip(data=image, axis=2).asnumpy())
    np.testing.assert_array_equal(flipped.permute(1, 2, 0), pixels[:, ::-1])
    with pytest.raises(mx.base.MXNetError):
        mx.image.imdecode(b"no image")
