"""COCO, YOLO and VOC, for the tools. From a path, they open all that the files have."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from typing import Any

from safeio._base.notices import warn
from safeio._formats.annotated.choices import Whatever
from safeio._formats.annotated.coco import CocoSource
from safeio._formats.annotated.files import files_under, stem
from safeio._formats.annotated.source import AnnotatedSource
from safeio._formats.annotated.voc import VocSource
from safeio._formats.annotated.yolo import YoloSource
from safeio._formats.description import Description, Fact, Table
from safeio._formats.entry import Format, Target
from safeio._formats.folder.class_folders import has_image_name
from safeio._formats.folder.entry import ImageFolder
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._storage import files as stored
from safeio._storage.urls import is_url
from safeio.errors import DataError

_ALL = Whatever.THERE_IS
_MOST_CLASSES = 20
_COCO_KEYS = (b"info", b"licenses", b"images", b"annotations", b"categories")


class _Annotated(Format):
    audited_topics = ("outside boxes", "empty boxes")

    def introduce(self, target: Target, found: Description) -> Source | None:
        source: Any = super().introduce(target, found)
        found.tables += filter(None, [_class_table(source)])
        return source  # type: ignore[no-any-return]

    def facts(self, source: AnnotatedSource) -> Iterator[Fact]:
        counts = source._object_counts()
        yield "objects", f"{counts.sum():,}, of {(counts > 0).sum():,} classes"

    def audit(self, target: Target, problems: list[DataError]) -> Target:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They come again when the samples are read.
            source: Any = target.open()
        problems += source._audit()
        return target


class Coco(_Annotated):
    name = "COCO"
    source = CocoSource
    phrase = "COCO's .json"
    extensions = (".json",)

    def has_signature(self, file: Probe) -> bool:
        """JSON has none, but its start would otherwise pass for a Kaldi table's."""
        first = re.match(rb'\s*(?:\[\s*)?\{\s*"([^"]*)"\s*:', file.text)
        return first is not None and (first[1] in _COCO_KEYS or self.has_extension(file))

    def open(self, **arguments: Any) -> Source:
        path = arguments.pop("path")
        return CocoSource(path, **{"masks": _ALL, "keypoints": _ALL, **arguments})


class Yolo(_Annotated):
    name = "YOLO"
    source = YoloSource
    phrase = "YOLO's data.yaml or labels/"
    extensions = (".yaml", ".yml")

    def fills(self, folder: str) -> bool:
        inner = folder if os.path.basename(folder) == "labels" else os.path.dirname(folder)
        above, name = os.path.split(inner)
        return name == "labels" and stored.isdir(f"{above}/images") and _is_bare(folder, ".txt")

    def open(self, **arguments: Any) -> Source:
        return YoloSource(**{"split": _ALL, "masks": _ALL, "keypoints": _ALL, **arguments})


class Voc(_Annotated):
    name = "Pascal VOC"
    source = VocSource
    phrase = "VOC's Annotations/ or split"

    def fills(self, folder: str) -> bool:
        return os.path.basename(folder).lower() == "annotations" and _is_bare(folder, ".xml")

    def has_syntax(self, file: Probe) -> bool:
        root, sets, _ = file.path.rpartition("/ImageSets/")
        names_images = any(map(has_image_name, " ".join(file.lines).split()))
        return bool(sets) and stored.isdir(f"{root}/Annotations") and not names_images

    def open(self, **arguments: Any) -> Source:
        path = arguments.pop("path")
        if stored.isdir(path):
            return VocSource(**{"root": os.path.dirname(path), "masks": _ALL, **arguments})
        root, _, split = path.rpartition("/ImageSets/")
        return VocSource(**{"root": root, "split": stem(split), "masks": _ALL, **arguments})


class AnnotatedFolder(ImageFolder):
    """The top folder of a YOLO or VOC set also opens as class folders, which is seldom meant."""

    phrase = help_phrase = ""

    def fills(self, folder: str) -> bool:
        return _annotations_in(folder) is not None

    def open(self, **arguments: Any) -> Source:
        warn(
            f"{arguments['path']} is read as class folders, without its annotations; for those, "
            f"give {_annotations_in(arguments['path'])}"
        )
        return super().open(**arguments)


def _annotations_in(folder: str) -> str | None:
    if stored.isfile(path := f"{folder}/data.yaml"):
        return path
    for entry, name in ((Yolo(), "labels"), (Voc(), "Annotations")):
        if stored.isdir(path := f"{folder}/{name}") and entry.fills(path):
            return path
    return None


def _is_bare(folder: str, extension: str) -> bool:
    """Whether it has such files, and no images: with those it is a folder of images."""
    walked = (name for _, _, files in os.walk(folder) for name in files)
    names = list(files_under(folder) if is_url(folder) else walked)
    return any(n.lower().endswith(extension) for n in names) and not any(map(has_image_name, names))


def _class_table(source: AnnotatedSource) -> Table:
    counts = {label: n for label, n in enumerate(source._object_counts().tolist()) if n}
    ranked, half = sorted(counts, key=lambda label: -counts[label]), _MOST_CLASSES // 2
    rows: Table = [(str(label), source.classes[label], f"{counts[label]:,}") for label in ranked]
    if len(rows) > _MOST_CLASSES:
        rows[half:-half] = [("...", f"{len(rows) - 2 * half:,} more", "")]
    return rows and [("label", "class", "objects"), *rows]


ENTRIES = [Coco(), Yolo(), Voc(), AnnotatedFolder()]
