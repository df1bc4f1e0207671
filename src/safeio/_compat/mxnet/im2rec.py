"""The lists and records that MXNet's im2rec writes and reads."""

from __future__ import annotations

import os
import random
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from safeio._base.arguments import Path
from safeio._base.notices import warn
from safeio._formats.registry import PACKED
from safeio._storage.drafts import write_whole
from safeio._storage.paths import existing_path, storage_error
from safeio.errors import ConfigError, FormatError

_SHUFFLE_SEED = 100


def write_lists(
    prefix: Path,
    root: Path,
    *,
    extensions: Collection[str],
    recursive: bool,
    shuffle: bool,
    chunks: int,
    train_ratio: float,
    test_ratio: float,
) -> tuple[list[str], dict[str, int]]:
    """Lists the images under `root`. Returns the class folders, and each list's length."""
    if chunks < 1:
        raise ConfigError(f"--chunks must be at least 1, not {chunks}")
    if not (train_ratio >= 0 and test_ratio >= 0):
        raise ConfigError("--train-ratio and --test-ratio must be from 0 to 1")
    if test_ratio and train_ratio == 1:
        warn("--test-ratio has no effect unless --train-ratio is below 1")
    folders = _image_folders(existing_path("root", root), extensions, recursive)
    labelled = [(label, name) for label, names in enumerate(folders.values()) for name in names]
    lines = [f"{key}\t{label:f}\t{name}\n" for key, (label, name) in enumerate(labelled)]
    if shuffle:
        random.Random(_SHUFFLE_SEED).shuffle(lines)

    lengths = {}
    for suffix, part in _split(lines, chunks, train_ratio, test_ratio):
        path = f"{os.path.abspath(prefix)}{suffix}.lst"
        write_whole(path, os.fsencode("".join(part)))
        lengths[path] = len(part)
    return list(folders) if recursive else [], lengths


def find_lists(prefix: Path) -> list[str]:
    """Every PREFIX*.lst or, if the prefix is a folder, every .lst in it."""
    absolute = os.path.abspath(prefix)
    folder = absolute if os.path.isdir(absolute) else os.path.dirname(absolute)
    paths = [os.path.join(folder, name) for name in os.listdir(existing_path("prefix", folder))]
    lists = [
        p for p in paths if p.startswith(absolute) and p.endswith(".lst") and os.path.isfile(p)
    ]
    if lists:
        return sorted(lists)
    if folder == absolute:
        raise ConfigError(
            f"the prefix {absolute} is a folder, so lists are looked for inside it; it has none",
            hint="give the lists a prefix that is not also a folder's name",
        )
    raise ConfigError(
        f"no list matches {absolute}*.lst", hint="run the same command with --list first"
    )


def plain_record(key: int, label: Any, image: bytes | memoryview) -> bytes:
    """Byte for byte MXNet's, which has 0 for id2 where ours has a checksum."""
    record = PACKED.record(key, label, image)
    return record[:16] + bytes(8) + record[24:]


def _image_folders(root: str, extensions: Collection[str], recursive: bool) -> dict[str, list[str]]:
    """The images of each folder that has any, in walking order. Paths start from `root`."""

    def refuse(error: OSError) -> None:
        raise storage_error("read the folder", error.filename, error)

    if not os.path.isdir(root):
        raise ConfigError(f"root must be a folder, but {root} is a file")
    wanted = {extension.lower() for extension in extensions}
    found: dict[str, list[str]] = {}
    ancestors = {root: {os.path.realpath(root)}}
    has_subfolders = False
    for folder, subfolders, files in os.walk(root, onerror=refuse, followlinks=True):
        above = ancestors.pop(folder)
        has_subfolders = has_subfolders or bool(subfolders)
        inner, subfolders[:] = sorted(subfolders) if recursive else [], []
        for name in inner:
            path = os.path.join(folder, name)
            if (real := os.path.realpath(path)) not in above:  # A link upwards would never end.
                subfolders.append(name)
                ancestors[path] = above | {real}
        paths = [os.path.join(folder, name) for name in sorted(files)]
        images = [
            p for p in paths if os.path.splitext(p)[1].lower() in wanted and os.path.isfile(p)
        ]
        if images:
            found[os.path.relpath(folder, root)] = [_listable(path, root) for path in images]
    if not found:
        raise FormatError(
            f"the folder has no file that ends in {', '.join(extensions)}",
            path=root,
            hint="pass --recursive to look in its subfolders"
            if has_subfolders and not recursive
            else "name other extensions with --exts, each with its dot",
        )
    return found


def _listable(path: str, root: str) -> str:
    name = os.path.relpath(path, root)
    if any(character in name for character in "\t\r\n"):
        raise FormatError(
            "a list cannot hold a name with a tab or a line break",
            path=path,
            hint="rename the file, or use `safeio pack`, which needs no list",
        )
    return name


def _split(
    lines: Sequence[str], chunks: int, train_ratio: float, test_ratio: float
) -> Iterator[tuple[str, Sequence[str]]]:
    size = -(-len(lines) // chunks)
    test_end = int(size * test_ratio)
    train_end = test_end + int(size * train_ratio)
    for number in range(chunks):
        chunk, name = lines[number * size :][:size], f"_{number}" if chunks > 1 else ""
        if train_ratio == 1:
            yield name, chunk
            continue
        yield f"{name}_train", chunk[test_end:train_end]
        if train_ratio + test_ratio < 1:
            yield f"{name}_val", chunk[train_end:]
        elif left := len(chunk[train_end:]):
            warn(f"rounding leaves {left} of the images in no list")
        if test_ratio:
            yield f"{name}_test", chunk[:test_end]
