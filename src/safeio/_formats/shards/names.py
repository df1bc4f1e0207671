"""Turns a path, a folder, a pattern or a list of them into shards."""

from __future__ import annotations

import glob
import itertools
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from safeio._base.arguments import as_list, path_text
from safeio._storage.paths import existing_path, storage_error
from safeio.errors import ConfigError, FormatError, MissingFileError

_MOST_SHARDS = 10_000_000
_BRACES = re.compile(r"\{(\d{1,18}\.\.\d{1,18}|[^{},]*,[^{}]*)\}")
# What tools leave beside shards, under names that a pattern such as "train-*" takes in.
_COMPANIONS = (".idx", ".index", ".tfindex", ".json", ".parquet", ".md5", ".sha256", ".crc")


def find_shards(path: Any, is_shard: Callable[[str], bool], noun: str) -> list[str]:
    """In the order given, with each glob and folder sorted. `is_shard` tells a folder's by name."""
    names = [name for entry in as_list(path) for name in expanded(path_text("path", entry))]
    if not names:
        raise ConfigError("path is an empty list")
    found = [existing_path("path", name) for name in names]
    return [file for entry in found for file in _shards_at(entry, is_shard, noun)]


def expanded(text: str) -> list[str]:
    """The names that braces and wildcards stand for. A file's own name stands for itself."""
    if os.path.lexists(text):
        return [text]
    if text.startswith("pipe:"):
        raise ConfigError(
            "path is a command, and safeio runs none", hint="give the shards' own paths or URLs"
        )
    return [match for name in _unbraced(text) for match in _matches(name)]


def _unbraced(text: str) -> list[str]:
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
    if not re.search(r"[*?[]", name) or os.path.lexists(name):
        return [name]
    matches = sorted(glob.glob(name, recursive=True))
    if shards := [
        m for m in matches if not m.lower().endswith(_COMPANIONS) and not os.path.isdir(m)
    ]:
        return shards
    if folders := list(filter(os.path.isdir, matches)):
        return folders
    raise MissingFileError(
        "no shard matches the pattern",
        path=os.path.abspath(name),
        hint="check the folder and the names' ending",
    )


def _shards_at(path: str, is_shard: Callable[[str], bool], noun: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    except OSError as error:
        raise storage_error("read the folder", path, error) from None
    if shards := [os.path.join(path, name) for name in names if is_shard(name)]:
        return shards
    found = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "") or "nothing"
    raise FormatError(
        f"no name in the folder is that of {noun}; it holds {found}",
        path=path,
        hint=f'name the shards by a pattern, such as "{os.path.join(path, "train-*")}"',
    )
