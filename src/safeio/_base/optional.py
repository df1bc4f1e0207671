"""Packages that only some uses need, and that the extras install."""

from __future__ import annotations

import importlib
from typing import Any

from safeio.errors import ConfigError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ConfigError(
            f"{purpose} needs {module.partition('.')[0]}, which cannot be imported: {error}",
            hint=f"pip install 'safeio-loader[{extra}]'",
        ) from error
