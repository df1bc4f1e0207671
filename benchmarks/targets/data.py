"""Makes annotations for a folder of photographs, and HDF5 files of floats."""

from __future__ import annotations

import json
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageDraw

from benchmarks.measure import WORK

OBJECTS = 7  # COCO's mean for an image.


def annotate(photos: Path) -> Path:
    """Random polygons, as a COCO file and as a palette PNG for each image, like Pascal VOC's."""
    folder = WORK / f"targets-{photos.name}"
    if (path := folder / "annotations.json").exists():
        return path
    (folder / "masks").mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    files = sorted(f for f in photos.rglob("*") if f.suffix.lower() in (".jpg", ".jpeg"))[:2000]
    images, annotations = [], []
    for number, file in enumerate(files):
        with Image.open(file) as image:
            size = np.array(image.size)
            if image.getexif().get(0x0112, 1) != 1:  # The peers differ on what to do with these.
                continue
        mask = Image.new("P", image.size)
        mask.putpalette(random.integers(0, 256, 768).tolist())
        for label in random.integers(1, 21, OBJECTS).tolist():
            radii, angles = random.uniform(0.05, 0.25, 2) * size, np.linspace(0, 6.2, 24)
            outline = np.stack([np.cos(angles), np.sin(angles)], 1) * random.uniform(
                0.7, 1, (24, 1)
            )
            polygon = (random.uniform(radii, size - radii) + radii * outline).round(2)
            ImageDraw.Draw(mask).polygon(polygon.ravel().tolist(), label)
            box = [*polygon.min(axis=0), *np.ptp(polygon, axis=0)]
            annotations.append({"image_id": number, "category_id": label, "bbox": box})
        mask.save(folder / "masks" / f"{number}.png")
        width, height = size.tolist()
        images.append({"id": number, "file_name": str(file), "width": width, "height": height})
    categories = [{"id": label, "name": f"class {label}"} for label in range(1, 21)]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


def pairs(annotations: Path) -> list[tuple[str, str]]:
    """Each image with its mask."""
    images = json.loads(annotations.read_text())["images"]
    return [(i["file_name"], str(annotations.parent / "masks" / f"{i['id']}.png")) for i in images]


def objects(annotations: Path) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each image with its boxes' corners and its labels."""
    document = json.loads(annotations.read_text())
    boxes = np.array([each["bbox"] for each in document["annotations"]], np.float32)
    boxes[:, 2:] += boxes[:, :2]
    labels = np.array([each["category_id"] for each in document["annotations"]])
    names = [image["file_name"] for image in document["images"]]
    return list(zip(names, boxes.reshape(-1, OBJECTS, 4), labels.reshape(-1, OBJECTS), strict=True))


def arrays(name: str, rows: int, shape: tuple[int, ...], mask_shape: tuple[int, ...]) -> Path:
    """Contiguous float32 `x`, and uint8 `y`."""
    if (path := WORK / f"targets-{name}.h5").exists():
        return path
    WORK.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    with h5py.File(path.with_suffix(".partial"), "w") as file:
        x = file.create_dataset("x", (rows, *shape), np.float32)
        y = file.create_dataset("y", (rows, *mask_shape), np.uint8)
        for row in range(rows):
            x[row] = random.random(shape, np.float32)
            y[row] = random.integers(0, 3, mask_shape, np.uint8)
    return path.with_suffix(".partial").rename(path)
