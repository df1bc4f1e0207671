"""The same recipes as datasets for a DataLoader.

Workers send 8-bit images, and the consumer makes the floats, which is faster than sending those.
Boxes and labels travel as NumPy arrays, since each tensor would take shared memory of its own.
"""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np
import torch
from PIL import Image
from torchvision import io, tv_tensors
from torchvision.transforms import v2

from benchmarks.measure import peer_environment

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SHORT_SIDES = list(range(480, 801, 32))
ZOOM_FILL = (123, 117, 104)

Load = Callable[[Any], Any]


class Items:
    def __init__(self, items: Sequence[Any], load: Load) -> None:
        self.items, self.load = items, load

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, number: int) -> Any:
        return self.load(self.items[number])


def normalized(batch: Any) -> Any:
    mean, std = (255 * torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))
    return batch[0].float().sub_(mean).div_(std), batch[1]


def scaled(rows: Any) -> Any:
    targets = [{name: torch.as_tensor(value) for name, value in each.items()} for _, each in rows]
    return [image.float().div_(255) for image, _ in rows], targets


def _decode(path: str) -> Any:
    return tv_tensors.Image(io.decode_image(path, io.ImageReadMode.RGB))


def _pad_to(size: int) -> Any:
    def pad(*sample: Any) -> Any:
        height, width = v2.query_size(list(sample))
        if min(height, width) >= size:
            return sample
        sides = [0, 0, max(size - width, 0), max(size - height, 0)]
        return v2.Pad(sides, {tv_tensors.Mask: 255, "others": 0})(*sample)

    return pad


def torchvision(recipe: str) -> Load:
    flip = v2.RandomHorizontalFlip()
    if recipe == "segmentation":
        geometry = [v2.RandomResize(260, 1040), flip, _pad_to(480), v2.RandomCrop(480)]
        steps = v2.Compose([*geometry, v2.ToPureTensor()])
        return lambda pair: steps(_decode(pair[0]), tv_tensors.Mask(np.array(Image.open(pair[1]))))
    geometry = {
        "multiscale": [v2.RandomShortestSize(SHORT_SIDES, 1333)],
        "lsj": [v2.ScaleJitter((1024, 1024)), _pad_to(1024), v2.RandomCrop(1024)],
        "ssd": [v2.RandomPhotometricDistort(), v2.RandomZoomOut(ZOOM_FILL), v2.RandomIoUCrop()],
    }[recipe]
    steps = v2.Compose([*geometry, flip, v2.SanitizeBoundingBoxes(), v2.ToPureTensor()])

    def load(item: Any) -> Any:
        image = _decode(item[0])
        boxes = tv_tensors.BoundingBoxes(item[1], format="XYXY", canvas_size=image.shape[1:])
        image, target = steps(image, {"boxes": boxes, "labels": torch.from_numpy(item[2])})
        return image, {name: value.numpy() for name, value in target.items()}

    return load


def albumentations(recipe: str) -> Load | None:
    """None if it is not installed. It lacks SSD's zoom and crop."""
    os.environ["ALBUMENTATIONS_OFFLINE"] = "1"  # It would otherwise report its use to its makers.
    sys.path += map(str, peer_environment("albumentations").glob("lib/*/site-packages"))
    try:
        import albumentations as A
    except ImportError:
        return None

    def read(path: str) -> Any:
        return cv2.imread(path, cv2.IMREAD_COLOR_RGB)

    def tensor(image: Any) -> Any:
        return torch.from_numpy(np.ascontiguousarray(image)).permute(2, 0, 1)

    def crop(size: int) -> list[Any]:
        padding = {"pad_position": "top_left", "fill": 0, "fill_mask": 255}
        return [A.RandomCrop(size, size, pad_if_needed=True, **padding)]

    if recipe == "segmentation":
        scale = A.SmallestMaxSize(list(range(260, 1040)))
        steps = A.Compose([scale, A.HorizontalFlip(), *crop(480)], telemetry=False)

        def load_pair(pair: Any) -> Any:
            out = steps(image=read(pair[0]), mask=np.array(Image.open(pair[1])))
            return tensor(out["image"]), torch.from_numpy(np.ascontiguousarray(out["mask"]))

        return load_pair

    # Its resize has no ceiling on the longer side, which few photographs reach.
    geometry = {
        "multiscale": [A.SmallestMaxSize(SHORT_SIDES)],
        "lsj": [A.LongestMaxSize(list(range(102, 2048))), *crop(1024)],
    }[recipe]
    boxes = A.BboxParams("pascal_voc", ["labels"], min_width=1, min_height=1)
    steps = A.Compose([*geometry, A.HorizontalFlip()], boxes, telemetry=False)

    def load(item: Any) -> Any:
        out = steps(image=read(item[0]), bboxes=item[1], labels=item[2])
        return tensor(out["image"]), {"boxes": out["bboxes"], "labels": out["labels"]}

    return load


def h5py_patches(path: Path, side: int, axes: int, flips: Sequence[int], p: float) -> Load:
    """Reads just the patch of `x` and of `y`, whose first `axes` axes of a row are cropped."""
    opened = cache(lambda process: [h5py.File(path)[name] for name in "xy"])

    def load(row: int) -> Any:
        x, y = opened(os.getpid())
        starts = [random.randint(0, whole - side) for whole in y.shape[1:]]
        window = (row, *(slice(start, start + side) for start in starts))
        flipped = [axis for axis in flips if random.random() < p]
        patch, mask = (np.flip(each[window], flipped) for each in (x, y))
        patch = np.moveaxis(patch, -1, 0) if patch.ndim > axes else patch
        return np.ascontiguousarray(patch), np.ascontiguousarray(mask)

    return load
