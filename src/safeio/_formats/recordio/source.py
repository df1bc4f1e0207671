"""Image records in RecordIO files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from safeio import _core
from safeio._base.arguments import Path, as_list, flag
from safeio._base.limits import Limits, native_limits
from safeio._formats.labels import LabelledSource, LabelWidth, label_options
from safeio._storage.paths import existing_path, storage_error
from safeio.errors import ConfigError, FormatError


class RecordSource(LabelledSource):
    """Images and labels in MXNet's RecordIO format. The fields are `data` and `label`.

    Args:
        path: A .rec file, a list of them, or a folder of them.
        index: The .idx of each file. By default the one beside it is used if it is there. With
            False, the files are scanned instead.
        label_dtype: int32, int64, float32 or float64. By default a single label is int64, and
            several are float32.
        label_width: Labels a record, or "varying". By default it is told from the records.
        checksums: Whether records that have one, as those of `safeio pack` do, are verified.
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
        limits: Limits | None = None,
    ) -> None:
        files = [file for entry in as_list(path) for file in find_record_files(entry)]
        if not files:
            raise ConfigError("path is an empty list")
        indexes = find_index_files(files, index)
        self._records = _core.recordio.RecordSource(
            [
                (os.fsencode(f), os.fsencode(i) if i else None)
                for f, i in zip(files, indexes, strict=True)
            ],
            label_options(label_dtype, label_width),
            native_limits(limits),
            flag("checksums", checksums),
        )
        super().__init__(
            self._records,
            limits,
            path=files,
            index=False if index is False else indexes,
            label_dtype=label_dtype,
            label_width=label_width,
            **({} if checksums else {"checksums": False}),
        )


def find_record_files(path: Path) -> list[str]:
    absolute = existing_path("path", path)
    if not os.path.isdir(absolute):
        return [absolute]
    try:
        names = sorted(name for name in os.listdir(absolute) if not name.startswith("."))
        files = [f for name in names if holds_records(f := os.path.join(absolute, name))]
    except OSError as error:
        raise storage_error("read the folder", error.filename, error) from None
    if not files:
        found = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "") or "nothing"
        raise FormatError(
            f"the folder has no RecordIO file; it holds {found}",
            path=absolute,
            hint="for a folder of images, use safeio.FolderSource",
        )
    return files


def holds_records(path: str) -> bool:
    if path.lower().endswith(".rec"):
        return not os.path.isdir(path)  # A damaged one must raise, not be passed over.
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _core.identify(file.read(4)) == _core.Content.RECORDIO


def find_index_files(files: list[str], index: Any) -> list[str | None]:
    if index is False:
        return [None] * len(files)
    given = [None] * len(files) if index is None else as_list(index)
    if len(given) != len(files):
        raise ConfigError(f"index names {len(given)} files, but path has {len(files)}")
    return [
        index_beside(file) if entry is None else existing_path("index", entry)
        for file, entry in zip(files, given, strict=True)
    ]


def index_beside(file: str) -> str | None:
    stem, extension = os.path.splitext(file)
    # The index beside "train.001" or "train.bak" is likely to be another file's.
    candidates = [stem + ".idx"] if extension.lower() == ".rec" else []
    return next((path for path in [*candidates, file + ".idx"] if os.path.isfile(path)), None)
