"""Finds the datasets behind each field."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from safeio._base.arguments import Path
from safeio._base.limits import Limits
from safeio._base.near_names import near_names
from safeio._formats.hdf5.files import hdf5_files
from safeio._formats.hdf5.headers import DatasetInfo, Layout, describe_file, listed
from safeio._storage.files import at_once
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import ConfigError, SchemaError

Fields = str | Sequence[str] | Mapping[str, str | tuple[Path | Sequence[Path], str]]


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a field is stored: in one dataset of each of some files."""

    files: list[str]
    dataset: str


def places_of(
    fields: Fields, files: list[str], limits: Limits | None, storage_options: StorageOptions = None
) -> dict[str, Place]:
    """Checks the `fields` argument. `files` are where a field is unless it says otherwise."""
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
            own_files = hdf5_files(
                f"the path of the field {name!r}", value[0], limits, storage_options
            )
            places[_name(name)] = Place(own_files, _name(value[1]))
        else:
            places[_name(name)] = Place(files, _name(value))
    return places


def are_patterns(places: dict[str, Place], limits: Limits | None) -> bool:
    """Whether the fields name a dataset for each sample, as "*/image" does."""
    starred = [
        place
        for place in places.values()
        if "*" in place.dataset and not describe_file(place.files[0], [place.dataset], limits)
    ]
    if not starred:
        return False
    first, stars = starred[0], starred[0].dataset.count("*")
    for place in places.values():
        if any(part.count("*") > 1 for part in place.dataset.split("/")):
            raise ConfigError(f"fields has {place.dataset!r}, with two stars in one name")
        if place.dataset.count("*") != stars or place.files != first.files:
            raise ConfigError(
                f"fields has {first.dataset!r}, which stands for a dataset for each sample, so "
                f"{place.dataset!r} must have as many stars, and be in the same files"
            )
    return True


def datasets_of(
    places: dict[str, Place], limits: Limits | None, *, unpack: bool
) -> dict[str, list[DatasetInfo]]:
    """Each field's dataset in each of its files. Every one exists, and has rows."""
    wanted: dict[str, dict[str, None]] = {}
    for place in places.values():
        for file in place.files:
            wanted.setdefault(file, {})[place.dataset] = None
    found: dict[tuple[str, str], DatasetInfo] = {}
    each = at_once if any(map(is_url, wanted)) else map
    described = each(lambda f: describe_file(f, list(wanted[f]), limits, unpack=unpack), wanted)
    for (file, names), infos in zip(wanted.items(), described, strict=True):
        found |= {(file, info.name): info for info in infos}
        for name in names:
            if (file, name) not in found:
                raise missing_dataset(file, name, limits, other_files=len(wanted) > 1)
            _check_usable(found[file, name], limits)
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
    whole = next((i for i in present.values() if name.lstrip("/").startswith(i.name + "/")), None)
    if whole and whole.layout is Layout.SPARSE:
        hint = f"that is part of a sparse MATLAB matrix; name {whole.name!r}, which comes dense"
    elif inside:
        hint = f"{name!r} is a group; name a dataset in it, such as {inside[0]!r}"
    elif other_files and not near:
        hint = (
            "every file of a list must have every field; for a field in a file of its own, pass "
            f"fields={{..., {name!r}: (its_file, {name!r})}}"
        )
    have = listed([present[other] for other in near + others])
    return SchemaError(
        f"the file has no dataset {name!r}; it has {have}", path=path, dataset=name, hint=hint
    )


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ConfigError(
            f"fields must name each dataset by a string, or by (file, string), not {value!r}"
        )
    return value


def _check_usable(info: DatasetInfo, limits: Limits | None) -> None:
    if info.holds:
        cause = f"the dataset holds {info.holds}, not numbers"
        hint = "leave it out of fields, or store it as a numeric array"
        inside = info.name.strip("/") + "/"
        members = [m for m in describe_file(info.path, None, limits) if m.name.startswith(inside)]
        hint = f"name its members: {listed(members)}" if members else hint
    elif not info.shape:
        cause, hint = "the dataset is a single value, with no rows", "leave it out of fields"
    else:
        return
    raise SchemaError(cause, path=info.path, dataset=info.name, hint=hint)
