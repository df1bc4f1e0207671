"""Which of a table's columns holds its images, and where their files are."""

from __future__ import annotations

import functools
import os
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from safeio import _core
from safeio._base.arguments import Path
from safeio._formats.folder.class_folders import has_image_name
from safeio._formats.forms import Kind
from safeio._formats.table.columns import Cells, Column
from safeio._storage.files import count_files
from safeio._storage.paths import root_folder
from safeio._storage.urls import StorageOptions, is_url, lent_access
from safeio.errors import MissingFileError

_PROBES = 64
_MOST_SUBFOLDERS = 100  # That are searched for a better root to suggest.
_USUAL_NAMES = ("data", "image", "img", "file", "filename", "file_name", "path", "image_path")
_OTHER_ROLES = ("mask", "label", "annot", "seg", "depth", "target")


def image_column(columns: Mapping[Hashable, Column]) -> Hashable:
    """The likeliest by its content, and then by its name. Of equals, the first."""

    def likelihood(key: Hashable) -> tuple[bool, ...]:
        column, name = columns[key], str(key).lower()
        return (
            _holds_images(column),
            column.form.shape != (),
            name in _USUAL_NAMES,
            not any(role in name for role in _OTHER_ROLES),
            column.form.kind is Kind.FILE,
        )

    return max(columns, key=likelihood)


class Root(NamedTuple):
    """How the paths in cells are reached.

    Attributes:
        table: The file that has them, if any.
        remote: Whether those of the images are URLs.
    """

    folder: str
    table: str | None
    options: StorageOptions
    remote: bool = False

    def native(self) -> tuple[bytes, bytes]:
        access = lent_access(self.options, self.table or "", self.folder)
        return os.fsencode(os.path.join(self.folder, "")), access


def find_root(
    column: Column, *, given: Path | None, table: str | None, options: StorageOptions
) -> Root:
    """A table none of whose files exist is an error."""
    places = [os.path.dirname(table or "") or os.getcwd(), os.getcwd()]
    roots = [
        root_folder("root", place, options)
        for place in (dict.fromkeys(places) if given is None else [given])
    ]
    if column.form.kind is not Kind.TEXT:
        return Root(roots[0], table, options)
    rows = _spread(column)
    if not (names := [name for name in column.texts(rows) if not is_url(name)]):
        return Root(roots[0], table, options, remote=len(rows) > 0)

    @functools.cache
    def found(folder: str, extension: str = "") -> int:
        paths = [os.path.join(folder, name + extension) for name in names]
        return count_files(paths) if all(map(is_url, paths)) else sum(map(os.path.isfile, paths))

    if found(best := max(roots, key=found)):
        return Root(best, table, options, is_url(os.path.join(best, names[0])))
    nearby = list(roots)
    if not is_url(roots[0]):
        inside = sorted(next(os.walk(roots[0]), ("", [], []))[1])[:_MOST_SUBFOLDERS]
        nearby += [*(os.path.join(roots[0], name) for name in inside), os.path.dirname(roots[0])]
    better = list(filter(found, nearby))
    hint = f"pass root={better[0]!r}" if better else None
    for extension in (".jpg", ".png"):
        if not hint and any(found(folder, extension) for folder in nearby):
            hint = f"the names lack their {extension!r}: add it to the column"
    raise MissingFileError(
        f"the column {column.name!r} is taken for the images' paths, but none of the {len(names)} "
        f"that were looked for is in {' or '.join(roots)}, such as {names[0]!r:.200}",
        path=table,
        record=int(rows[0]),
        dataset=column.name,
        suggestions=better,
        hint=hint
        or "pass root=, the folder from which the paths start; or, in fields=, name the "
        "images' column first",
    )


def _spread(column: Column) -> np.typing.NDArray[np.int64]:
    good = np.flatnonzero(column.good)
    return good[np.linspace(0, len(good) - 1, min(len(good), _PROBES)).astype(np.int64)]


def _holds_images(column: Column) -> bool:
    if column.form.kind is Kind.NUMBERS:
        return len(column.form.shape) == 3 and column.form.dtype == np.uint8
    if column.form.kind is Kind.TEXT:
        return any(map(has_image_name, column.texts(_spread(column))))
    assert isinstance(column.values, Cells)
    if column.names_file is not None and (column.names_file.any() or not len(column)):
        return True
    cells = column.values.take(_spread(column))
    return any(_core.identify(cell[:4096]) == _core.Content.IMAGE for cell in cells.each())
