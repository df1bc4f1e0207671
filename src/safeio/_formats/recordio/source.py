"""Image records in RecordIO files."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import Any, Literal

from safeio import _core
from safeio._base.arguments import Path, as_list, flag
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import warn
from safeio._base.wording import first_few
from safeio._formats.labels import LabelledSource, LabelWidth, label_options
from safeio._storage import files as stored
from safeio._storage.paths import existing_path, existing_paths, storage_error
from safeio._storage.terms import Fetching
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import ConfigError, FormatError

_KEPT_FROM_SCANS = 256 << 20  # By the core, for the first epoch.
_INDEX_BYTES = 1 << 20  # So much of a remote index comes with its opening.


class RecordSource(LabelledSource):
    """Images and labels in MXNet's RecordIO format. The fields are `data` and `label`.

    Args:
        path: A .rec file, a list of them, or a folder of them. Each may be a URL.
        index: The .idx of each file. By default the one beside it is used if it is there. With
            False, the files are scanned instead.
        label_dtype: int32, int64, float32 or float64. By default a single label is int64, and
            several are float32.
        label_width: Labels a record, or "varying". By default it is told from the records.
        checksums: Whether records that have one, as those of `safeio pack` do, are verified.
        storage_options: For a URL: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, but also for what opening a URL fetches.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        index: Path | Sequence[Path | None] | Literal[False] | None = None,
        *,
        label_dtype: Any = None,
        label_width: LabelWidth = None,
        checksums: bool = True,
        storage_options: StorageOptions = None,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        fetching = Fetching(storage_options, cache_dir, cache_dir_size)
        files = find_all_record_files(path, storage_options)
        if not files:
            raise ConfigError("path is an empty list")
        indexes = find_index_files(files, index, storage_options)
        pairs = list(zip(files, indexes, strict=True))
        if index is not False and cache_dir is None:
            _warn_of_downloads([f for f, i in pairs if is_url(f) and not i])
        with fetching.opening(files):
            self._records = _core.recordio.RecordSource(
                [(os.fsencode(f), os.fsencode(i) if i else None) for f, i in pairs],
                label_options(label_dtype, label_width),
                native_limits(limits),
                flag("checksums", checksums),
            )
        self._terms = fetching.terms
        super().__init__(
            self._records,
            limits,
            path=files,
            index=False if index is False else indexes,
            label_dtype=label_dtype,
            label_width=label_width,
            **({} if checksums else {"checksums": False}),
            **fetching.arguments,
        )


def _warn_of_downloads(unindexed: list[str]) -> None:
    if (size := sum(map(stored.getsize, unindexed))) > _KEPT_FROM_SCANS:
        warn(
            f"{unindexed[0]} has no index, so opening fetches {size / 1e6:,.0f} MB, and the first "
            "epoch fetches them again: put the .idx of `safeio index` beside it, or pass "
            "cache_dir= to RecordSource"
        )


def find_all_record_files(path: Any, storage_options: StorageOptions = None) -> list[str]:
    entries = existing_paths("path", as_list(path), storage_options)
    return [file for entry in entries for file in find_record_files(entry)]


def find_record_files(path: Path) -> list[str]:
    absolute = existing_path("path", path)
    if not stored.isdir(absolute):
        return [absolute]
    try:
        names = sorted(name for name in stored.listdir(absolute) if not name.startswith("."))
        paths = [os.path.join(absolute, name) for name in names]
        files = list(itertools.compress(paths, stored.each(holds_records, paths)))
    except OSError as error:
        raise storage_error("read the folder", error.filename, error) from None
    if not files:
        found = first_few(names) or "nothing"
        raise FormatError(
            f"the folder has no RecordIO file; it holds {found}",
            path=absolute,
            hint="for a folder of images, use safeio.FolderSource",
        )
    return existing_paths("path", files) if is_url(absolute) else files


def holds_records(path: str) -> bool:
    if path.lower().endswith(".rec"):
        return is_url(path) or not os.path.isdir(path)  # A damaged one must raise.
    if (found := stored.found_file(path)) is None:
        return False
    with stored.open(found) as file:
        return _core.identify(file.read(4)) == _core.Content.RECORDIO


def find_index_files(
    files: list[str], index: Any, storage_options: StorageOptions = None
) -> list[str | None]:
    if index is False:
        return [None] * len(files)
    given = [None] * len(files) if index is None else as_list(index)
    if len(given) != len(files):
        raise ConfigError(f"index names {len(given)} files, but path has {len(files)}")

    def find(pair: tuple[str, Any]) -> str | None:
        file, entry = pair
        if entry is None:
            return index_beside(file)
        return existing_path("index", entry, storage_options)

    each = stored.at_once if any(map(is_url, files)) else map
    return list(each(find, zip(files, given, strict=True)))


def index_beside(file: str) -> str | None:
    stem, extension = os.path.splitext(file)
    # The index beside "train.001" or "train.bak" is likely to be another file's.
    candidates = [stem + ".idx"] if extension.lower() == ".rec" else []
    found = (stored.found_file(path, count=_INDEX_BYTES) for path in [*candidates, file + ".idx"])
    return next(filter(None, found), None)
