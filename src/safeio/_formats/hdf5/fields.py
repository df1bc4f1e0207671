"""Finds the datasets behind each field."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from safeio._base.arguments import Path
from safeio._base.limits import Limits
from safeio._base.near_names import near_names
from safeio._formats.hdf5.files import hdf5_files
from safeio._formats.hdf5.headers import DatasetInfo, Layout, describe_file
from safeio.errors import ConfigError, SchemaError

Fields = str | Sequence[str] | Mapping[str, str | tuple[Path | Sequence[Path], str]]

_MOST_LISTED = 20


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a field is stored: in one dataset of each of some files."""

    files: list[str]
    dataset: str


def places_of(fields: Fields | None, files: list[str], limits: Limits | None) -> dict[str, Place]:
    """Checks the `fields` argument. `files` are where a field is unless it says otherwise."""
    if fields is None:
        fields = _default_names(files[0], limits)
    if not isinstance(fields, Mapping):
        names = [fields] if isinstance(fields, str) else fields
        if isinstance(names, set | frozenset) or not hasattr(names, "__iter__"):
            raise ConfigError(f"fields must be a list of names or a dict, not {fields!r}")
        names = [_name(name) for name in names]
        if len(set(names)) < len(names):
            raise ConfigError(f"fields names a dataset twice: {names}")
        fields = {name: name for name in names}
    if not fields:
        raise ConfigError("fields is empty", hint="leave it out to take every dataset")
    places = {}
    for name, value in fields.items():
        if isinstance(value, tuple | list) and len(value) == 2:
            own_files = hdf5_files(f"the path of the field {name!r}", value[0], limits)
            places[_name(name)] = Place(own_files, _name(value[1]))
        else:
            places[_name(name)] = Place(files, _name(value))
    return places


def datasets_of(places: dict[str, Place], limits: Limits | None) -> dict[str, list[DatasetInfo]]:
    """Each field's dataset in each of its files. Every one exists, and has rows of numbers."""
    wanted: dict[str, dict[str, None]] = {}
    for place in places.values():
        for file in place.files:
            wanted.setdefault(file, {})[place.dataset] = None
    found: dict[tuple[str, str], DatasetInfo] = {}
    for file, names in wanted.items():
        found |= {(file, info.name): info for info in describe_file(file, list(names), limits)}
        for name in names:
            if (file, name) not in found:
                raise missing_dataset(file, name, limits, other_files=len(wanted) > 1)
            _check_usable(found[file, name])
    return {
        name: [found[file, place.dataset] for file in place.files] for name, place in places.items()
    }


def missing_dataset(
    path: str, name: str, limits: Limits | None, *, other_files: bool = False
) -> SchemaError:
    present = {info.name: info for info in describe_file(path, None, limits)}
    near = near_names(name.strip("/"), present)
    others = [other for other in present if other not in near]
    inside = [other for other in present if other.startswith(name.strip("/") + "/")]
    hint = f"did you mean {near[0]!r}?" if near else None
    if inside:
        hint = f"{name!r} is a group; name a dataset in it, such as {inside[0]!r}"
    elif other_files and not near:
        hint = (
            "every file of a list must have every field; for a field in a file of its own, pass "
            f"fields={{..., {name!r}: (its_file, {name!r})}}"
        )
    listed = _listed([present[other] for other in near + others])
    return SchemaError(
        f"the file has no dataset {name!r}; it has {listed}", path=path, dataset=name, hint=hint
    )


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ConfigError(
            f"fields must name each dataset by a string, or by (file, string), not {value!r}"
        )
    return value


def _listed(datasets: list[DatasetInfo]) -> str:
    listed = ", ".join(
        f"{info}, which holds {info.holds}" if info.holds else str(info)
        for info in datasets[:_MOST_LISTED]
    )
    more = len(datasets) - _MOST_LISTED
    return f"{listed} and {more:,} more" if more > 0 else listed or "no dataset at all"


def _default_names(path: str, limits: Limits | None) -> list[str]:
    datasets = describe_file(path, None, limits)
    usable = [
        info
        for info in datasets
        # An unreadable one must raise, not be passed over. MATLAB's scalars are 1x1.
        if info.layout is Layout.UNREADABLE
        or (
            info.shape and not info.holds and not (info.matlab_class and math.prod(info.shape) == 1)
        )
    ]
    if not usable:
        raise SchemaError(
            f"the file has no dataset with rows of numbers; it has {_listed(datasets)}", path=path
        )
    return [info.name for info in usable]


def _check_usable(info: DatasetInfo) -> None:
    if info.holds:
        cause = f"the dataset holds {info.holds}, not numbers"
        hint = "leave it out of fields, or store it as a numeric array"
    elif not info.shape:
        cause, hint = "the dataset is a single value, with no rows", "leave it out of fields"
    else:
        return
    raise SchemaError(cause, path=info.path, dataset=info.name, hint=hint)
