"""Turns what was drawn on an image's stored pixels by its EXIF orientation, from 5 to 8.

Those are the ones that swap the sides, and so the only ones that a stated size can reveal.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# After the transposition: whether x, and whether y, runs backwards.
_FLIPS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def turn_pixels(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    across, down = _FLIPS[orientation]
    return np.ascontiguousarray(pixels.T[:: -1 if down else 1, :: -1 if across else 1])


def turn_boxes(boxes: NDArray[Any], orientation: int, stored: tuple[int, int]) -> NDArray[Any]:
    """`stored` is (H, W)."""
    corners = boxes.reshape(-1, 2, 2)[..., ::-1]
    return np.sort(np.where(_FLIPS[orientation], stored - corners, corners), axis=1).reshape(-1, 4)


def turn_keypoints(points: NDArray[Any], orientation: int, stored: tuple[int, int]) -> NDArray[Any]:
    places, turned = points[..., 1::-1], points.copy()
    turned[..., :2] = np.where(_FLIPS[orientation], stored - places - 1, places)
    return turned
