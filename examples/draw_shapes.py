"""Draws a small data set of discs and squares, with COCO's annotations, to try the examples on.

python examples/draw_shapes.py shapes
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CLASSES = {1: ("disc", 24, (220, 60, 50)), 2: ("square", 4, (50, 90, 220))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=64)
    args = parser.parse_args()
    (args.folder / "images").mkdir(parents=True, exist_ok=True)

    random = np.random.default_rng(0)
    images, annotations = [], []
    for number in range(args.count):
        width, height = random.integers(80, 128, 2).tolist()
        image = Image.fromarray(random.integers(90, 150, (height, width, 3), np.uint8))
        for label in random.choice(list(CLASSES), random.integers(1, 4)).tolist():
            _, corners, colour = CLASSES[label]
            radius = random.uniform(12, 22)
            centre = random.uniform(radius, (width - radius, height - radius))
            angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
            polygon = centre + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
            ImageDraw.Draw(image).polygon(polygon.ravel().tolist(), colour)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": label,
                    "bbox": [*polygon.min(axis=0), *np.ptp(polygon, axis=0)],
                    "segmentation": [polygon.ravel().tolist()],
                }
            )
        image.save(args.folder / "images" / f"{number}.jpg", quality=90)
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": width, "height": height}
        )

    categories = [{"id": label, "name": name} for label, (name, _, _) in CLASSES.items()]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (args.folder / "annotations.json").write_text(json.dumps(document))
    print(f"drew {len(annotations)} shapes in {len(images)} images")


if __name__ == "__main__":
    main()
