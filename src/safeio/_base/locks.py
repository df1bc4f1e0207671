"""Locks that survive a fork."""

from __future__ import annotations

import os
import threading


class ProcessLock:
    """Gives each process a lock of its own, since a child never sees its parent's released."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __call__(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())
