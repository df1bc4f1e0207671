"""Opens a list of images, and finds where its images are."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._formats.labels import LabelWidth
from safeio._formats.probe import Probe
from safeio._storage import files
from safeio._storage.spellings import Spellings, case_notices
from safeio._storage.urls import is_url, path_from
from safeio.errors import FormatError, MissingFileError

_PROBES = 64  # Images that are looked for on opening a list.
_MOST_TITLES = 8
_MOST_SUBFOLDERS = 100  # That are searched for a better root to suggest.


def open_list(
    path: str, root: str | None, label_width: LabelWidth, limits: Limits | None, access: bytes
) -> tuple[_core.folder.ImageList, str, list[tuple[str, str]]]:
    """Its entries, the folder from which their paths start, and notices."""
    width = 0 if isinstance(label_width, str) else label_width or 0
    images = _read_list(path, width, limits)
    spellings = Spellings()
    found = _find_root(images, path, root, spellings, access)
    notices = []
    if count := _titles(images, found):
        first, last = images.linenos[[0, count - 1]].tolist()
        told = f"line {first}, which starts {images.name(0)!r}, names no file"
        notices.append(("title", f"in {path}, {told}, and is taken for a title"))
        images = _read_list(path, width, limits, last + 1)
    return images, found, notices + _respell(images, path, found, spellings)


def _titles(images: _core.folder.ImageList, root: str) -> int:
    """How many of the first entries are such as "Survey 2021", which only the disk can tell."""
    for count in range(min(len(images), _MOST_TITLES)):
        name = images.name(count)
        if not re.fullmatch(r"[^./]+", name) or _is_there(os.path.join(root, name)):
            rest = map(images.name, _spread(range(count, len(images))))
            return count if count and all("." in name for name in rest if name) else 0
    return 0


def _is_there(path: str) -> bool:
    return files.isfile(path) if is_url(path) else os.path.lexists(path)


def _spread(positions: Any) -> list[int]:
    count = min(len(positions), _PROBES)
    return [int(positions[i * len(positions) // count]) for i in range(count)]


def _respell(
    images: _core.folder.ImageList, path: str, root: str, spellings: Spellings
) -> list[tuple[str, str]]:
    """If some names are right only on Windows or macOS, gives every file its name on this disk."""
    if is_url(root):
        return []
    probes = map(images.name, _spread(range(len(images))) + _spread(images.not_ascii()))
    absent = (name for name in probes if not os.path.lexists(os.path.join(root, name)))
    if not any(spellings.find(root, name) for name in absent):
        return []
    names = os.fsdecode(images.names()).split("\0")[:-1]
    listed = set(names)  # A file that has a line of its own is not what another line means.
    found = ((i, spellings.find(root, name)) for i, name in enumerate(names))
    new = {i: name for i, name in found if name and name not in listed}
    images.rename({i: os.fsencode(name) for i, name in new.items()})
    return case_notices(path, ((names[i], name) for i, name in new.items()))


def _read_list(
    path: str, label_width: int, limits: Limits | None, first_line: int = 0
) -> _core.folder.ImageList:
    try:
        return _core.folder.read_list(
            os.fsencode(path), native_limits(limits), label_width, first_line
        )
    except FormatError as error:
        error.hint = error.hint or (
            "use safeio.RecordSource"
            if Probe(path).content == _core.Content.RECORDIO
            else "FolderSource takes a folder of class folders, a .lst file or a map file"
        )
        raise


def _find_root(
    images: _core.folder.ImageList, path: str, root: str | None, spellings: Spellings, access: bytes
) -> str:
    """The root under which the images are. A list none of whose images exist is an error."""
    spread = _spread(range(len(images)))
    places = [i for i in spread if images.name(i)] or [int(images.label_counts.argmax())]

    def found(folder: str) -> int:
        return count(tuple(path_from(folder, images.name(i), access) for i in places))

    @functools.cache
    def count(paths: tuple[str, ...]) -> int:
        return files.count_files(paths) if is_url(paths[0]) else sum(map(os.path.exists, paths))

    beside = os.path.dirname(path)
    if root is not None:
        roots = [root]
    else:
        roots = [os.getcwd(), beside] if images.is_map else [beside, os.getcwd()]
    if found(best := max(roots, key=found)):
        return best
    for folder in roots:
        if any(spellings.find(folder, images.name(i)) for i in places):
            return folder

    nearby = [near for folder in dict.fromkeys([*roots, beside]) for near in _around(folder)]
    suggestions = list(dict.fromkeys(filter(found, nearby)))
    raise MissingFileError(
        f"the list's images are not in {' or '.join(dict.fromkeys(roots))}: none of the "
        f"{len(places)} that were looked for is there, such as {images.name(places[0])!r}",
        path=path,
        lineno=int(images.linenos[places[0]]),
        suggestions=suggestions,
        hint=f"pass root={suggestions[0]!r}"
        if suggestions
        else "pass root=, the folder from which the list's paths start",
    )


def _around(folder: str) -> list[str]:
    if is_url(folder):
        return [folder]
    inside: list[str] = next(os.walk(folder), (folder, [], []))[1]
    inside = [os.path.join(folder, name) for name in sorted(inside)[:_MOST_SUBFOLDERS]]
    return [folder, *inside, os.path.dirname(folder)]
