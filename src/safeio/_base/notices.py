"""Warnings about data, each given once."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Iterable

from safeio.errors import DataWarning, printable

# A cached property is called from functools.
_NOT_THE_USERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, functools.__file__)


def warn(message: str) -> None:
    """Give a `DataWarning` that points at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        level, frame = level + 1, frame.f_back
    warnings.warn(printable(message), DataWarning, stacklevel=level)


class Notices:
    """Turns the native core's (topic, message) pairs into one warning a topic."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def give(self, notices: Iterable[tuple[str, str]]) -> None:
        for topic, message in notices:
            if topic not in self._seen:
                self._seen.add(topic)
                warn(message)
