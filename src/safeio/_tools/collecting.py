"""Gathers warnings, for the tools that show them in their own way."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator

from safeio.errors import DataWarning


@contextlib.contextmanager
def collected_warnings(messages: list[str]) -> Iterator[None]:
    """Adds each `DataWarning` to `messages`, in place of showing it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            yield
        finally:
            messages += [str(one.message) for one in caught if one.category is DataWarning]
