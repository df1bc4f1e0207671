"""Draws masks, boxes and keypoints over an image."""

from __future__ import annotations

import colorsys
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._tools.pixels import Pixels

_TAG_HEIGHT, _LETTER_WIDTH = 14, 7
_IGNORED = 255  # What masks usually hold where they were padded, or where no class was chosen.


@dataclasses.dataclass
class Overlay:
    """One image's targets, in its own pixels. Each of `boxes` is corners, a label and a name."""

    masks: list[NDArray[Any]] = dataclasses.field(default_factory=list)
    boxes: list[tuple[NDArray[Any], int, str]] = dataclasses.field(default_factory=list)
    keypoints: list[NDArray[Any]] = dataclasses.field(default_factory=list)


def colour_of(label: int) -> NDArray[np.uint8]:
    """Blue, green and red. Steps of the golden ratio keep near labels' hues far apart."""
    red_first = colorsys.hsv_to_rgb(label * 0.618034 % 1, 0.85, 255)
    return np.array(red_first[::-1]).astype(np.uint8)


def draw_over(tile: Pixels, size: tuple[int, ...], targets: Overlay) -> Pixels:
    """`tile` is a resized image whose own (H, W) was `size`."""
    tile = np.array(np.broadcast_to(tile, (*tile.shape[:2], 3)))
    scale = np.divide(tile.shape[:2], size[:2])[::-1]
    for mask in targets.masks:
        _tint(tile, mask)
    last = np.subtract(tile.shape[1::-1], 1)
    for corners, label, name in targets.boxes:
        if (corners[2:] > corners[:2]).all():
            left, top = np.clip(np.floor(corners[:2] * scale), 0, last).astype(int)
            right, bottom = np.clip(np.ceil(corners[2:] * scale) - 1, 0, last).astype(int)
            tile[[top, bottom], left : right + 1] = colour_of(label)
            tile[top : bottom + 1, [left, right]] = colour_of(label)
            if name and min(right - left, bottom - top) > 2 * _TAG_HEIGHT:
                tag = tile[top:bottom, left:right][:_TAG_HEIGHT, : _LETTER_WIDTH * len(name) + 4]
                letters = _core.tools.lettering(name, tag.shape[1], tag.shape[0])
                tag[:] = colour_of(label) * (1 - letters / 255)
    for points in targets.keypoints:
        for joint, (x, y, *seen) in (pair for each in points for pair in enumerate(each)):
            if all(seen) and 0 <= x <= size[1] and 0 <= y <= size[0]:
                column, row = np.minimum((x, y) * scale, last).astype(int)
                for reach, colour in ((2, np.uint8(0)), (1, colour_of(joint))):
                    rows = slice(max(row - reach, 0), row + reach + 1)
                    tile[rows, max(column - reach, 0) : column + reach + 1] = colour
    return tile


def _tint(tile: Pixels, mask: NDArray[Any]) -> None:
    rows, columns = (
        ((np.arange(side) + 0.5) * own / side).astype(int)
        for side, own in zip(tile.shape[:2], mask.shape, strict=True)
    )
    shown = np.nan_to_num(mask[np.ix_(rows, columns)])
    values, places = np.unique(shown, return_inverse=True)
    colours = np.array([[255] * 3 if v == _IGNORED else colour_of(v) for v in values.tolist()])
    marked = shown != 0
    tile[marked] = (tile[marked] + colours[places.reshape(shown.shape)[marked]].astype(int)) // 2
