"""The fields of a file when none are named."""

from __future__ import annotations

import collections
import dataclasses
import math
import re

from safeio._formats.hdf5.headers import DatasetInfo, Layout, listed
from safeio.errors import SchemaError

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_MANY = 8  # So many groups that look alike are no coincidence, whatever their names.


@dataclasses.dataclass(frozen=True)
class Repeats:
    """Groups that hold the same datasets, or numbered datasets, and so may be a sample each.

    Attributes:
        patterns: A field for each of those datasets.
        certain: Whether a group is no table of rows, and so must be a sample.
    """

    patterns: dict[str, str]
    count: int
    certain: bool

    def advice(self) -> str:
        what = "datasets" if next(iter(self.patterns.values())).endswith("*") else "groups"
        return (
            f"if each of the file's {self.count:,} {what} is a sample, pass fields={self.patterns}"
        )


def default_names(path: str, datasets: list[DatasetInfo]) -> list[str]:
    """The datasets with rows of numbers or, only if there are none, members and strings."""
    with_rows = [
        info
        for info in _without_dimensions(datasets)
        # An unreadable one must raise, not be passed over. MATLAB's scalars are 1x1.
        if info.layout is Layout.UNREADABLE
        or (
            info.shape and not info.holds and not (info.matlab_class and math.prod(info.shape) == 1)
        )
    ]
    if not with_rows:
        raise SchemaError(
            f"the file has no dataset with rows of numbers; it has {listed(datasets)}", path=path
        )
    return [info.name for info in [i for i in with_rows if _is_plain(i)] or with_rows]


def find_repeats(datasets: list[DatasetInfo]) -> Repeats | None:
    usable = [info for info in datasets if not info.holds and _is_plain(info) and not info.scale]
    # By the path up to a star, then by the path after it, then by what the star stands for.
    alike: dict[str, dict[str, dict[str, DatasetInfo]]] = collections.defaultdict(
        lambda: collections.defaultdict(dict)
    )
    for info in usable:
        parts = info.name.split("/")
        for depth, part in enumerate(parts):
            alike["/".join([*parts[:depth], "*"])]["/".join(parts[depth + 1 :])][part] = info
    if not alike:
        return None
    start, rests = max(alike.items(), key=lambda item: max(map(len, item[1].values())))
    count = max(map(len, rests.values()))
    common = {rest: found for rest, found in rests.items() if 2 * len(found) > count}
    names = max(common.values(), key=len)
    numbered = len({re.sub(r"\d+", "", name) for name in names}) == 1
    covered = sum(map(len, common.values()))
    if count < (3 if numbered else _MANY) or 2 * covered < len(usable):
        return None
    firsts = [next(iter(found.values())) for found in common.values()]
    if "" in common:  # Many datasets with one axis are the columns of a table.
        many = numbered and count >= _MANY and len(names[next(iter(names))].shape) > 1
        return Repeats({"data": start}, count, False) if many else None
    one_group = [found.get(next(iter(names))) for found in common.values()]
    lengths = {info.shape[0] for info in one_group if info and info.shape}
    has_scalar = not all(info.shape for info in firsts)
    certain = len(lengths) != 1 or (has_scalar and count >= _MANY)
    return Repeats({rest: f"{start}/{rest}" for rest in common}, count, certain)


def _is_plain(info: DatasetInfo) -> bool:
    return not (info.member or info.is_text or info.opaque)


def _without_dimensions(datasets: list[DatasetInfo]) -> list[DatasetInfo]:
    """netCDF stores a dimension as a dataset. Of those that have values, only that of the samples
    says something about each sample."""
    datasets = [info for info in datasets if not info.scale.startswith(_BARE_DIMENSION)]
    bounds = {
        info.name[: info.name.rfind("/") + 1] + info.bounds for info in datasets if info.bounds
    }

    def is_axis(info: DatasetInfo) -> bool:
        return bool(info.scale) and info.dimension is not None

    variables = [i for i in datasets if i.shape and not is_axis(i) and i.name not in bounds]
    if not variables or not any(map(is_axis, datasets)):
        return datasets
    firsts = {info.first_dimension for info in variables}
    return [
        info
        for info in datasets
        if info.name not in bounds and (not is_axis(info) or firsts == {info.dimension})
    ]
