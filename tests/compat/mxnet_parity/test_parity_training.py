"""MXNet's own tools take our iterator and its arrays."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pytest
from parity import both, epoch, images, mx

import safeio
from safeio._outputs.mxnet_arrays import to_mxnet
from support.data import encode, picture, run_python, write_rec

EXAMPLE = Path(__file__).parents[3] / "examples" / "train_mxnet.py"


@pytest.fixture
def keywords(tmp_path):
    rec = write_rec(tmp_path / "a.rec", [encode(picture(20, 20, seed)) for seed in range(10)])
    return {"path_imgrec": rec, "data_shape": (3, 16, 16), "batch_size": 4}


def test_the_example_trains_with_module_fit_and_score():
    result = run_python(f"import runpy; runpy.run_path({str(EXAMPLE)!r}, run_name='__main__')")
    assert result.returncode == 0, result.stderr
    assert float(result.stdout.split()[-1]) > 0.95


def test_batches_are_mxnets_own_kinds(keywords):
    iterator = safeio.ImageRecordIter(**keywords, dtype="float16", layout="NHWC")
    batch = iterator.next()
    assert isinstance(iterator, mx.io.DataIter)
    assert isinstance(iterator, safeio.ImageRecordIter)
    assert (type(batch), type(iterator.provide_data[0])) == (mx.io.DataBatch, mx.io.DataDesc)
    assert (batch.data[0].dtype, batch.data[0].context) == (np.float16, mx.cpu())
    parts = mx.gluon.utils.split_and_load(batch.data[0], [mx.cpu(0), mx.cpu(1)])
    plain = safeio.ImageRecordIter(**keywords, output="numpy").next().data[0]
    assert isinstance(plain, np.ndarray)
    joined = np.concatenate([part.asnumpy() for part in parts])
    np.testing.assert_array_equal(joined, plain.transpose(0, 2, 3, 1))


@pytest.mark.filterwarnings("ignore:setDaemon:DeprecationWarning")
@pytest.mark.parametrize("wrap", [lambda it: mx.io.ResizeIter(it, 7, False), mx.io.PrefetchingIter])
def test_wrapping_iterators(keywords, wrap):
    theirs, ours = map(wrap, both(**keywords))
    for _ in range(3):
        np.testing.assert_equal(epoch(ours), epoch(theirs))


def test_arrays_share_memory_and_are_released():
    array = np.zeros((3, 4), np.float32)
    lent, alive = to_mxnet(array), weakref.ref(array)
    lent += 2
    lent.wait_to_read()
    assert array[0, 0] == 2
    row = lent[1]
    del array, lent
    to_mxnet(np.zeros(1))
    assert alive() is not None
    del row
    mx.nd.waitall()
    gc.collect()
    to_mxnet(np.zeros(1))
    assert alive() is None


def test_a_buffer_lives_until_the_engine_has_read_it(keywords):
    keywords |= {"batch_size": 1, "prefetch_buffer": 1}
    expected = images(safeio.ImageRecordIter(**keywords, output="numpy"))
    delay = mx.nd.ones((600, 600))
    for _ in range(20):
        delay = mx.nd.dot(delay, delay) * 0
    zero = delay[0, 0]
    sums = [mx.nd.broadcast_add(b.data[0], zero) for b in safeio.ImageRecordIter(**keywords)]
    np.testing.assert_array_equal(mx.nd.concat(*sums, dim=0).asnumpy(), expected)


def test_junk_that_kills_mxnet_is_an_error_or_skipped(tmp_path):
    files = [b"junk" * 50 if i % 4 == 3 else encode(picture(20, 20, i)) for i in range(8)]
    rec = write_rec(tmp_path / "junk.rec", files)
    keywords = {"path_imgrec": str(rec), "data_shape": (3, 16, 16), "batch_size": 4, "resize": 18}
    killed = run_python(
        f"""
        import resource, mxnet
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        list(mxnet.io.ImageRecordIter(**{keywords}))
        """
    )
    assert killed.returncode != 0
    assert "Traceback" not in killed.stderr
    with pytest.raises(safeio.DecodeError, match="record 3"):
        list(safeio.ImageRecordIter(**keywords))
    batches = epoch(safeio.ImageRecordIter(**keywords, on_error="skip"))
    assert [(list(labels[:3]), pad) for _, labels, pad in batches] == [
        ([0, 1, 2], 1),
        ([4, 5, 6], 1),
    ]


def test_exit_is_clean_with_work_pending(keywords):
    result = run_python(
        """
        import sys, mxnet, safeio
        iterator = safeio.ImageRecordIter(path_imgrec=sys.argv[1], data_shape="3,9,9", batch_size=2)
        kept = iterator.next()
        pending = [iterator.next().data[0] * 2 for _ in range(3)]
        mxnet.npx.set_np()
        assert isinstance(safeio.image.imresize(kept.data[0][0], 2, 2), mxnet.np.ndarray)
        """,
        keywords["path_imgrec"],
    )
    assert (result.returncode, result.stderr) == (0, "")
