"""Opens the records and the labels that ImageRecordIter's keywords name."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._compat.mxnet.keywords import Keywords
from safeio._formats.recordio.source import RecordSource
from safeio._formats.recordio.writer import readable_path, writer_of
from safeio._formats.source import Source
from safeio._storage.paths import existing_path, existing_paths, located
from safeio.errors import FormatError, SchemaError


def open_source(k: Keywords) -> Source:
    if not k.path_imglist:
        return open_records(k, k.label_width)
    path, lines = read_list(_located(k, "path_imglist", k.path_imglist), k.limits, k.label_width)
    ids, counts = lines.ids, lines.label_counts
    if (short := np.flatnonzero(counts < k.label_width)).size:
        raise SchemaError(
            f"the line has {counts[short[0]]} of the {k.label_width} labels of label_width",
            path=path,
            lineno=int(lines.linenos[short[0]]),
        )
    # As in MXNet, a line's labels past label_width are left out.
    by_id = np.argsort(ids, kind="stable")
    places = (np.cumsum(counts) - counts)[by_id, None] + np.arange(k.label_width)
    labels = lines.labels[places].astype(np.float32)
    records = open_records(k, "varying")
    relabelled = _core.mxnet.relabel(records._native, os.fsencode(path), ids[by_id], labels)
    return Source(relabelled, k.limits, path=records._files())


def read_list(
    given: Any, limits: Limits | None, label_width: int = 0
) -> tuple[str, _core.folder.ImageList]:
    """The path that `path_imglist` gives, and its lines. A bad line is an error."""
    path = existing_path("path_imglist", given)
    lines = _core.folder.read_list(os.fsencode(path), native_limits(limits), label_width)
    Notices().give(lines.notices)
    if errors := lines.errors:
        raise errors[0]
    return path, lines


def open_records(k: Keywords, label_width: Any) -> RecordSource:
    named = [_located(k, "path_imgrec", path) for path in _split(k.path_imgrec)]
    paths = [readable_path("path_imgrec", path) for path in named]
    options: dict[str, Any] = {
        "label_dtype": "float32",
        "label_width": label_width,
        "limits": k.limits,
    }
    if k.path_imgidx and not any(map(writer_of, named)):
        indexes = existing_paths("path_imgidx", _split(k.path_imgidx), _storage_options(k))
        return RecordSource(paths, indexes, **options)
    try:
        return RecordSource(paths, **options)
    except FormatError as error:
        # An index that merely lies beside the file saves a scan, but MXNet would not mind it.
        if not (error.path or "").endswith(".idx"):
            raise
        return RecordSource(paths, False, **options)


def _storage_options(k: Keywords) -> Any:
    return getattr(k, "storage_options", None)  # Not every iterator takes them.


def _located(k: Keywords, name: str, path: Any) -> str:
    return located(name, path, _storage_options(k))


def _split(paths: Any) -> list[Any]:
    if isinstance(paths, str):
        return [path for path in paths.split(";") if path] or [paths]
    return list(paths) if isinstance(paths, list | tuple) else [paths]
