"""Writes small COCO, YOLO and VOC data sets."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import safeio
from support.cli import write_files

CATEGORIES = [{"id": 18, "name": "dog"}, {"id": 1, "name": "person"}, {"id": 3, "name": "car"}]


def png(pixels, orientation=1, palette=False):
    file, exif, image = io.BytesIO(), Image.Exif(), Image.fromarray(pixels)
    exif[0x0112] = orientation
    if palette:
        image.putpalette(np.arange(768, dtype=np.uint8).tobytes())
    image.save(file, "PNG", exif=exif)
    return file.getvalue()


def blank(width=40, height=30, orientation=1):
    return png(np.zeros((height, width, 3), np.uint8), orientation)


def image_entry(number, width=40, height=30):
    return {"id": number, "file_name": f"{number}.png", "width": width, "height": height}


def annotation(number, image=7, category=18, bbox=(2, 3, 10, 20), **more):
    return {"id": number, "image_id": image, "category_id": category, "bbox": bbox, **more}


def write_coco(folder, annotations, images=None, categories=CATEGORIES):
    """The images are blank, and lie in images/."""
    images = [image_entry(7)] if images is None else images
    document = {"annotations": annotations, "images": images, "categories": categories}
    files = {
        f"images/{each['file_name']}": blank(each.get("width", 40), each.get("height", 30))
        for each in images
    }
    write_files(folder, {**files, "a.json": json.dumps(document).encode()})
    return Path(folder, "a.json")


def write_yolo(folder, labels, yaml=None, images="images", extra=None):
    """`labels` maps each image's stem to its file's text, or to None for no file."""
    files = {f"{images}/{stem}.png": blank() for stem in labels}
    for stem, text in labels.items():
        if text is not None:
            data = text if isinstance(text, bytes) else text.encode()
            files[f"{images.replace('images', 'labels')}/{stem}.txt"] = data
    if yaml is not None:
        files["data.yaml"] = yaml.encode()
    return write_files(folder, {**files, **(extra or {})})


def voc_object(name="dog", box=(3, 4, 12, 23), inner=""):
    sides = "".join(
        f"<{s}>{v}</{s}>" for s, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"<object>{inner}<name>{name}</name><bndbox>{sides}</bndbox></object>"


def voc_xml(*objects, size=(40, 30)):
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    head = f"<filename>old.jpg</filename>{sides}"
    return f"<annotation>\n{head}\n{''.join(objects)}\n</annotation>".encode()


def write_voc(folder, xmls, **splits):
    files = {f"Annotations/{key}.xml": xml for key, xml in xmls.items()}
    files |= {f"JPEGImages/{key}.jpg": blank() for key in xmls}
    files |= {f"ImageSets/Main/{name}.txt": text.encode() for name, text in splits.items()}
    return write_files(folder, files)


def objects_of(source, position=0):
    sample = source[position]
    names = [source.classes[label] for label in sample["labels"]]
    return list(zip(names, sample["boxes"].astype(float).round(3).tolist(), strict=True))


# Data sets of each format, whose images and masks are white just under their one box.

COUNT = 12
BOXES = [(2 + n, 3, 14 + n, 10 + n) for n in range(COUNT)]


def corners(x1, y1, x2, y2):
    return [x1, y1, x2, y1, x2, y2, x1, y2]


def painted(box, value=255, shape=(30, 40, 3)):
    pixels = np.zeros(shape, np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = value
    return pixels


def coco(folder):
    annotations = [
        annotation(n, n, bbox=None, segmentation=[corners(*box)]) for n, box in enumerate(BOXES)
    ]
    path = write_coco(folder, annotations, [*map(image_entry, range(COUNT))])
    write_files(folder, {f"images/{n}.png": png(painted(box)) for n, box in enumerate(BOXES)})
    return safeio.CocoSource(path, masks=True), path


def yolo(folder):
    polygons = (np.divide(corners(*box), [40, 30] * 4) for box in BOXES)
    write_yolo(folder, {f"{n:02}": f"1 {' '.join(map(str, p))}" for n, p in enumerate(polygons)})
    write_files(folder, {f"images/{n:02}.png": png(painted(box)) for n, box in enumerate(BOXES)})
    return safeio.YoloSource(folder, masks=True), folder / "labels"


def voc(folder):
    for n, box in enumerate(BOXES):
        write_voc(folder, {f"{n:02}": voc_xml(voc_object(box=np.add(box, (1, 1, 0, 0))))})
        mask = png(painted(box, 12, (30, 40)), palette=True)
        files = {f"JPEGImages/{n:02}.jpg": png(painted(box)), f"SegmentationClass/{n:02}.png": mask}
        write_files(folder, files)
    return safeio.VocSource(folder, masks=True), folder / "Annotations"


every_format = pytest.mark.parametrize("make", [coco, yolo, voc])
