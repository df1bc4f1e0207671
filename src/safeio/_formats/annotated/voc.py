"""Pascal VOC's annotations: an XML file for each image."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable
from typing import Any

from safeio import _core
from safeio._base.arguments import Path, did_you_mean, flag
from safeio._base.limits import Limits, native_limits
from safeio._formats.annotated.choices import Choices, Classes, MaskKind, OtherClasses, Whatever
from safeio._formats.annotated.files import files_under, lines_of, stem
from safeio._formats.annotated.source import AnnotatedSource, Reading
from safeio._formats.annotated.voc_file import VocFile, read_voc
from safeio._formats.folder.class_folders import has_image_name, visible_entries
from safeio._storage import files as stored
from safeio._storage.paths import existing_path
from safeio._storage.urls import StorageOptions, is_url
from safeio.errors import ConfigError, FormatError

_CLASSES = [
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat"),
    *("chair", "cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant"),
    *("sheep", "sofa", "train", "tvmonitor"),
]
_WITH_VERDICT = re.compile(r"(.*?)\s+(?:-1|0|1)")  # As in dog_train.txt.


class VocSource(AnnotatedSource):
    """Images with Pascal VOC's XML. The fields are `data`, `boxes` and `labels`.

    The key is an image's id. Other arguments are as in `CocoSource`.

    Args:
        root: The folder that holds `Annotations/` and `JPEGImages/`, or XML files beside their
            images.
        split: The name of a list in `ImageSets/`, such as "trainval". None takes every XML file.
        classes: The names in the order of their labels. By default 0 is the background, and then
            come VOC's 20 or, if there are others, the sorted names of all the XML files.
        masks: True reads `SegmentationClass/`, and "instances" reads `SegmentationObject/`.
        difficult: Adds the field `difficult`. Such objects are kept either way.
    """

    def __init__(
        self,
        root: Path,
        split: str | None = None,
        *,
        classes: Classes = None,
        other_classes: OtherClasses = "raise",
        masks: MaskKind = False,
        background: int = 0,
        difficult: bool = False,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
    ) -> None:
        difficult = flag("difficult", difficult)
        choices = Choices(classes, other_classes, masks, background, False, "difficult" * difficult)
        if not isinstance(split, str | None):
            raise ConfigError(f'split must be a name such as "trainval", not {split!r}')
        root = stored.normpath(existing_path("root", root, storage_options))
        if not stored.isdir(root):
            raise ConfigError(
                f"root must be the folder that holds Annotations/, but {root} is a file"
            )
        found = _read(root, split, choices, limits)
        super().__init__(found, choices, limits, root=root, split=split, difficult=difficult)


def _first_folder(root: str, *names: str) -> str:
    return next(filter(stored.isdir, (os.path.join(root, name) for name in names)), root)


def _read(root: str, split: str | None, choices: Choices, limits: Limits | None) -> Reading:
    folder = _first_folder(root, "Annotations", "annotations")
    if folder == root:
        _refuse_folder_above(root)
    xmls = {stem(name): name for name in files_under(folder) if name.lower().endswith(".xml")}
    if not xmls:
        raise FormatError(
            "there are no XML files here",
            path=folder,
            hint="root holds Annotations/ and JPEGImages/, or XML files beside their images",
        )
    asked = choices.masks and choices.masks is not Whatever.THERE_IS
    pictures = _first_folder(root, "JPEGImages", "images")
    names = set(filter(has_image_name, files_under(pictures)))
    by_id = {stem(name): name for name in sorted(names, key=lambda n: (n.endswith(".jpg"), n))}
    ids = sorted(xmls) if split is None else _ids(_split_file(root, split, asked), xmls, limits)

    # The classes of a split are those of the whole set, unless they are given.
    most = native_limits(limits).record_bytes
    needed = xmls if choices.classes is None else xmls.keys() & ids
    keys = list(needed)
    paths = [os.path.join(folder, xmls[key]) for key in keys]
    files = {
        key: read_voc(path, most)
        for run in stored.in_runs(paths)
        for key, path in zip(keys[run], paths[run], strict=True)
    }
    seen = {each.name for file in files.values() for each in file.objects}
    usual = seen <= set(_CLASSES)
    classes = _CLASSES.copy() if usual else ["background", *sorted(seen - {"background"})]
    labels = {name: label for label, name in enumerate(classes)}

    kind = "SegmentationObject" if choices.masks == "instances" else "SegmentationClass"
    masks = os.path.join(root, kind)
    has_mask: Callable[[str], bool] = os.path.exists
    if is_url(masks) and choices.masks and not asked:  # One listing spares a request for each.
        has_mask = {os.path.join(masks, name) for name in files_under(masks)}.__contains__
    data = _core.annotated.Annotations(_core.annotated.Dialect.VOC)
    for key in ids:
        file = files.get(key) or VocFile(os.path.join(folder, f"{key}.xml"))
        name = by_id.get(key) or (file.image if file.image in names else f"{key}.jpg")
        mask = os.path.join(masks, f"{key}.png")
        mask = mask if asked or (choices.masks and has_mask(mask)) else ""
        texts = os.fsencode(name), os.fsencode(key), os.fsencode(file.path), os.fsencode(mask)
        data.add_image(*texts, file.width, file.height)
        if key not in files:
            cause = f"no such file as the split {split!r} names".encode(errors="replace")
            data.add_damage(cause, "restore it, or remove its line from the split", None, True)
        for cause_text, hint, lineno in file.damage:
            data.add_damage(cause_text.encode(errors="replace"), hint, lineno, False)
        for each in file.objects:
            data.add_object(each.number, labels[each.name], each.box, each.difficult)
    return Reading(
        data,
        root,
        pictures,
        classes,
        classes,
        list(range(len(classes))),
        stored.isdir(masks),
        mask_names=classes if usual else (),
    )


def _refuse_folder_above(root: str) -> None:
    for depth in () if is_url(root) else (1, 2, 3):
        inner = sorted(glob.glob(os.path.join(glob.escape(root), *"*" * depth, "Annotations", "")))
        if inner:
            roots = [os.path.dirname(folder.rstrip("/")) for folder in inner]
            raise FormatError(
                "this folder has no Annotations/, but one inside it has",
                path=root,
                hint=f"pass root={' or '.join(map(repr, roots[:4]))}",
            )


def _split_file(root: str, split: str, masks: Any) -> str:
    tasks = ("Segmentation", "Main", "") if masks else ("Main", "Segmentation", "")
    folders = [os.path.join(root, "ImageSets", task) for task in tasks]
    for folder in folders:
        if stored.isfile(path := os.path.join(folder, split.removesuffix(".txt") + ".txt")):
            return path
    lists = (visible_entries(folder)[1] for folder in folders if stored.isdir(folder))
    known = {stem(name) for names in lists for name in names if name.endswith(".txt")}
    plain = sorted(known, key=lambda name: ("_" in name, name))[:8]
    raise ConfigError(
        f"{root}/ImageSets has no split {split!r}; it has {', '.join(map(repr, plain)) or 'none'}",
        hint=did_you_mean(split, known) or "leave out split to take every XML file",
    )


def _ids(path: str, xmls: dict[str, str], limits: Limits | None) -> list[str]:
    def id_in(line: str) -> str:
        if line in xmls:
            return line
        verdict = _WITH_VERDICT.fullmatch(line)
        bare = (verdict[1] if verdict else line).strip('"').replace("\\", "/")
        return next(
            (key for key in (bare, stem(bare), stem(os.path.basename(bare))) if key in xmls), bare
        )

    ids = [id_in(line) for line in lines_of(path, limits) if line in xmls or line[0] != "#"]
    if not ids:
        raise FormatError("the split is empty", path=path, hint="each line is an image's id")
    return ids
