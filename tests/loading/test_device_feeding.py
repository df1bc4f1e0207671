"""The hand-over to a device, with a stand-in whose copies complete as late as they may."""

import contextlib
import ctypes
import dataclasses
import gc
import weakref
from itertools import islice
from unittest import mock

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from safeio._loading import delivery as _delivery
from safeio._loading.order import shard_order
from safeio.transforms._compile import compile_transforms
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


class LateLink:
    """With `reads_at_once` off, the consumer's work is queued too, so only the host ends a copy."""

    def __init__(self):
        self.reads_at_once = True
        self.memory, self.sent, self.received = [], [], []

    def pinned(self, size):
        array = np.empty(size, np.uint8)
        self.memory.append((array.ctypes.data, weakref.ref(array)))
        return array

    def send(self, tensors):
        self.sent.append(LateCopy(tensors))
        return self.sent[-1].copies, self.sent[-1]

    def receive(self, copies, event):
        self.received.append(event)
        if self.reads_at_once:
            event.synchronize()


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
    recipe = compile_transforms(AUGMENT, channels=3, dtype="float32")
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
    assert all(array() is None for _, array in link.memory)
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


def test_the_cuda_calls_are_made_in_order_on_the_right_streams(monkeypatch):
    from safeio._outputs.cuda import CudaLink

    calls = mock.Mock()
    for name in ("Stream", "Event", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, getattr(calls, name))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)

    @contextlib.contextmanager
    def stream(which):
        calls.enter(which)
        yield
        calls.leave()

    monkeypatch.setattr(torch.cuda, "stream", stream)
    with pytest.raises(safeio.ConfigError, match="last GPU that torch sees is cuda:1"):
        CudaLink(torch.device("cuda:2"))
    link = CudaLink(torch.device("cuda:1"))
    link.receive(*link.send([calls.host]))
    side, call = calls.Stream.return_value, mock.call
    assert calls.mock_calls == [
        call.Stream(torch.device("cuda:1")),
        call.enter(side),
        call.host.to(side.device, non_blocking=True),
        call.Event(blocking=True),
        call.Event().record(side),
        call.leave(),
        call.current_stream(side.device),
        call.current_stream().wait_event(calls.Event.return_value),
        call.host.to().record_stream(calls.current_stream.return_value),
    ]
