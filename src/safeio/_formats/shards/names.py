"""Turns a path, a folder, a pattern or a list of them into shards."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from safeio._base.arguments import as_list
from safeio._base.wording import first_few
from safeio._storage import files
from safeio._storage.paths import existing_paths, located, storage_error
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import ConfigError, FormatError, MissingFileError

_MOST_SHARDS = 10_000_000
_BRACES = re.compile(r"\{(\d{1,18}\.\.\d{1,18}|[^{},]*,[^{}]*)\}")
# What tools leave beside shards, under names that a pattern such as "train-*" takes in.
_COMPANIONS = (".idx", ".index", ".tfindex", ".json", ".parquet", ".md5", ".sha256", ".crc")


def find_shards(
    path: Any, is_shard: Callable[[str], bool], noun: str, storage_options: StorageOptions = None
) -> list[str]:
    """In the order given, with each glob and folder sorted. `is_shard` tells a folder's by name.

    URLs come pinned.
    """
    given = [located("path", entry, storage_options) for entry in as_list(path)]
    if not given:
        raise ConfigError("path is an empty list")
    found = existing_paths("path", [name for entry in given for name in expanded(entry)])
    return [file for entry in found for file in _shards_at(entry, is_shard, noun)]


def expanded(text: str) -> list[str]:
    """The names that braces and wildcards stand for. A file's own name stands for itself."""
    if _is_known(text):
        return [text]
    if text.startswith("pipe:"):
        raise ConfigError(
            "path is a command, and safeio runs none", hint="give the shards' own paths or URLs"
        )
    return [match for name in unbraced(text) for match in _matches(name)]


def _is_known(name: str) -> bool:
    return getattr(name, "pinned", None) is not None if is_url(name) else os.path.lexists(name)


def unbraced(text: str) -> list[str]:
    parts = _BRACES.split(text)
    choices = [_choices(part) if i % 2 else [part] for i, part in enumerate(parts)]
    _require_few(math.prod(map(len, choices)))
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def _choices(inside: str) -> Sequence[str]:
    if "," in inside:
        return inside.split(",")
    ends = inside.split("..")
    first, last = map(int, ends)
    _require_few(abs(last - first) + 1)
    width = max(map(len, ends)) if any(len(end) > 1 and end[0] == "0" for end in ends) else 0
    step = 1 if first <= last else -1
    return [str(number).zfill(width) for number in range(first, last + step, step)]


def _require_few(count: int) -> None:
    if count > _MOST_SHARDS:
        raise ConfigError(f"path names {count:,} shards, past the limit of {_MOST_SHARDS:,}")


def _matches(name: str) -> list[str]:
    if not files.has_pattern(name) or _is_known(name):
        return [name]
    matches = [match for match in files.glob(name) if not match.lower().endswith(_COMPANIONS)]
    if matches:
        return [match for match in matches if not os.path.isdir(match)] or matches
    raise MissingFileError(
        "no shard matches the pattern",
        path=name if is_url(name) else os.path.abspath(name),
        hint="check the folder and the names' ending",
    )


def _shards_at(path: str, is_shard: Callable[[str], bool], noun: str) -> list[str]:
    if not files.isdir(path):
        return [path]
    try:
        names = sorted(name for name in files.listdir(path) if not name.startswith("."))
    except OSError as error:
        raise storage_error("read the folder", path, error) from None
    if shards := [os.path.join(path, name) for name in names if is_shard(name)]:
        return existing_paths("path", shards)
    found = first_few(names) or "nothing"
    raise FormatError(
        f"no name in the folder is that of {noun}; it holds {found}",
        path=path,
        hint=f'name the shards by a pattern, such as "{os.path.join(path, "train-*")}"',
    )
