"""Every call into CUDA. What decides when to make them is in `_loading.feeder`."""

from __future__ import annotations

import functools
import mmap
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from safeio.errors import ConfigError

_PORTABLE = 1  # cudaHostRegisterPortable


class CudaLink:
    """Copies to one GPU on a stream of its own.

    Plain "cuda" means the device that is current at the first use, so a loader may be made before
    `torch.cuda.set_device`.
    """

    def __init__(self, device: Any) -> None:
        # Not `is_available`, which starts the driver: ranks that are forked later could not.
        if (count := torch.cuda.device_count()) == 0:
            built = torch.backends.cuda.is_built()
            why = "finds no usable GPU" if built else "was built without CUDA"
            raise ConfigError(
                f"device is {str(device)!r}, but torch {torch.__version__} {why}",
                hint='check nvidia-smi and CUDA_VISIBLE_DEVICES, or pass device="cpu"',
            )
        if (device.index or 0) >= count:
            raise ConfigError(
                f"device is {str(device)!r}, but the last GPU that torch sees is cuda:{count - 1}",
                hint="number a process's GPU by LOCAL_RANK, not by RANK",
            )
        self._asked = device

    @functools.cached_property
    def _stream(self) -> Any:
        return torch.cuda.Stream(self._asked)

    def _current(self) -> Any:
        """A call with another GPU current would make a context there, which takes its memory. So
        would leaving `torch.cuda.stream`, which sets that GPU again."""
        return torch.cuda.device(self._stream.device)

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """Memory that must be given to `unpin` before it is dropped.

        It is our own, since torch rounds sizes up to a power of two, and never unpins. It is a
        shared mapping, so that after a fork the parent's pages stay those that the GPU reads.
        """
        array = np.frombuffer(mmap.mmap(-1, size), np.uint8)
        with self._current():
            status = torch.cuda.cudart().cudaHostRegister(array.ctypes.data, size, _PORTABLE)
        torch.cuda.check_error(int(status))
        return array

    def unpin(self, array: NDArray[np.uint8]) -> None:
        with self._current():
            status = torch.cuda.cudart().cudaHostUnregister(array.ctypes.data)
        torch.cuda.check_error(int(status))

    def send(self, tensors: list[Any]) -> tuple[list[Any], Any]:
        """Start the copies. `tensors` must stay unchanged until the event is complete."""
        with self._current(), torch.cuda.stream(self._stream):
            copies = [tensor.to(self._stream.device, non_blocking=True) for tensor in tensors]
            return copies, _recorded(self._stream)

    def receive(self, copies: list[Any], event: Any) -> Any:
        """Make the copies safe to use on the caller's stream. The host does not wait.

        Returns an event that is complete once that stream has got this far.
        """
        with self._current():
            consumer = torch.cuda.current_stream(self._stream.device)
            consumer.wait_event(event)
            for copy in copies:
                # Or the allocator could give this memory to a later copy while it is being read.
                copy.record_stream(consumer)
            return _recorded(consumer)


def _recorded(stream: Any) -> Any:
    event = torch.cuda.Event(blocking=True)  # A wait for it sleeps, and frees the core.
    event.record(stream)
    return event
