"""The epochs of every front end, under threads, forks and Ctrl-C."""

import dis
import itertools
import multiprocessing
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import safeio
from support.batches import contents, make_loader, small_source
from support.engine import own_positions
from support.hdf5 import write

PACKAGE = os.path.dirname(safeio.__file__)
RETURNS = {dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST")}


@pytest.fixture
def source(tmp_path):
    return small_source(tmp_path / "a.rec", 6)


class Interrupter:
    """Raises before one bytecode of safeio's, as a signal's handler would. No code can guard its
    own return instruction, so those are spared."""

    def __init__(self):
        self.at = self.strikes = 0

    def places(self, step=1):
        """Moves on through the bytecodes, until the calls end before it strikes."""
        for self.at in itertools.count(0, step):
            before = self.strikes
            yield
            if self.strikes == before:
                assert self.at > 100
                return

    def next(self, iterator):
        """What a second try gives, if the first is interrupted."""
        passed = itertools.count()

        def trace(frame, event, _):
            if not frame.f_code.co_filename.startswith(PACKAGE):
                return None
            frame.f_trace_opcodes = True
            counts = event == "opcode" and frame.f_code.co_code[frame.f_lasti] not in RETURNS
            if counts and next(passed) == self.at:
                self.strikes += 1
                raise KeyboardInterrupt
            return trace

        sys._getframe().f_trace_opcodes = True  # Python 3.12 looks for this in `settrace`.
        earlier = sys.gettrace()
        try:
            sys.settrace(trace)
            return next(iterator, None)
        except KeyboardInterrupt:
            return next(iterator, None)
        finally:
            sys.settrace(earlier)

    def rest(self, iterator):
        return list(iter(lambda: self.next(iterator), None))


@pytest.mark.parametrize("shard", [None, (0, 1)])
def test_ctrl_c_anywhere_in_a_loader_loses_no_batch(source, shard):
    loader, plain = (make_loader(source, 3, shuffle=True, shard=shard) for _ in range(2))
    interrupter = Interrupter()
    for _ in interrupter.places():
        assert contents(interrupter.rest(iter(loader))) == contents(plain)
        assert loader.state_dict() == plain.state_dict()


def test_ctrl_c_anywhere_in_a_record_iterator_loses_no_batch(source, tmp_path):
    def seen(batches):
        return [(b.index.tolist(), b.pad, b.data[0].tobytes()) for b in batches]

    options = {"data_shape": (3, 8, 8), "batch_size": 4, "shuffle": True, "rand_crop": True}
    options |= {"path_imgrec": tmp_path / "a.rec", "output": "numpy", "preprocess_threads": 1}
    batches, plain = (safeio.ImageRecordIter(**options) for _ in range(2))
    interrupter = Interrupter()
    for _ in interrupter.places():
        assert seen(interrupter.rest(batches)) == seen(plain)
        batches.reset(), plain.reset()


def test_ctrl_c_where_caffes_stream_takes_a_new_order_loses_no_batch(tmp_path):
    path = write(tmp_path / "a.h5", x=np.arange(8))
    stream, plain = (safeio.caffe.HDF5DataIter(path, "x", 2, True, threads=1) for _ in range(2))
    interrupter = Interrupter()
    for _ in interrupter.places(step=7):
        batches = [interrupter.next(stream), *itertools.islice(stream, 63)]
        assert contents(batches) == contents(itertools.islice(plain, 64))


def test_a_batch_that_fails_on_its_way_out_is_still_to_come(source, monkeypatch):
    loader = make_loader(source, 2)
    batches, failures = iter(loader), [MemoryError()]
    first = next(batches)

    def finish(batch):
        if failures:
            raise failures.pop()
        return batch

    monkeypatch.setattr(batches._stream, "_finish", finish)
    with pytest.raises(MemoryError):
        next(batches)
    assert loader.state_dict()["batch"] == 1
    assert own_positions([first, *batches]) == list(range(6))


class Gate:
    """A sampler whose first draw waits, until a second one starts or plainly cannot."""

    def __init__(self, patience=0.2):
        self.entered, self.second = threading.Event(), threading.Event()
        self.patience = patience

    def __len__(self):
        return 6

    def __iter__(self):
        if self.entered.is_set():
            self.second.set()
        self.entered.set()
        self.second.wait(self.patience)
        return iter(random.sample(range(6), 6))


def test_two_threads_get_two_epochs(source):
    loader, plain = make_loader(source, sampler=Gate()), make_loader(source, sampler=Gate(0))
    with ThreadPoolExecutor(2) as pool:
        epochs = list(pool.map(contents, [loader, loader]))
    assert sorted(epochs) == sorted([contents(plain), contents(plain)])
    assert loader.epoch == 2


class Slow(list):
    def __iter__(self):
        for _ in range(len(self)):
            time.sleep(0.02)
            yield random.randrange(6)


def test_loaders_in_two_threads_do_not_share_the_global_generators(source):
    def epoch(seed):
        return own_positions(make_loader(source, sampler=Slow(range(6)), seed=seed))

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(epoch, [1, 2]))
    assert together == [epoch(1), epoch(2)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_draw_is_not_locked_out(source):
    gate = Gate(60)
    loader = make_loader(source, sampler=gate)

    def iterate():
        gate.entered, gate.second = threading.Event(), threading.Event()  # With locks of its own.
        gate.patience = 0
        assert len(own_positions(loader)) == 6

    with ThreadPoolExecutor(1) as pool:
        pool.submit(iter, loader)
        gate.entered.wait()
        child = multiprocessing.get_context("fork").Process(target=iterate, daemon=True)
        child.start()
        gate.second.set()
    child.join(60)
    assert child.exitcode == 0
