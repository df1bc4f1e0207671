"""The hand-over to a device, with a stand-in whose copies complete as late as they may."""

import ctypes
import dataclasses
import gc
import mmap
import multiprocessing
import weakref
from itertools import islice
from unittest import mock

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from safeio._loading import delivery as _delivery
from safeio._loading.order import shard_order
from support.batches import AUGMENT, NORMALIZED, contents, make_loader, small_source
from support.engine import own_positions

torch = pytest.importorskip("torch")


class LateCopy:
    """Like a GPU's copy, it knows only addresses, and so keeps no host memory alive."""

    def __init__(self, tensors):
        self.addresses = [tensor.data_ptr() for tensor in tensors]
        self.copies = [torch.full_like(tensor, 77) for tensor in tensors]
        self.done = False

    def synchronize(self):
        if not self.done:
            for address, copy in zip(self.addresses, self.copies, strict=True):
                ctypes.memmove(copy.data_ptr(), address, copy.nbytes)
        self.done = True


class Marker:
    """An event on a consumer's stream that gets nowhere unless the host waits for it."""

    done = False

    def synchronize(self):
        self.done = True


class LateLink:
    """With `reads_at_once` off, the consumer's work is queued too, so only the host ends a copy."""

    def __init__(self):
        self.reads_at_once = True
        self.memory, self.sent, self.received, self.markers = [], [], [], []
        self.registered = set()

    def pinned(self, size):
        array = np.empty(size, np.uint8)
        self.memory.append((array.ctypes.data, weakref.ref(array)))
        self.registered.add(array.ctypes.data)
        return array

    def unpin(self, array):
        assert all(copy.done for copy in self.sent if array.ctypes.data in copy.addresses)
        self.registered.remove(array.ctypes.data)

    def send(self, tensors):
        self.sent.append(LateCopy(tensors))
        return self.sent[-1].copies, self.sent[-1]

    def receive(self, copies, event):
        self.received.append(event)
        if self.reads_at_once:
            event.synchronize()
        self.markers.append(Marker())
        return self.markers[-1]


@pytest.fixture
def link(monkeypatch):
    link = LateLink()
    monkeypatch.setattr(_delivery, "_open_link", lambda device: link)
    return link


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("feeding") / "a.rec", 41)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_images_cross_as_uint8_and_end_as_the_workers_would_make_them(source, link, dtype, layout):
    options = {"transforms": NORMALIZED, "dtype": dtype, "layout": layout, "output": "torch"}
    fed, plain = (list(make_loader(source, device=d, **options)) for d in ("cuda", None))
    assert contents(fed) == contents(plain)
    assert fed[0]["data"].stride() == plain[0]["data"].stride()
    assert {copy.copies[0].dtype for copy in link.sent} == {torch.uint8}


def test_a_step_that_touches_values_is_finished_by_the_workers(source, link):
    options = {"transforms": [*NORMALIZED, T.RandomErasing(p=1)], "dtype": "bfloat16"}
    fed = contents(make_loader(source, device="cuda", **options))
    assert fed == contents(make_loader(source, output="torch", **options))


def test_the_device_finishes_each_view_that_it_can(source, link):
    views = [NORMALIZED, [*NORMALIZED, T.RandomErasing(1)], [T.CenterCrop(5), T.ToDtype("float16")]]
    fed, plain = (
        make_loader(source, transforms=T.Views(views), device=device) for device in (0, None)
    )
    written = [field.dtype.name for field in fed._engine.pipeline.fields]
    assert written == ["uint8", "float32", "uint8", "int64"]
    for on_device, on_host in zip(fed, plain, strict=True):
        for view, expected in zip(on_device["data"], on_host["data"], strict=True):
            np.testing.assert_array_equal(view.numpy(), expected, strict=True)


def test_a_mean_image_is_mirrored_with_its_sample(source, link):
    mean = np.random.default_rng(0).uniform(0, 255, (3, 10, 14)).astype(np.float32)
    recipe = safeio.Loader(source, 4, transforms=AUGMENT, dtype="float32")._engine.recipe
    output = dataclasses.replace(recipe.outputs[0], mean_image=mean)
    recipe = dataclasses.replace(recipe, outputs=[output])
    order = shard_order(np.arange(41), (0, 1), 4, "partial", 0, 0)
    fed, plain = (_delivery.Delivery(source, recipe, device=d, batch_size=4) for d in (0, None))
    assert contents(fed.run(order)) == contents(plain.run(order))


@pytest.mark.parametrize("prefetch", [1, 3])
def test_a_buffer_is_pinned_once_and_reused_only_after_its_copy(source, link, prefetch):
    link.reads_at_once = False
    loader, plain = make_loader(source, device="cuda", prefetch=prefetch), make_loader(source)
    lengths = [None, 2, 1, None]  # Two epochs are dropped with copies in flight.
    fed = [batch for length in lengths for batch in islice(loader, length)]
    assert not link.sent[-1].done
    assert len(link.memory) == 2 * (prefetch + 2)
    pinned = {address for address, _ in link.memory}
    assert {address for copy in link.sent for address in copy.addresses} <= pinned
    del loader
    gc.collect()
    assert all(copy.done for copy in link.sent)
    assert all(array() is None for _, array in link.memory) and not link.registered
    assert contents(fed) == contents(b for length in lengths for b in islice(plain, length))


