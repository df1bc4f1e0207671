"""Carries an exception, with its fields, out of a worker process of a torch DataLoader.

torch sends only an exception's class and text, and calls `cls(text)` in the main process. So the
worker raises a one-off subclass, which unpickles as a function that gives the original back.
"""

from __future__ import annotations

import contextlib
import copyreg
from collections.abc import Iterator
from typing import Any

from torch.utils.data import get_worker_info

from safeio.errors import SafeIOError


class _Carrier(type):
    original: SafeIOError


class _Restorer:
    def __init__(self, original: SafeIOError) -> None:
        self._original = original
        self.__name__ = type(original).__name__

    def __call__(self, text: str) -> SafeIOError:
        if text != self._original.cause:
            vars(self._original).setdefault("__notes__", []).append(text)
        return self._original


def _reduce(carrier: _Carrier) -> Any:
    return _Restorer, (carrier.original,)


copyreg.pickle(_Carrier, _reduce)


@contextlib.contextmanager
def errors_kept_whole() -> Iterator[None]:
    try:
        yield
    except SafeIOError as error:
        if get_worker_info() is None or isinstance(type(error), _Carrier):
            raise
        kind, arguments, fields = error.__reduce__()
        members = {"original": error, "__module__": kind.__module__}
        stand_in: Any = _Carrier(kind.__name__, (kind,), members)(*arguments)
        stand_in.__setstate__(fields)
        raise stand_in.with_traceback(error.__traceback__) from error.__cause__
