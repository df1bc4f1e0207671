"""COCO's annotations: one JSON file for all the images."""

from __future__ import annotations

import functools
import os

from safeio import _core
from safeio._base.arguments import Path, flag
from safeio._base.limits import Limits
from safeio._formats.annotated.choices import (
    MOST_CLASSES,
    Choices,
    Classes,
    MaskKind,
    OtherClasses,
    distinct,
)
from safeio._formats.annotated.files import stem
from safeio._formats.annotated.source import AnnotatedSource, Reading
from safeio._storage import files as stored
from safeio._storage.paths import existing_path, root_folder
from safeio._storage.urls import StorageOptions, is_url, lent_access, path_from
from safeio.errors import ConfigError, LimitError, MissingFileError

_PROBES = 32  # Images that are looked for on opening.
_SPARED = 4  # Of URLs, one in so many of those.


class CocoSource(AnnotatedSource):
    """The images of a COCO file. The fields are `data`, `boxes` and `labels`; the key is the id.

    Args:
        annotations: The JSON file. It may be a URL, and so may the root and the images' names.
        root: The folder of the images. By default it is looked for near the file.
        classes: The names in the order of their labels. By default a label is the `category_id`.
        other_classes: Whether an object whose class is not in `classes` is an error, or is dropped.
        masks: True adds `mask`, which holds each pixel's label. With "instances" it holds each
            object's number, and the field `instances` gives that for each box.
        background: What a mask of labels holds where there is no object.
        keypoints: Adds `keypoints`, of (N, K, 3).
        crowd: Keeps the crowds, which are otherwise left out, and adds `iscrowd`.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        limits: Ceilings on what the input may claim.

    Attributes:
        classes: The name of each label.
        class_to_idx: The label of each class.
    """

    def __init__(
        self,
        annotations: Path,
        root: Path | None = None,
        *,
        classes: Classes = None,
        other_classes: OtherClasses = "raise",
        masks: MaskKind = False,
        background: int = 0,
        keypoints: bool = False,
        crowd: bool = False,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
    ) -> None:
        crowd = flag("crowd", crowd)
        choices = Choices(
            classes, other_classes, masks, background, keypoints, "iscrowd" * crowd, not crowd
        )
        path = existing_path("annotations", annotations, storage_options)
        if stored.isdir(path):
            raise ConfigError(
                f"annotations must be a JSON file, but {path} is a folder",
                hint="the file comes first, and then the folder of the images",
            )
        root = None if root is None else root_folder("root", root, storage_options)
        access = lent_access(storage_options, path, root or "")
        data, categories = _core.annotated.read_coco(
            os.fsencode(path), bool(choices.masks), bool(choices.keypoints)
        )
        labels, names = [label for label, _ in categories], [name for _, name in categories]
        own = _own_classes(dict(categories), path, needed=choices.classes is None)
        folder, base_names = _find_images(data, path, root, access)
        found = Reading(data, path, folder, own, names, labels, data.has_shapes, base_names)
        found.access = access
        super().__init__(
            found,
            choices,
            limits,
            annotations=path,
            root=folder,
            keypoints=choices.keypoints,
            crowd=crowd,
            **({} if storage_options is None else {"storage_options": storage_options}),
        )


def _own_classes(names: dict[int, str], path: str, needed: bool) -> list[str]:
    if wrong := [label for label in names if not 0 <= label < MOST_CLASSES]:
        if not needed:
            return []
        raise LimitError(
            f"the category {names[wrong[0]]!r} has the id {wrong[0]}, but a label is from 0 to "
            f"{MOST_CLASSES - 1:,}",
            path=path,
            hint="number the categories by name, with classes=",
        )
    return distinct(map(names.get, range(max(names, default=-1) + 1)))


def _find_images(
    data: _core.annotated.Annotations, path: str, root: str | None, access: bytes
) -> tuple[str, bool]:
    """The images' folder, and whether the folders in their names are those of another machine."""
    count = min(len(data), _PROBES)
    names = list(filter(None, (data.name(i * len(data) // count) for i in range(count))))
    bare = list(map(os.path.basename, names))
    count_files = functools.cache(lambda paths: sum(stored.each(stored.isfile, paths)))

    def holds(folder: str, wanted: list[str]) -> int:
        paths = [path_from(folder, name, access) for name in wanted]
        return count_files(tuple(paths[::_SPARED] if paths and is_url(paths[0]) else paths))

    near = _usual_folders(path)
    folders = near if root is None else [root]
    best = max(folders, key=lambda folder: holds(folder, names))
    if not names or holds(best, names):
        return best, False
    best = max(folders, key=lambda folder: holds(folder, bare))
    every_name = (os.path.basename(data.name(i)) for i in range(len(data)))
    if holds(best, bare) and len(set(every_name)) == len(data):
        return best, True
    if root is not None:
        inside = sorted(next(os.walk(root), (root, [], []))[1])[:100]
        near += [os.path.dirname(root), *(os.path.join(root, name) for name in inside)]
    suggestions = [folder for folder in dict.fromkeys(near) if holds(folder, names)]
    raise MissingFileError(
        f"the images are not {f'in {root}' if root else 'near the annotations'}: none of the "
        f"{len(names)} that were looked for is there, such as {names[0]!r}",
        path=path,
        suggestions=suggestions,
        hint=f"pass root={suggestions[0]!r}"
        if suggestions
        else "pass root=, the folder from which each file_name starts",
    )


def _usual_folders(path: str) -> list[str]:
    """Where COCO itself, Roboflow, CVAT, Label Studio and FiftyOne put the images."""
    beside, name = os.path.split(stem(path))
    split = name.rpartition("_")[2]
    inner = (split, f"images/{split}", "", "images", "data")
    return [
        stored.normpath(os.path.join(folder, each))
        for folder in (beside, os.path.dirname(beside))
        if is_url(folder) or not is_url(path)  # Above a bucket there is nothing.
        for each in inner
    ]