def test_copies_run_one_batch_ahead_and_the_state_does_not(tmp_path, link):
    source = small_source(tmp_path / "a.rec", bad=[2, 9])
    fed, plain = (make_loader(source, device=d, on_error="skip") for d in ("cuda", None))
    for number, _ in enumerate(zip(fed, plain, strict=True), 1):
        assert len(link.sent) == min(number + 1, len(fed))
        assert link.received == link.sent[:number]
        assert fed.state_dict() == plain.state_dict()


def test_sparse_fields_move_and_lengths_stay_on_the_host(tmp_path, link):
    (tmp_path / "a.ctf").write_text("0 |x 1 2 |y 3:5\n0 |x 3 4\n1 |x 5 6 |y 0:7\n")
    streams = {"x": 2, "y": safeio.Stream(4, sparse=True)}
    source = safeio.CTFSource(tmp_path / "a.ctf", streams, csr=True)
    [batch] = safeio.Loader(source, 2, device="cuda")
    x, y = batch
    assert list(map(id, link.sent[0].copies)) == list(map(id, (x, y.data, y.indices, y.indptr)))
    assert (y.data.tolist(), y.indices.tolist()) == ([5, 7], [3, 0])
    assert torch.equal(batch.lengths["x"], torch.tensor([2, 1]))


def outcomes(loader):
    batches, seen = iter(loader), []
    while True:
        try:
            seen += contents([next(batches)])
        except safeio.DecodeError as error:
            seen.append(error.record)
        except StopIteration:
            return seen


def test_an_error_waits_for_its_own_batch(tmp_path, link):
    source = small_source(tmp_path / "a.rec", bad=[0, 9, 10, 12, 22])
    seen = outcomes(make_loader(source, device="cuda"))
    assert seen == outcomes(make_loader(source))
    assert [entry for entry in seen if isinstance(entry, int)] == [0, 9, 10, 12, 22]


@pytest.mark.parametrize("failure", [torch.cuda.OutOfMemoryError, KeyboardInterrupt])
@pytest.mark.parametrize("call", ["send", "receive"])
def test_a_failure_on_the_device_loses_no_batch(source, link, call, failure):
    batches = iter(make_loader(source, device="cuda"))
    seen = [next(batches)]
    with mock.patch.object(link, call, side_effect=failure), pytest.raises(failure):
        seen.extend(batches)
    assert own_positions([*seen, *batches]) == list(range(41))


def test_closing_drops_the_batch_ahead(source, link):
    with make_loader(source, device="cuda") as loader:
        batches = iter(loader)
        next(batches)
    assert list(batches) == []


def test_copies_wait_for_a_consumer_that_never_synchronises(source, link):
    link.reads_at_once = False
    loader, unreached = make_loader(source, device="cuda"), []
    for _ in range(2):
        for _ in loader:
            unreached.append(len(link.sent) - sum(marker.done for marker in link.markers))
    assert max(unreached) == 4


def test_closing_waits_for_the_copies_and_frees_the_pinned_memory(source, link):
    link.reads_at_once = False
    loader, plain = make_loader(source, device="cuda", prefetch=2), make_loader(source)
    for times in (1, 2):
        batches = iter(loader)
        fed = list(islice(batches, 3))
        assert (len(link.registered), len(link.memory)) == (8, 8 * times)
        assert set(link.sent[-1].addresses) <= link.registered and not link.sent[-1].done
        loader.close()
        assert not link.registered and all(array() is None for _, array in link.memory)
        assert contents(fed) == contents(islice(plain, 3))


def test_a_failure_to_pin_leaves_nothing_pinned(source, link):
    def scarce(size):
        if len(link.memory) == 3:
            raise MemoryError
        return LateLink.pinned(link, size)

    loader = make_loader(source, device="cuda")
    with mock.patch.object(link, "pinned", scarce), pytest.raises(MemoryError):
        iter(loader)
    assert not link.registered
    assert contents(loader) == contents(make_loader(source))


def in_a_child(action):
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_before_any_worker_starts(source, link):
    def iterate():
        assert own_positions(loader) == list(range(41))

    def be_refused():
        with mock.patch.object(safeio._core, "Run", side_effect=AssertionError):
            for action in (lambda: iter(loader), lambda: next(batches)):
                with pytest.raises(safeio.ConfigError, match="forked child"):
                    action()
        loader.close()
        assert link.registered

    loader = make_loader(source, device="cuda")
    in_a_child(iterate)  # Nothing is pinned yet.
    batches = iter(loader)
    first = next(batches)
    in_a_child(be_refused)
    assert contents([first, *batches]) == contents(make_loader(source))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_pool_itself_keeps_a_child_off_lent_memory(source):
    def shared(size):
        lent.append(np.frombuffer(mmap.mmap(-1, size), np.uint8))
        return lent[-1]

    loader, lent = make_loader(source), []
    safeio._core.lend_buffers(loader._engine.pipeline, shared, 2)
    in_a_child(lambda: list(loader))
    assert not any(array.any() for array in lent)
    list(loader)
    assert all(array.any() for array in lent)
