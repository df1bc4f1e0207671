"""Packs image files into a .rec."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from safeio import _core
from safeio._base.arguments import Path
from safeio._base.cpus import thread_count
from safeio._formats.contents import Contents
from safeio._formats.entry import Target
from safeio._formats.registry import FORMATS, PACKED, format_of
from safeio._formats.writable import Outcome
from safeio._storage.files import isdir
from safeio._storage.paths import existing_path
from safeio._storage.urls import StorageOptions
from safeio._tools.parallel import Progress, map_slices, no_progress
from safeio.errors import ConfigError, DataError, FormatError, SchemaError

MakeRecord = Callable[[int, Any, bytes | memoryview], bytes]
OnBad = Literal["fail", "skip", "keep"]
"""With "keep", a file that doesn't decode is reported, but is packed as it is."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conversion:
    """How images are encoded afresh.

    Attributes:
        resize: The new length of the shorter side, or 0.
        center_crop: Whether the largest central square is cut out first.
        png: Whether it becomes a PNG, or a JPEG.
        quality: JPEG's, from 1 to 100, or PNG's compression, from 0 to 9.
        channels: 1 or 3, or 0 for those that the image has.
        exif: Whether the pixels are turned upright. The new image has no EXIF data.
        antialias: Whether shrinking averages areas, or is bilinear as in MXNet.
    """

    resize: int = 0
    center_crop: bool = False
    png: bool = False
    quality: int = 95
    channels: int = 0
    exif: bool = True
    antialias: bool = True


def pack(
    path: Path,
    output: Path,
    *,
    root: Path | None = None,
    storage_options: StorageOptions = None,
    conversion: Conversion | None = None,
    all_labels: bool = True,
    record: MakeRecord = PACKED.record,
    on_bad: OnBad = "fail",
    force: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Packs class folders, a .lst or a map file, in order. Every image is decoded in full.

    Args:
        conversion: Without one, each file's bytes are packed unchanged.
        all_labels: Whether a line's every label is packed, or only its first.
        record: Makes the payload of a key, a label and an image.
        on_bad: With "fail", a bad image means that no file is made; the rest are still checked.
    """
    path = existing_path("the source", path, storage_options)
    packed = PACKED.new_set(output, [path], force)
    data = _open(path, root, storage_options)
    problems: list[DataError] = []
    good = 0
    packer = _Packer(data, conversion, all_labels, record)
    slices = map_slices(packer.items, range(len(data)), thread_count(threads), data.is_remote)
    with packed, contextlib.closing(slices):
        for items, done, _ in slices:
            problems += [item.error for item in items if item.error is not None]
            for key, payload, error in [] if problems and on_bad == "fail" else items:
                if payload is not None and (error is None or on_bad == "keep"):
                    packed.write(payload, key)
                    good += 1
            progress(done, len(data))
        if good == 0 or (problems and on_bad == "fail"):
            return Outcome(0, [], problems)
        return packed.finish(data.class_names(), problems)


def _open(path: str, root: Path | None, storage_options: StorageOptions) -> Contents:
    # A folder's images count, whatever else lies in it, such as the output of an earlier run.
    is_folder = isdir(path)
    found = format_of(path, [e for e in FORMATS if e.loose_images or not is_folder])
    if not found.loose_images:
        raise ConfigError(f"{path} is {found.name} data, but packing takes class folders or a list")
    arguments: dict[str, Any] = {
        "path": path,
        "root": root,
        "label_dtype": "float64",
        "label_width": "varying",
    }
    arguments["storage_options"] = storage_options
    data = Contents(Target(found, path, arguments))
    if len(data.stored) == 1:
        raise FormatError(
            "the folder holds images, but no class folder that does, and a record needs a label",
            path=path,
            hint="pass the folder above it, move the images into one folder a class, or list them "
            "with their labels in a .lst file",
        )
    return data


class _Item(NamedTuple):
    key: int
    payload: bytes | None
    error: DataError | None


class _Packer(threading.local):
    """Makes records of a source's samples, with buffers of its own for each thread."""

    def __init__(
        self, data: Contents, conversion: Conversion | None, all_labels: bool, record: MakeRecord
    ) -> None:
        self._record = record
        self._data = data
        self._all_labels = all_labels
        self._converter = None
        if conversion is not None:
            self._converter = _core.tools.Converter(data.limits, **vars(conversion))

    def items(self, positions: range) -> tuple[list[_Item], int]:
        items = list(map(self._item, positions))
        return items, sum(len(item.payload or b"") for item in items)

    def _item(self, position: int) -> _Item:
        data, key, payload = self._data, -1, None
        try:
            (file, labels), key = data.read(position)
            if cause := PACKED.refusal(key, labels):
                lineno = data.line_of(position)
                raise SchemaError(cause, path=data.target.path, record=position, lineno=lineno)
            if labels.size > 1 and not self._all_labels:
                told = "has lines with several labels, and only the first is packed"
                data.warn([("labels", f"{data.target.path} {told}; --pack-label packs them all")])
            label = labels if self._all_labels and labels.size > 1 else labels[0]
            if self._converter is None:
                payload = self._record(key, label, file.data)
                _core.decode(file, 0, False, False, data.limits)
            else:
                converted, notices = self._converter.convert(file)
                data.warn(notices)
                payload = self._record(key, label, converted)
        except DataError as error:
            if error.path is None:
                vars(error).update(data.locate(position))
            return _Item(key, payload, error.with_traceback(None))
        return _Item(key, payload, None)
