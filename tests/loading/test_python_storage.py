"""Sources whose bytes come from a Python object, through the core's private seam."""

import errno
import gc
import os
import threading
import time
import traceback

import pytest

import safeio
from safeio import _core
from safeio._storage.remote.objects import open_for_core
from support.bad_storage import ROWS, positions_of, write_all
from support.data import run_python
from support.python_storage import Store, open_url

KINDS = ["rec", "contiguous", "few chunks", "many chunks", "varying"]

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("data"))
    return folder


@pytest.fixture
def store(folder):
    store = Store(folder)
    _core.set_url_opener(store.open)
    yield store
    store.flowing.set()
    _core.set_url_opener(open_for_core)


@pytest.mark.parametrize("kind", KINDS)
def test_slow_bytes_come_on_many_threads(store, kind):
    source = open_url(kind)
    store.delay = 0.02
    assert sorted(positions_of(safeio.Loader(source, 16, shuffle=True, threads=2))) == [
        *range(ROWS)
    ]
    assert store.most_waiting >= (4 if kind == "varying" else 8)  # A few heaps hold all its rows.
    assert store.threads <= {"safeio io", "safeio helper"}
    assert next(iter(source[7])).flat[0] == 7


@pytest.mark.parametrize("kind", KINDS)
def test_an_exception_comes_back_chained_and_costs_no_batch(store, kind):
    loader = safeio.Loader(open_url(kind), 16, threads=2, on_error="skip")
    store.failure = KeyError("no credentials")
    batches, seen = iter(loader), []
    with pytest.raises(safeio.StorageError, match="KeyError: 'no credentials'") as caught:
        for batch in batches:
            seen.append(batch)
    assert caught.value.path == f"test://{kind}" and caught.value.__cause__ is store.failure
    assert traceback.extract_tb(store.failure.__traceback__)[-1].name == "read_into"
    store.failure = None
    assert positions_of([*seen, *batches]) == list(range(ROWS))


@pytest.mark.parametrize("kind", KINDS)
def test_a_hung_object_times_out_and_blocks_neither_a_drop_nor_a_fork(store, kind):
    loader = safeio.Loader(open_url(kind), 16, shuffle=True, threads=2, read_timeout=0.3)
    store.flowing.clear()
    batches, dropped = iter(loader), iter(loader)
    with pytest.raises(safeio.StorageError, match=f"test://{kind}"):
        next(batches)
    loader._engine.read_timeout = 60  # For the runs that follow, since the machine may be busy.
    if (child := os.fork()) == 0:
        try:
            store.flowing = threading.Event()
            store.flowing.set()
            os._exit(len(positions_of(dropped)) != ROWS)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    del dropped
    store.flowing.set()
    assert sorted(positions_of(batches)) == list(range(ROWS))


@pytest.mark.parametrize("kind", ["rec", "varying"])
def test_iterators_dropped_in_mid_epoch_let_go_of_the_object(store, kind):
    loader = safeio.Loader(open_url(kind), 4, shuffle=True, threads=2)
    store.delay = 0.02
    for _ in range(5):
        assert len(positions_of([next(iter(loader))])) == 4
    del loader
    for _ in range(1000):
        gc.collect()
        if not store.objects:
            break
        time.sleep(0.01)
    assert not store.objects


@pytest.mark.parametrize("state", ["store.delay = 0.02", "store.flowing.clear()"])
@pytest.mark.parametrize("kind", ["rec", "varying"])
def test_exit_while_python_is_being_called(folder, kind, state):
    code = f"""
        import sys, time, safeio
        from support.python_storage import Store, open_url
        store = Store(sys.argv[1])
        safeio._core.set_url_opener(store.open)
        loader = safeio.Loader(open_url({kind!r}), 4, shuffle=True, threads=2)
        {state}
        batches = iter(loader)
        time.sleep(0.1)

        class Wake:  # While the interpreter is torn down.
            def __del__(self, wake=store.flowing.set, sleep=time.sleep):
                wake()
                sleep(0.1)

        wake = Wake()
    """
    done = run_python(code, folder)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_lent_memory_is_out_of_reach_after_a_failure(store):
    source = open_url("rec")
    store.failure = KeyError()
    with pytest.raises(safeio.StorageError):
        source[3]
    *_, (frame, _) = traceback.walk_tb(store.failure.__traceback__)
    with pytest.raises(ValueError, match="released"):
        frame.f_locals["into"][0] = 1


def test_a_passing_failure_is_retried(store):
    source, failures = open_url("rec"), [OSError(errno.ESTALE, "stale")] * 2

    def fail_twice(data):
        if failures:
            raise failures.pop()
        return data

    store.alter = fail_twice
    assert source[3]["label"] == 3 and not failures


def test_a_missing_object(store):
    with pytest.raises(safeio.MissingFileError) as caught:
        open_url("absent")
    assert caught.value.path == "test://absent"
    assert isinstance(caught.value.__cause__, FileNotFoundError)


def test_a_caller_that_holds_the_gil_lets_go(store):
    assert len(_core.read_lines(b"test://rec.idx", _core.Limits())) == ROWS
