"""What the sources of annotated images have in common."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._formats.annotated.choices import Choices, Whatever
from safeio._formats.annotated.upright import turn_boxes, turn_keypoints, turn_pixels
from safeio._formats.source import Source
from safeio._storage.urls import is_url, shown
from safeio.errors import DataError, SchemaError, StorageError

_Masks = _core.annotated.Masks
_ROLES = {"data": "image", "boxes": "boxes", "mask": "mask", "keypoints": "keypoints"}


@dataclasses.dataclass
class Reading:
    """What a format's reader found.

    Attributes:
        path: The annotations, as messages about all of them name them.
        root: Where the images' relative names start. With `base_names`, their folders are ignored.
        access: For the URLs that the annotations name.
        classes: The files' own names for the labels from 0.
        names, labels: Of each category that objects may have.
        mask_names: The class of each number in the files of masks, as far as that is known.
        problems: What is wrong beside the samples.
    """

    annotations: _core.annotated.Annotations
    path: str
    root: str
    classes: list[str]
    names: Sequence[str]
    labels: list[int]
    has_masks: bool
    base_names: bool = False
    access: bytes = b""
    mask_names: Sequence[str] = ()
    problems: list[DataError] = dataclasses.field(default_factory=list)
    notices: list[tuple[str, str]] = dataclasses.field(default_factory=list)


class AnnotatedSource(Source):
    """Image files with boxes and labels, and on request masks, keypoints and flags."""

    _native: _core.annotated.AnnotatedSource

    def __init__(
        self, found: Reading, choices: Choices, limits: Limits | None, /, **arguments: Any
    ) -> None:
        self._found, self._annotations = found, found.annotations
        self.classes: list[str] = choices.classes or found.classes
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self._labels = choices.number(found.names, found.classes, found.labels)
        masks = choices.mask_kind(found.has_masks)
        has_keypoints = found.annotations.keypoint_count > 0
        if choices.keypoints is True and not has_keypoints:
            raise SchemaError(
                "the annotations have no keypoints",
                path=found.path,
                hint="COCO's are in person_keypoints_*.json, and YOLO's need kpt_shape",
            )
        if masks != _Masks.NONE and not found.has_masks and self._object_counts().any():
            raise SchemaError(
                "the annotations have no masks", path=found.path, hint="leave out masks"
            )
        optional = choices.masks is Whatever.THERE_IS
        if masks == _Masks.CLASSES and max(self._labels, default=0) > 65535:
            if not optional:
                raise SchemaError(
                    "the labels go past 65,535, which no mask can hold",
                    path=found.path,
                    hint="number them from 0 with classes=",
                )
            masks = _Masks.INSTANCES
        self._background = choices.background if masks == _Masks.CLASSES else 0
        selection = _core.annotated.Selection(
            names=[name.encode(errors="replace") for name in found.names],
            labels=self._labels,
            masks=masks,
            masks_optional=optional,
            background=choices.background,
            mask_table=self._mask_table(choices) if masks == _Masks.CLASSES else [],
            keypoints=bool(choices.keypoints) and has_keypoints,
            flag=choices.flag,
            drop_flagged=choices.drop_flagged,
        )
        native = _core.annotated.AnnotatedSource(
            found.annotations,
            os.fsencode(found.root),
            found.base_names,
            selection,
            native_limits(limits),
            found.access,
        )
        super().__init__(native, limits, **choices.arguments(), **arguments)
        self._notices.give(found.notices)
        if masks == _Masks.CLASSES and not optional:
            self._notices.give(self._hidden_class())

    def path(self, index: SupportsIndex) -> str:
        """The absolute path or URL of a sample's image."""
        path: str = self._native.locate(range(len(self))[operator.index(index)])["path"]
        return shown(path)

    def __getstate__(self) -> dict[str, Any]:
        """The annotations are read again, and must be the same."""
        return {**super().__getstate__(), "checksum": self._annotations.checksum()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state["checksum"] != self._annotations.checksum():
            raise StorageError(
                "the annotations have changed since this source was opened",
                path=self._found.path,
                hint=f"open a new {type(self).__name__}, and leave them alone while it is in use",
            )

    def _files(self) -> list[str]:
        return [self._found.path]

    def _is_remote(self) -> bool:
        return len(self) > 0 and is_url(self._native.locate(0)["path"])

    def _roles(self) -> dict[str, str]:
        return {name: _ROLES.get(name, "per_box") for name in self._names}

    def _keys(
        self, index: NDArray[np.int64], ids: NDArray[np.int64]
    ) -> NDArray[np.int64] | list[str]:
        return ids if self._annotations.numeric_keys else list(map(self._annotations.key, index))

    def _fit_to_image(self, position: int, arrays: list[Any], exif: bool) -> None:
        header = _core.read_header(arrays[0], self._limits)
        orientation = header["orientation"] if exif else 1
        stored = header["height"], header["width"]
        size = stored[::-1] if orientation >= 5 else stored
        stated = self._annotations.stated_size(position)
        if 0 not in stated and stated not in (size, stored):
            raise SchemaError(
                f"the annotations are for an image of {stated[1]}x{stated[0]}, but without its "
                f"EXIF orientation this one is {size[1]}x{size[0]}",
                hint="leave out exif=False",
            )
        turned = stated == stored != size
        for number, name in enumerate(self._names):
            value = arrays[number]
            if name == "mask":
                value = _core.annotated.decode_mask(value, exif, self._limits)
                if value.shape != size:
                    if value.shape != stored:
                        raise SchemaError("the mask fits only the upright image, not exif=False")
                    value = turn_pixels(value, orientation)
            elif name == "boxes":
                if self._annotations.in_fractions:
                    value = value * np.tile(size[::-1], 2)
                value = turn_boxes(value, orientation, stored) if turned else value
                value = np.clip(value, 0, np.tile(size[::-1], 2)).astype(np.float32)
            elif name == "keypoints":
                if self._annotations.in_fractions:
                    value = (value * (*size[::-1], 1)).astype(np.float32)
                value = turn_keypoints(value, orientation, stored) if turned else value
            arrays[number] = value

    def _object_counts(self) -> NDArray[np.int64]:
        """How many objects have each label, with the crowds."""
        counts = np.zeros(len(self.classes), np.int64)
        for label, count in zip(self._labels, self._annotations.category_counts(), strict=False):
            if label >= 0:
                counts[label] += count
        return counts

    def _audit(self) -> list[DataError]:
        return [*self._found.problems, *self._native.audit()]

    def _mask_table(self, choices: Choices) -> list[int]:
        """Empty if the numbers in the files of masks stay as they are."""
        names = self._found.mask_names[1:]
        table = [choices.background, *(self.class_to_idx.get(n, choices.background) for n in names)]
        return [] if table == list(range(len(table))) else table

    def _hidden_class(self) -> list[tuple[str, str]]:
        label = self._background
        if label >= len(self.classes) or not self._object_counts()[label]:
            return []
        message = (
            f"in the masks of {self._found.path}, the class {self.classes[label]!r} and the "
            f"background are both {label}; pass another background=, or classes= with a name for "
            "the background"
        )
        return [("background", message)]
