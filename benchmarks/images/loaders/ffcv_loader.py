"""FFCV, on its own file format, holding the same JPEG bytes as everybody else reads.

It differs from the others in ways that cannot be turned off: it decodes with the fast, inexact DCT,
resizes by averaging areas, and ignores EXIF orientation. Its batches are left as it makes them
fastest, with an NCHW shape over channels-last memory.
"""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.fields.rgb_image import IMAGE_MODES
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image

from benchmarks.images import workloads as w
from benchmarks.images.job import Job, UnsupportedError, creating

VERSION = version("ffcv")


def _store_unchanged(destination: Any, path: Path, malloc: Any) -> None:
    with Image.open(path) as image:
        destination["width"], destination["height"] = image.size
    encoded = np.fromfile(path, np.uint8)
    destination["mode"] = IMAGE_MODES["jpg"]
    destination["data_ptr"], storage = malloc(encoded.size)
    storage[:] = encoded


def _beton(job: Job) -> Path:
    beton = job.data.root / "data.beton"
    if not beton.exists():
        files = job.data.files()
        for path in files:
            with Image.open(path) as image:
                if image.format not in ("JPEG", "MPO") or image.mode == "CMYK":
                    raise UnsupportedError("it decodes only grey and RGB JPEGs")
        field = RGBImageField(write_mode="jpg")
        field.encode = _store_unchanged
        with creating(beton) as scratch:
            fields = {"image": field, "label": IntField()}
            writer = DatasetWriter(str(scratch), fields, page_size=1 << 25, num_workers=1)
            writer.from_indexed_dataset([(path, int(path.parent.name)) for path in files])
    return beton


def _steps(workload: w.Workload) -> list[Any]:
    size = (workload.size, workload.size)
    if workload.crop == "random-resized":
        steps = [decoders.RandomResizedCropRGBImageDecoder(size, w.AREA, w.ASPECT)]
    elif workload.crop == "centre":
        steps = [decoders.CenterCropRGBImageDecoder(size, workload.size / w.SHORT_SIDE)]
    else:
        steps = [decoders.SimpleRGBImageDecoder()]
    if workload.crop == "padded":
        steps.append(transforms.RandomTranslate(w.PAD))
    if workload.random:
        steps.append(transforms.RandomHorizontalFlip())
    if workload.jitter:  # FFCV has no PCA noise.
        jitters = (
            transforms.RandomBrightness,
            transforms.RandomContrast,
            transforms.RandomSaturation,
        )
        steps += [jitter(w.JITTER, p=1) for jitter in jitters]
    return [
        *steps,
        transforms.NormalizeImage(np.array(w.MEAN), np.array(w.STD), np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(convert_back_int16=False),
    ]


def batches(job: Job) -> Iterator[Any]:
    loader = Loader(
        str(_beton(job)),
        job.workload.batch,
        num_workers=job.threads,
        order=OrderOption.RANDOM if job.workload.random else OrderOption.SEQUENTIAL,
        pipelines={"image": _steps(job.workload), "label": [decoders.IntDecoder()]},
    )
    for _ in job.epochs():
        for images, _label in loader:
            yield images
