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

_MOST_LISTED = 20


class Layout(str, enum.Enum):
    CONTIGUOUS = "contiguous"
    CHUNKED = "chunked"
    COMPACT = "compact"
    VIRTUAL = "virtual"
    EXTERNAL = "external"
    SPARSE = "sparse"
    UNREADABLE = "unreadable"


@dataclasses.dataclass(frozen=True)
class DatasetInfo:
    """One dataset's header.

    Attributes:
        path, name: The file, and the dataset's path in it.
        shape: As stored.
        dtype: In native byte order. None if the dataset holds neither numbers nor strings.
        holds: In that case what it holds, such as "compound records", or why it is unreadable.
        cell: The further axes of elements that are themselves arrays.
        varying: Whether each element is a sequence of any length.
        filters: Their names, in the order in which they were applied.
        matlab_class: Such as "double", for a variable of a .mat file; else empty.
        member: Whether it is a member of a compound dataset.
        opaque: Whether its type is opaque, and so comes as bytes.
        scale: If it is a dimension scale, its name as such.
        bounds: The variable that holds the edges of a netCDF coordinate's cells.
        dimension, first_dimension: netCDF's numbers for it as a dimension, and for its first axis.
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
    member: bool
    opaque: bool
    scale: str
    bounds: str
    dimension: int | None
    first_dimension: int | None

    @property
    def is_text(self) -> bool:
        return self.dtype is not None and self.dtype.kind == "U"

    def __str__(self) -> str:
        return f"{self.name!r} {self.shape}"


def describe_file(
    path: str,
    names: Sequence[str] | None = None,
    limits: Limits | None = None,
    *,
    unpack: bool = False,
) -> list[DatasetInfo]:
    """All the datasets of a file, by name, with their members; or those of `names` that it has."""
    _find_plugins()
    wanted = None if names is None else [os.fsencode(name) for name in names]
    headers = _core.hdf5.read_headers(os.fsencode(path), wanted, unpack, native_limits(limits))
    return [DatasetInfo(path=path, layout=Layout(h.pop("layout")), **h) for h in headers]


def listed(datasets: list[DatasetInfo]) -> str:
    words = ", ".join(
        f"{info}, which holds {info.holds}" if info.holds else str(info)
        for info in datasets[:_MOST_LISTED]
    )
    more = len(datasets) - _MOST_LISTED
    return f"{words} and {more:,} more" if more > 0 else words or "no dataset at all"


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
