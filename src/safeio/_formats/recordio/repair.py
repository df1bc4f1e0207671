"""Makes a sound copy of a damaged .rec, or only a new index for it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any

from safeio._base.arguments import Path, path_text
from safeio._base.notices import warn
from safeio._base.wording import counted
from safeio._formats.entry import Format, Target
from safeio._formats.recordio.index import Index
from safeio._formats.recordio.layout import Layout
from safeio._formats.recordio.packed_set import PackedSet
from safeio._formats.recordio.source import index_beside
from safeio._formats.sidecars import classes_path, read_classes, sidecar
from safeio._formats.writable import Checker, Outcome
from safeio._storage.drafts import require_writable, write_whole
from safeio._storage.files import isdir
from safeio._storage.paths import existing_path
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, DataError, FormatError


def repair(
    entry: Format,
    path: Path,
    output: Path,
    force: bool,
    checker: Checker,
    copying: Callable[[int, int], object],
) -> Outcome:
    """Copies each record that decodes in full, and InsightFace's metadata, with its key."""
    records = _one_file(path)
    index = index_beside(records)
    inputs = [records, sidecar(records, ".idx"), records + ".idx", classes_path(records)]
    packed = PackedSet(output, inputs, force)
    layout = Layout(records)
    keys = layout.keys(index)
    arguments = {"index": False, "label_dtype": "float64", "label_width": "varying"}
    dropped, samples = checker(Target(entry, records, {"path": records, **arguments}))
    for error in dropped:
        if error.offset is None:  # Nothing says which record is at fault.
            raise error
    if len(dropped) == samples:
        return Outcome(0, [], dropped)
    bad = {error.offset for error in dropped}
    with packed:
        for done, (offset, key) in enumerate(zip(layout.records.tolist(), keys, strict=True), 1):
            if offset not in bad:
                packed.write(layout.read(offset), key)
            copying(done, len(keys))
        outcome = packed.finish(read_classes(records), _each_record(dropped, layout, index))
    if dropped and outcome.records > samples - len(dropped):
        warn(
            "the key ranges in InsightFace's metadata still span the dropped records; safeio "
            "reads the copy, but code that asks for every key in a range must allow for gaps"
        )
    return outcome


def _each_record(
    dropped: list[DataError], layout: Layout, index_path: str | None
) -> list[DataError]:
    """An error for each record that is lost, where `dropped` has one for a whole damaged span."""
    lost: dict[int, range] = {}
    if index_path is not None:
        with contextlib.suppress(DataError):  # Finding the keys has warned of it.
            lost = layout.lost(index := Index(index_path))
    if spans := sum(error.offset not in lost for error in layout.damage()):
        warn(
            f"no index tells how many records were in {counted(spans, 'damaged span')}; "
            "each counts as one"
        )
    errors = list(dropped)
    told = {error.offset for error in dropped}
    for start, places in lost.items():
        cause = f"the record is one of {len(places):,} that were lost from byte {start:,} on"
        for place in places[start in told :]:
            key = index.key(place)
            where: dict[str, Any] = {
                "offset": int(index.offsets[place]),
                "key": int(key) if key.isdecimal() else key,
            }
            errors.append(FormatError(cause, path=layout.path, **where))
    return sorted(errors, key=lambda error: error.offset or 0)


def rebuild_index(path: Path, output: Path | None, force: bool) -> Outcome:
    """Writes an .idx of a file's whole records, of any kind. The problems are its damaged spans."""
    records = _one_file(path)
    old = index_beside(records)
    index = path_text("the output", output or old or sidecar(records, ".idx"))
    if output is None and is_url(records):  # For the user to upload.
        index = os.path.basename(index)
    require_writable([index], [records], force)
    layout = Layout(records)
    damage = list(layout.damage())
    if not len(layout.records):
        return Outcome(0, [], damage)
    lines = zip(layout.keys(old), layout.records.tolist(), strict=True)
    write_whole(index, os.fsencode("".join(f"{key}\t{offset}\n" for key, offset in lines)))
    return Outcome(len(layout.records), [index], damage)


def _one_file(path: Path) -> str:
    absolute = existing_path("the input", path)
    if isdir(absolute):
        raise ConfigError(
            f"{os.fspath(path)} is a folder, but this command takes one .rec file",
            hint="`safeio pack --skip-bad` makes a .rec of a folder's good images",
        )
    return absolute
