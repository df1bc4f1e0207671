"""Transforms that look at boxes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from safeio import _core
from safeio._base.arguments import one_of, whole_number
from safeio.errors import ConfigError
from safeio.transforms import _checks as checks
from safeio.transforms._base import Transform, Values


@dataclasses.dataclass
class RandomIoUCrop(Transform):
    """SSD's crop: one that overlaps some box by a share drawn from `sampler_options`.

    A box whose centre is left out becomes four zeros, for `SanitizeBoundingBoxes` to remove.
    """

    _any_pixels = True

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _step(self, values: Values, final: Values) -> _core.Step:
        options = self.sampler_options
        aspect = (self.min_aspect_ratio, self.max_aspect_ratio)
        settings = _core.targets.IoUCrop(
            checks.interval("min_scale and max_scale", (self.min_scale, self.max_scale), 0, 1),
            checks.positive_interval("min_aspect_ratio and max_aspect_ratio", aspect),
            [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
            if options is None
            else checks.numbers("sampler_options", options, None),
            whole_number("trials", self.trials, 0, 10_000),
        )
        return _core.targets.random_iou_crop(settings)


@dataclasses.dataclass
class SanitizeBoundingBoxes(Transform):
    """Remove boxes that are too small, with their rows of keypoints and of "per_box" fields."""

    _any_pixels = True
    _only_points = True

    min_size: float = 1.0
    min_area: float = 1.0
    labels_getter: str | None = "default"

    def _step(self, values: Values, final: Values) -> _core.Step:
        if self.labels_getter not in ("default", None):
            raise ConfigError(
                "the loader's roles say which fields follow the boxes, and not labels_getter",
                hint='give those fields the role "per_box"',
            )
        (side,) = checks.numbers("min_size", self.min_size, (1,), 1)
        (area,) = checks.numbers("min_area", self.min_area, (1,), 1)
        return _core.targets.sanitize_boxes(side, area)


@dataclasses.dataclass
class ClampBoundingBoxes(Transform):
    """Clamp boxes to the image, as each step that moves them does too."""

    _any_pixels = True
    _only_points = True

    clamping_mode: str = "auto"

    def _step(self, values: Values, final: Values) -> _core.Step:
        one_of("clamping_mode", self.clamping_mode, ("auto", "soft", "hard"))
        return _core.targets.clamp_boxes()


@dataclasses.dataclass
class ConvertBoundingBoxFormat(Transform):
    """Deliver boxes as "XYXY", "XYWH" or "CXCYWH"."""

    _any_pixels = True
    _only_points = True

    format: Any

    def _step(self, values: Values, final: Values) -> _core.Step:
        name = getattr(self.format, "name", self.format)
        name = name.upper() if isinstance(name, str) else name
        one_of("format", name, ("XYXY", "XYWH", "CXCYWH"))
        return _core.targets.deliver_boxes_as(getattr(_core.targets.BoxFormat, name))
