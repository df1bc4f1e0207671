"""YOLO's annotations: a text file for each image."""

from __future__ import annotations

import os
from collections.abc import Iterator

from safeio import _core
from safeio._base.arguments import Path
from safeio._base.limits import Limits, native_limits
from safeio._formats.annotated.choices import Choices, Classes, MaskKind, OtherClasses, Whatever
from safeio._formats.annotated.files import files_under
from safeio._formats.annotated.source import AnnotatedSource, Reading
from safeio._formats.annotated.yolo_layout import NAME_FILES, Layout, labels_path
from safeio._storage import files as stored
from safeio._storage.paths import existing_path
from safeio._storage.urls import StorageOptions
from safeio.errors import ConfigError, DataError, FormatError, MissingFileError


class YoloSource(AnnotatedSource):
    """Images with YOLO's labels. The fields are `data`, `boxes` in pixels, and `labels`.

    The key is an image's path from the data set's folder. Other arguments are as in `CocoSource`.

    Args:
        path: The data set's folder, its `data.yaml`, or one folder or list of its images.
        split: Such as "val". By default it is "train", or everything if there are no splits.
        classes: The names in the order of their labels. By default the files' numbers stay.
        masks: Paints the lines' polygons.
        keypoints: Adds those that `kpt_shape` describes.
    """

    def __init__(
        self,
        path: Path,
        split: str | None = None,
        *,
        classes: Classes = None,
        other_classes: OtherClasses = "raise",
        masks: MaskKind = False,
        background: int = 0,
        keypoints: bool = False,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
    ) -> None:
        choices = Choices(classes, other_classes, masks, background, keypoints)
        if not isinstance(split, str | Whatever | None):
            raise ConfigError(f'split must be a name such as "train", not {split!r}')
        path = stored.normpath(existing_path("path", path, storage_options))
        layout, only = Layout.of(path, limits)
        if only and isinstance(split, str):
            raise ConfigError(
                f"split chooses among a data set's images, but {path} is one part of them",
                hint=f"leave out split, or give {layout.yaml or layout.folder}",
            )
        found = _read(layout, [only] if only else layout.places(split), choices)
        super().__init__(
            found, choices, limits, path=path, split=split, keypoints=choices.keypoints
        )


def _read(layout: Layout, places: list[str], choices: Choices) -> Reading:
    images = [image for place in places for image in layout.images(place)]
    if not images:
        raise FormatError(
            "there are no images here",
            path=places[0],
            hint="a YOLO data set has images/ and labels/, or a data.yaml that names its folders",
        )
    labels = list(map(labels_path, images))
    if not stored.any_file(labels):  # As labelImg and Darknet leave them.
        beside = [os.path.splitext(image)[0] + ".txt" for image in images]
        labels = beside if stored.any_file(beside) else labels
    data = _core.annotated.Annotations(_core.annotated.Dialect.YOLO)
    keys = (image.removeprefix(layout.folder.rstrip("/") + "/") for image in images)
    pairs = list(zip(map(os.fsencode, keys), map(os.fsencode, labels), strict=True))
    options = _core.annotated.YoloOptions(bool(choices.masks), *layout.keypoint_shape())
    limits = native_limits(layout.limits)
    labelled = sum(data.add_yolo(pairs[run], options, limits) for run in stored.in_runs(labels))
    names = layout.names([os.path.dirname(labels[0]), os.path.dirname(images[0])])
    if names is None:
        numbers = list(map(str, range(len(data.category_counts()))))
        # With no names in the files, those that are given can only be the numbers' names.
        named = choices.classes and not any(map(str.isdecimal, choices.classes))
        names = choices.classes if named else numbers
    path = layout.yaml or layout.folder
    found = Reading(
        data, path, layout.folder, names, names, list(range(len(names))), data.has_shapes
    )
    found.problems = list(_strays(filter(stored.isdir, places), set(labels)))
    if found.problems:
        more = f", as are {len(found.problems) - 1:,} more" if len(found.problems) > 1 else ""
        message = f"{found.problems[0].path} has no image, so it is left out{more}"
        found.notices.append(("stray annotations", message))
    if not labelled:
        message = f"no image has labels, so none has objects; the first would be in {labels[0]}"
        found.notices.append(("no labels", message))
    return found


def _strays(folders: Iterator[str], used: set[str]) -> Iterator[DataError]:
    """The files of labels whose images are gone."""
    for images in folders:
        inner = f"{images}/images" if stored.isdir(f"{images}/images") else images
        folder = os.path.dirname(labels_path(f"{inner}/any"))
        if folder == inner or not stored.isdir(folder):
            continue
        for name in files_under(folder):
            path = f"{folder}/{name}"
            if (
                name.endswith(".txt")
                and path not in used
                and os.path.basename(name) not in NAME_FILES
            ):
                yield MissingFileError(
                    f"these labels have no image: there is no {inner}/{name[:-4]}.*",
                    path=path,
                    hint="restore the image, or remove the labels",
                )
