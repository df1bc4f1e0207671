"""The thread on which the asynchronous clients run."""

from __future__ import annotations

import asyncio
import concurrent.futures
import ctypes
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from safeio._base.locks import ProcessLock
from safeio._storage.remote.store import Try

_T = TypeVar("_T")
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_lock = ProcessLock()


def never_freed(value: _T) -> _T:
    """Not even at exit. A forked child that closed its parent's connections would take them out
    of the epoll set that both share, and the parent would wait for ever."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def event_loop() -> asyncio.AbstractEventLoop:
    with _lock():
        if os.getpid() not in _loops:
            loop = never_freed(asyncio.new_event_loop())
            # Every failure reaches its caller. The default would print it too, with its URL.
            loop.set_exception_handler(lambda loop, context: None)
            threading.Thread(target=loop.run_forever, name="safeio network", daemon=True).start()
            _loops[os.getpid()] = loop
        return _loops[os.getpid()]


def run(request: Coroutine[Any, Any, _T], attempt: Try) -> _T:
    """Waits for a request for as long as its bytes keep coming."""
    future = asyncio.run_coroutine_threadsafe(request, event_loop())
    try:
        while True:
            received = attempt.received
            try:
                future.exception(attempt.patience)
            except concurrent.futures.TimeoutError:
                if attempt.received == received:
                    raise TimeoutError(f"no answer for {attempt.patience:.3g} seconds") from None
            else:
                return future.result()
    finally:
        future.cancel()
