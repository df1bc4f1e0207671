"""The files that lie beside a packed set: their names, and the one with the class names."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from safeio._base.notices import warn
from safeio._storage import files
from safeio._storage.urls import is_url

_CLASSES_VERSION = 1


def sidecar(records: str, suffix: str) -> str:
    """The path of the file that goes with `records`, where `RecordSource` looks for an index."""
    stem, extension = os.path.splitext(records)
    return (stem if extension.lower() == ".rec" else records) + suffix


def classes_path(records: str) -> str:
    return sidecar(records, ".classes.json")


def read_classes(records: str) -> list[str]:
    """The class names beside a .rec, by label; none if there are none."""
    path = classes_path(records)
    try:
        if is_url(path) and not files.isfile(path):
            return []
        with files.open(path) as file:
            stored = json.load(file)
        if stored["version"] == _CLASSES_VERSION and isinstance(stored["classes"], list):
            return [str(name) for name in stored["classes"]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    warn(f"{path} is not a list of class names of version {_CLASSES_VERSION}, so it is ignored")
    return []


def classes_bytes(classes: Sequence[str]) -> bytes:
    text = json.dumps({"version": _CLASSES_VERSION, "classes": list(classes)}, indent=1)
    return f"{text}\n".encode()
