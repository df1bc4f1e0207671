"""What the datasets of an HDF5 file are, whether or not they agree."""

from __future__ import annotations

import dataclasses
import enum
import functools
import importlib.util
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.limits import Limits, native_limits


class Layout(str, enum.Enum):
    CONTIGUOUS = "contiguous"
    CHUNKED = "chunked"
    COMPACT = "compact"
    VIRTUAL = "virtual"
    EXTERNAL = "external"
    UNREADABLE = "unreadable"


@dataclasses.dataclass(frozen=True)
class DatasetInfo:
    """One dataset's header.

    Attributes:
        path, name: The file, and the dataset's path in it.
        shape: As stored.
        dtype: In native byte order. None if the dataset holds no numbers.
        holds: In that case what it holds instead, such as "strings", or why it is unreadable.
        cell: The further axes of elements that are themselves arrays.
        varying: Whether each element is a sequence of any length.
        filters: Their names, in the order in which they were applied.
        matlab_class: Such as "double", for a variable of a .mat file; else empty.
    """

    path: str
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    holds: str
    cell: tuple[int, ...]
    varying: bool
    layout: Layout
    chunks: tuple[int, ...] | None
    filters: tuple[str, ...]
    matlab_class: str

    def __str__(self) -> str:
        return f"{self.name!r} {self.shape}"


def describe_file(
    path: str, names: Sequence[str] | None = None, limits: Limits | None = None
) -> list[DatasetInfo]:
    """All the datasets of a file, by name; or those of `names` that it has."""
    _find_plugins()
    wanted = None if names is None else [os.fsencode(name) for name in names]
    headers = _core.hdf5.read_headers(os.fsencode(path), wanted, native_limits(limits))
    return [DatasetInfo(path=path, layout=Layout(h.pop("layout")), **h) for h in headers]


def library_version() -> str:
    """The version of the HDF5 library that safeio is linked to."""
    return _core.hdf5.library_version()


@functools.cache
def _find_plugins() -> None:
    """Importing hdf5plugin would register its filters with h5py's copy of HDF5, not with ours."""
    try:
        package = importlib.util.find_spec("hdf5plugin")
    except (ImportError, ValueError):
        return
    for folder in (package and package.submodule_search_locations) or ():
        if os.path.isdir(plugins := os.path.join(folder, "plugins")):
            _core.hdf5.add_plugin_folder(os.fsencode(plugins))
