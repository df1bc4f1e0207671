"""Lists of files, and the small texts that lie beside annotations."""

from __future__ import annotations

import os
from collections.abc import Iterator

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._formats.folder.class_folders import visible_entries


def files_under(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The paths from `folder` of its files at any depth, but for hidden ones, in a fixed order."""
    identity = os.path.realpath(folder)
    if identity in above:  # A link that leads back has nothing new.
        return
    folders, files = visible_entries(folder)
    yield from files
    for name in folders:
        inner = files_under(os.path.join(folder, name), (*above, identity))
        yield from (f"{name}/{file}" for file in inner)


def lines_of(path: str, limits: Limits | None) -> list[str]:
    """The lines that aren't blank, stripped."""
    return [line for _, line in _core.read_lines(os.fsencode(path), native_limits(limits))]


def stem(name: str) -> str:
    return os.path.splitext(name)[0]
