"""The arguments that these sources share, and the labels that follow from them."""

from __future__ import annotations

import dataclasses
import enum
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from safeio import _core
from safeio._base.arguments import class_names, flag, one_of, whole_number

Classes = Iterable[str] | Mapping[str, int] | None
MaskKind = bool | Literal["classes", "instances"]
OtherClasses = Literal["raise", "drop"]

MOST_CLASSES = 1 << 20
_Masks = _core.annotated.Masks


class Whatever(enum.Enum):
    """The tools' value for `masks`, `keypoints` and `split`: all that the files have."""

    THERE_IS = enum.auto()


@dataclasses.dataclass
class Choices:
    """The arguments, checked. `flag` names the field of flags, if one is asked for."""

    classes: Any
    other_classes: str
    masks: Any
    background: int
    keypoints: Any = False
    flag: str = ""
    drop_flagged: bool = False

    def __post_init__(self) -> None:
        self.classes = None if self.classes is None else class_names(self.classes)
        one_of("other_classes", self.other_classes, ("raise", "drop"))
        self.background = whole_number("background", self.background, 0, 65535)
        if self.masks is not Whatever.THERE_IS:
            self.masks = one_of("masks", self.masks, (False, True, "classes", "instances"))
        if self.keypoints is not Whatever.THERE_IS:
            self.keypoints = flag("keypoints", self.keypoints)

    def arguments(self) -> dict[str, Any]:
        shared = ("classes", "other_classes", "masks", "background")
        return {name: getattr(self, name) for name in shared}

    def mask_kind(self, has_masks: bool) -> _core.annotated.Masks:
        if not self.masks or (self.masks is Whatever.THERE_IS and not has_masks):
            return _Masks.NONE
        return _Masks.INSTANCES if self.masks == "instances" else _Masks.CLASSES

    def number(self, names: Sequence[str], own: list[str], labels: list[int]) -> list[int]:
        """The label of each of `names`, whose `labels` among the file's `own` classes are given."""
        if self.classes is None or self.classes == own:
            return labels
        given = {plain_name(name): label for label, name in enumerate(self.classes)}
        drop = self.other_classes == "drop"
        other = _core.annotated.DROPPED if drop else _core.annotated.UNKNOWN
        return [given.get(plain_name(name), other) for name in names]


def plain_name(name: str) -> str:
    """Names that look alike are one class, whichever system typed their accents."""
    return unicodedata.normalize("NFC", name).strip()


def distinct(names: Iterable[str | None]) -> list[str]:
    """A name for every label. A gap gets a placeholder, and of namesakes the last keeps the name:
    Roboflow's first category only heads the others, and often shares a name with one."""
    listed = [name and plain_name(name) for name in names]
    last = {name: label for label, name in enumerate(listed)}
    return [
        f"unused {label}" if name is None else name if last[name] == label else f"{name} ({label})"
        for label, name in enumerate(listed)
    ]
