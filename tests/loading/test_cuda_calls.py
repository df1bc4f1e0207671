"""What `CudaLink` asks of torch.cuda, which is a mock here."""

import contextlib
from unittest import mock
from unittest.mock import call

import pytest

import safeio

torch = pytest.importorskip("torch")
from safeio._outputs.cuda import CudaLink  # noqa: E402

SECOND = torch.device("cuda:1")


@pytest.fixture
def calls(monkeypatch):
    def scope(name):
        @contextlib.contextmanager
        def within(which):
            calls.enter(name, which)
            yield
            calls.leave(name)

        return within

    calls = mock.Mock()
    calls.Stream.return_value.device = SECOND
    calls.cudaHostRegister.return_value = calls.cudaHostUnregister.return_value = 0
    for name in ("Stream", "Event", "current_stream", "is_available", "check_error"):
        monkeypatch.setattr(torch.cuda, name, getattr(calls, name))
    for name in ("stream", "device"):
        monkeypatch.setattr(torch.cuda, name, scope(name))
    monkeypatch.setattr(torch.cuda, "cudart", lambda: calls)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    return calls


def test_making_a_link_leaves_the_driver_alone(calls):
    CudaLink(SECOND)
    with pytest.raises(safeio.ConfigError, match="last GPU that torch sees is cuda:1"):
        CudaLink(torch.device("cuda:2"))
    assert calls.mock_calls == []


def test_copies_are_made_in_order_on_the_right_streams_of_the_right_gpu(calls):
    link = CudaLink(SECOND)
    link.receive(*link.send([calls.host]))
    side, consumer = calls.Stream.return_value, calls.current_stream.return_value
    assert calls.mock_calls == [
        call.Stream(SECOND),
        call.enter("device", SECOND),
        call.enter("stream", side),
        call.host.to(SECOND, non_blocking=True),
        call.Event(blocking=True),
        call.Event().record(side),
        call.leave("stream"),
        call.leave("device"),
        call.enter("device", SECOND),
        call.current_stream(SECOND),
        call.current_stream().wait_event(calls.Event.return_value),
        call.host.to().record_stream(consumer),
        call.Event(blocking=True),
        call.Event().record(consumer),
        call.leave("device"),
    ]


def test_exactly_the_size_is_pinned_and_a_refusal_is_raised(calls):
    link, size = CudaLink(SECOND), 2**20 + 1
    array = link.pinned(size)
    calls.cudaHostUnregister.return_value = 713
    link.unpin(array)
    assert array.nbytes == size and array.flags.writeable
    assert calls.mock_calls[1:] == [
        call.enter("device", SECOND),
        call.cudaHostRegister(array.ctypes.data, size, 1),
        call.leave("device"),
        call.check_error(0),
        call.enter("device", SECOND),
        call.cudaHostUnregister(array.ctypes.data),
        call.leave("device"),
        call.check_error(713),
    ]
