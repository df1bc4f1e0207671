"""Every call into CUDA. What decides when to make them is in `_loading.feeder`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from safeio.errors import ConfigError


class CudaLink:
    """Copies to one GPU on a stream of its own.

    Plain "cuda" means the device that is current at the first use, so a loader may be made before
    `torch.cuda.set_device`.
    """

    def __init__(self, device: Any) -> None:
        if not torch.cuda.is_available():
            built = torch.backends.cuda.is_built()
            why = "finds no usable GPU" if built else "was built without CUDA"
            raise ConfigError(
                f"device is {str(device)!r}, but torch {torch.__version__} {why}",
                hint='check nvidia-smi and CUDA_VISIBLE_DEVICES, or pass device="cpu"',
            )
        if (device.index or 0) >= (count := torch.cuda.device_count()):
            raise ConfigError(
                f"device is {str(device)!r}, but the last GPU that torch sees is cuda:{count - 1}",
                hint="number a process's GPU by LOCAL_RANK, not by RANK",
            )
        self._asked = device

    @functools.cached_property
    def _stream(self) -> Any:
        return torch.cuda.Stream(self._asked)

    def pinned(self, size: int) -> NDArray[np.uint8]:
        # Pinning on another current device would make a context there, which takes its memory.
        with torch.cuda.device(self._stream.device):
            memory = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
        array: NDArray[np.uint8] = memory.numpy()
        return array

    def send(self, tensors: list[Any]) -> tuple[list[Any], Any]:
        """Start the copies. `tensors` must stay unchanged until the event is complete."""
        with torch.cuda.stream(self._stream):
            copies = [tensor.to(self._stream.device, non_blocking=True) for tensor in tensors]
            event = torch.cuda.Event(blocking=True)  # A wait for it sleeps, and frees the core.
            event.record(self._stream)
        return copies, event

    def receive(self, copies: list[Any], event: Any) -> None:
        """Make the copies safe to use on the caller's stream. The host does not wait."""
        consumer = torch.cuda.current_stream(self._stream.device)
        consumer.wait_event(event)
        for copy in copies:
            # Or the allocator could give this memory to a later copy while it is still being read.
            copy.record_stream(consumer)
