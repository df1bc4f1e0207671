"""Packs image files into a .rec."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from safeio import _core
from safeio._arguments import Path, existing_path
from safeio._folders import FolderSource
from safeio._tools import pixels
from safeio._tools.output import Outcome, PackedSet
from safeio._tools.parallel import Progress, map_slices, no_progress, thread_count
from safeio._tools.targets import format_of
from safeio.errors import ConfigError, DataError, LimitError, SchemaError
from safeio.recordio import IRHeader
from safeio.recordio import pack as pack_record

OnBad = Literal["fail", "skip", "keep"]
"""With "keep", a file that doesn't decode is reported, but is packed as it is."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conversion:
    """How images are encoded afresh.

    Attributes:
        resize: The new length of the shorter side, or 0.
        center_crop: Whether the largest central square is cut out first.
        quality: JPEG's, from 1 to 100, or PNG's compression, from 0 to 9.
        channels: 1 or 3, or 0 for those that the image has.
        exif: Whether the pixels are turned upright. The new image has no EXIF data.
        antialias: Whether shrinking averages areas, or is bilinear as in MXNet.
    """

    resize: int = 0
    center_crop: bool = False
    encoding: pixels.Encoding = ".jpg"
    quality: int = 95
    channels: int = 0
    exif: bool = True
    antialias: bool = True

    def apply(self, image: pixels.Pixels, most_pixels: int) -> bytes:
        height, width = image.shape[:2]
        shorter = min(height, width)
        if self.center_crop:
            top, left = (height - shorter) // 2, (width - shorter) // 2
            image, height, width = image[top : top + shorter, left : left + shorter], *[shorter] * 2
        if self.resize:
            width, height = width * self.resize // shorter, height * self.resize // shorter
            if (
                width * height > most_pixels
                or max(width, height) > pixels.LONGEST_SIDE[self.encoding]
            ):
                raise LimitError(f"resizing would make the image {width}x{height}: too large")
            shrinks = self.antialias and self.resize < shorter
            image = pixels.resize(image, width, height, pixels.AREA if shrinks else pixels.LINEAR)
        return pixels.encode(image, self.encoding, self.quality)


def pack(
    path: Path,
    output: Path,
    *,
    root: Path | None = None,
    conversion: Conversion | None = None,
    all_labels: bool = True,
    on_bad: OnBad = "fail",
    force: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Packs class folders, a .lst or a map file, in order. Every image is decoded in full.

    Args:
        conversion: Without one, each file's bytes are packed unchanged.
        all_labels: Whether a line's every label is packed, or only its first.
        on_bad: With "fail", a bad image means that no file is made; the rest are still checked.
    """
    path = existing_path("the source", path)
    packed = PackedSet(output, [path], force)
    if not os.path.isdir(path) and (found := format_of(path)) != "image list":
        raise ConfigError(f"{path} is {found} data, but packing takes class folders or a list")
    source = FolderSource(path, root, label_dtype="float64", label_width="varying")
    problems: list[DataError] = []
    good = 0
    with packed:
        for item in _items(source, conversion, all_labels, thread_count(threads), progress):
            if item.error is not None:
                problems.append(item.error)
            wanted = item.error is None or on_bad == "keep"
            if item.payload is not None and wanted and not (problems and on_bad == "fail"):
                packed.write(item.payload, item.key)
                good += 1
        if good == 0 or (problems and on_bad == "fail"):
            return Outcome(0, [], problems)
        return packed.finish(source.classes, problems)


class _Item(NamedTuple):
    key: int
    payload: bytes | None
    error: DataError | None


def _items(
    source: FolderSource,
    conversion: Conversion | None,
    all_labels: bool,
    threads: int,
    progress: Progress,
) -> Iterator[_Item]:
    def prepare(position: int) -> _Item:
        key, payload = -1, None
        try:
            (file, labels), key, _ = source._native.read(position)
            if key < 0 or not (np.abs(labels) <= np.finfo(np.float32).max).all():
                raise SchemaError("a record takes an id from 0 up, and labels that fit float32")
            header = IRHeader(0, labels if all_labels and len(labels) > 1 else labels[0], key, 0)
            if conversion is None:
                payload = pack_record(header, file.data)
                _core.decode(file, 0, False, False, source._limits)
            else:
                image, notices = _core.decode(
                    file, conversion.channels, conversion.exif, True, source._limits
                )
                source._notices.give(notices)
                payload = pack_record(header, conversion.apply(image, source._limits.pixels))
        except DataError as error:
            if error.path is None:
                vars(error).update(source._native.locate(position))
            return _Item(key, payload, error.with_traceback(None))
        return _Item(key, payload, None)

    def prepare_slice(part: range) -> tuple[list[_Item], int]:
        items = list(map(prepare, part))
        return items, sum(len(item.payload or b"") for item in items)

    with contextlib.closing(map_slices(prepare_slice, range(len(source)), threads)) as slices:
        for items, done, _ in slices:
            yield from items
            progress(done, len(source))
