"""Turns a path, a URL, a folder, a pattern or a list of them into a table's files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from safeio._formats.shards.names import unbraced
from safeio._storage import files
from safeio._storage.paths import existing_paths, located, storage_error
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import FormatError


def table_files(given: Sequence[Any], storage_options: StorageOptions) -> list[str]:
    """In the order given, with each pattern and folder sorted. URLs come pinned."""
    names = [name for entry in given for name in _named(located("table", entry, storage_options))]
    return [file for path in existing_paths("table", names) for file in _files_at(path)]


def _named(text: str) -> list[str]:
    """A file's own name stands for itself, and so does a pattern that nothing matches."""
    if getattr(text, "pinned", None) is not None or (not is_url(text) and os.path.lexists(text)):
        return [text]
    return [
        match
        for name in unbraced(text)
        for match in (files.has_pattern(name) and files.glob(name)) or [name]
    ]


def _files_at(path: str) -> list[str]:
    if not files.isdir(path):
        return [path]
    try:
        found = files.entries(path)
    except OSError as error:
        raise storage_error("read the folder", path, error) from None
    if names := [n for n in found.files if n.lower().endswith(".parquet") and n[0] != "."]:
        return existing_paths("table", [os.path.join(path, name) for name in names])
    hint = "for images, use safeio.FolderSource"
    if "data" in found.folders:  # As Hugging Face lays out a data set, with its splits together.
        hint = f"name one split, as in {os.path.join(path, 'data', 'train-*.parquet')}; {hint}"
    raise FormatError("the folder holds no .parquet file", path=path, hint=hint)
