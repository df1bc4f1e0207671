"""The iterators of `mx.io` that read no images give MXNet's batches."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from parity import assert_same_epochs, mx

import safeio
from support.mxnet_inputs import epochs, idx_bytes, labels_of

ROWS = np.random.default_rng(0).normal(size=(10, 6)).round(3)


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("batch_size", [3, 5, 7])
@pytest.mark.parametrize("shuffle", [False, True])
def test_arrays(handle, batch_size, shuffle):
    dtype = "float32" if shuffle else "int32"  # MXNet's shuffle makes everything float32.

    def make(library):
        data = {"b": ROWS.reshape(10, 2, 3), "a": mx.nd.array(ROWS * 9, dtype=dtype)}
        return library.io.NDArrayIter(data, [np.arange(10), ROWS], batch_size, shuffle, handle)

    assert_same_epochs(make, 4)


def test_sparse_arrays():
    matrix = scipy.sparse.csr_matrix(np.where(ROWS > 0, ROWS, 0).astype("f"))
    for data in (matrix, mx.nd.sparse.array(matrix)):
        arguments = {"data": data}, np.arange(10), 4, True, "discard"
        assert_same_epochs(lambda library, a=arguments: library.io.NDArrayIter(*a))
        batch = safeio.io.NDArrayIter(*arguments).next()
        assert isinstance(batch.data[0], mx.nd.sparse.CSRNDArray)
        batch.data[0].check_format()


@pytest.mark.parametrize("reset_internal", [False, True])
@pytest.mark.parametrize("size", [2, 7])
def test_resizing(size, reset_internal):
    def make(library):
        inner = library.io.NDArrayIter(ROWS, np.arange(10), 4)
        return library.io.ResizeIter(inner, size, reset_internal)

    assert_same_epochs(make)


@pytest.mark.filterwarnings("ignore:setDaemon")
def test_prefetching():
    def make(library):
        inner = [library.io.NDArrayIter(rows, np.arange(10), 4) for rows in (ROWS, -ROWS)]
        labels = [{"softmax_label": name} for name in "uv"]
        return library.io.PrefetchingIter(inner, [{"data": "x"}, {"data": "y"}], labels)

    assert_same_epochs(make)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize("label_shape", [None, (1,), (3, 2)])
def test_csv(tmp_path, dtype, label_shape):
    values = ROWS if dtype == "float32" else (ROWS * 2**28).round()
    np.savetxt(tmp_path / "data.csv", values, "%.10g", ",")
    keywords = {"data_csv": tmp_path / "data.csv", "data_shape": (2, 3), "dtype": dtype}
    if label_shape:
        np.savetxt(tmp_path / "label.csv", values[:, : np.prod(label_shape)], "%.10g", ",")
        keywords |= {"label_csv": tmp_path / "label.csv", "label_shape": label_shape}
    keywords |= {"batch_size": 4, "prefetch_buffer": 100}
    assert_same_epochs(lambda library: library.io.CSVIter(**keywords), atol=5e-7)


@pytest.mark.parametrize("apart", [False, True])
def test_libsvm(tmp_path, apart):
    lines = (
        " ".join([str(i - 3), *(f"{j}:{x}" for j, x in enumerate(row) if x > 0.3)]) + "\n"
        for i, row in enumerate(ROWS)
    )
    (tmp_path / "data").write_text("".join(lines))
    keywords = {"data_libsvm": tmp_path / "data", "data_shape": (6,), "batch_size": 4}
    if apart:
        keywords |= {"label_libsvm": tmp_path / "data", "label_shape": (7,)}
    assert_same_epochs(lambda library: library.io.LibSVMIter(**keywords), atol=5e-7)
    safeio.io.LibSVMIter(**keywords).next().data[0].check_format()


@pytest.mark.parametrize("keywords", [{}, {"flat": True}, {"num_parts": 2, "part_index": 1}])
def test_mnist(tmp_path, keywords):
    pixels = np.random.default_rng(0).integers(0, 256, (14, 4, 5), np.uint8)
    (tmp_path / "i").write_bytes(idx_bytes(pixels))
    (tmp_path / "l").write_bytes(idx_bytes(np.arange(14, dtype=np.uint8)))
    files = {"image": tmp_path / "i", "label": tmp_path / "l", "silent": True}
    keywords = keywords | files | {"batch_size": 3, "shuffle": False}
    assert_same_epochs(lambda library: library.io.MNISTIter(**keywords))


def test_a_module_trains_on_ours():
    data = np.random.default_rng(0).normal(size=(200, 4))
    inner = safeio.io.NDArrayIter(data, data[:, 0] > 0, 20)
    network = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
    module = mx.mod.Module(mx.sym.SoftmaxOutput(network, name="softmax"))
    train = safeio.io.PrefetchingIter(safeio.io.ResizeIter(inner, 10))
    module.fit(train, num_epoch=5, optimizer_params={"learning_rate": 0.5})
    assert module.score(train, "acc")[0][1] > 0.9


def test_an_iterator_that_joined_mxnet_pickles():
    iterator = safeio.io.NDArrayIter(ROWS, np.arange(10), 4)
    assert labels_of(pickle.loads(pickle.dumps(iterator))) == labels_of(iterator)
    assert len(epochs(iterator)[0]) == 3


def test_nd():
    image = mx.nd.array(ROWS.reshape(5, 4, 3))
    calls = {
        "transpose": {"axes": (2, 0, 1)},
        "flip": {"axis": 2},
        "slice_axis": {"axis": 1, "begin": 1, "end": None},
    }
    for name, keywords in calls.items():
        theirs, ours = (getattr(lib.nd, name)(data=image, **keywords) for lib in (mx, safeio))
        np.testing.assert_array_equal(ours.asnumpy(), theirs.asnumpy())
    for given in (np.arange(3), [1, 2], image.astype("uint8")):
        assert safeio.nd.array(given).dtype == mx.nd.array(given).dtype
