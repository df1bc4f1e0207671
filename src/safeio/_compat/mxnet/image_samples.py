"""Where `ImageIter` finds its labels and its encoded images."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import path_text
from safeio._base.limits import Limits
from safeio._base.notices import Notices
from safeio._compat.mxnet.keywords import Keywords
from safeio._compat.mxnet.recordio import MXIndexedRecordIO, MXRecordIO
from safeio._compat.mxnet.source import open_records, read_list
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import ConfigError, FormatError, SchemaError

Entries = dict[Any, tuple[NDArray[Any], str]]


def read_entries(path: Any, limits: Limits | None) -> tuple[Entries, dict[Any, dict[str, Any]]]:
    """Each id's labels and file, and the place of its line."""
    path, lines = read_list(path, limits)
    labels = np.split(lines.labels, np.cumsum(lines.label_counts))
    entries: Entries = {}
    places: dict[Any, dict[str, Any]] = {}
    for i, (key, lineno) in enumerate(zip(lines.ids.tolist(), lines.linenos.tolist(), strict=True)):
        if key in entries:
            cause = f"the id {key} is on line {places[key]['lineno']} too"
            raise FormatError(cause, path=path, lineno=lineno, hint="give each line its own id")
        entries[key], places[key] = (labels[i], lines.name(i)), {"path": path, "lineno": lineno}
    return entries, places


def take_list(imglist: Any) -> Entries:
    """The keys are MXNet's: the entries' numbers from 1, as text."""
    entries: Entries = {}
    for i, entry in enumerate(imglist):
        try:
            *labels, name = entry
            label = to_numpy(labels[0] if len(labels) == 1 else labels).astype(float).ravel()
            entries[str(i + 1)] = label, path_text("its file", name)
        except (TypeError, ValueError):
            cause = f"imglist[{i}] must be labels and then a path, not {entry!r}"
            raise ConfigError(cause) from None
    return entries


class Records:
    """The images of a .rec file, by the keys of its index or, without one, by position."""

    def __init__(self, path: Any, index: Any, label_width: int, limits: Limits | None) -> None:
        indexed = MXIndexedRecordIO(index, path, "r") if index else None
        self.reader = MXRecordIO(path, "r") if indexed is None else indexed
        files = Keywords(path_imgrec=[path], path_imgidx=index, limits=limits)
        source = open_records(files, "varying")
        self._native, self._notices = source._records, Notices()
        metadata = {offset for _, offset in self._native.metadata()}
        self._class_is_first = bool(metadata) and label_width == 1  # As in InsightFace's files.
        self._indexed = bool(index)
        self.positions: dict[Any, int] = {i: i for i in range(len(source))}
        if indexed is not None:  # The source has its samples in the order of the file.
            offsets = {key: at for key, at in indexed.idx.items() if at not in metadata}
            if len(offsets) != len(source):
                raise FormatError(
                    f"the index has {len(offsets):,} different keys for {len(source):,} images",
                    path=path_text("path_imgidx", index),
                    hint="leave path_imgidx out, or pack the images with ids that differ",
                )
            ranks = {at: rank for rank, at in enumerate(sorted(offsets.values()))}
            self.positions = {key: ranks[at] for key, at in offsets.items()}

    def read(self, key: Any, labels: Entries | None) -> tuple[Any, bytes]:
        """The label, which `labels` replaces, and the image's bytes."""
        (content, label), own_id, notices = self._native.read(self.positions[key])
        self._notices.give(notices)
        if labels is None:
            single = label.size == 1 or self._class_is_first
            return label.item(0) if single else label, content.tobytes()
        if (key := key if self._indexed else own_id) not in labels:
            hint = "give path_imglist the list that the records were packed from"
            raise SchemaError(f"the list has no line for the id {key}", hint=hint)
        return labels[key][0], content.tobytes()

    def place(self, key: Any) -> dict[str, Any]:
        return self._native.locate(self.positions[key])
