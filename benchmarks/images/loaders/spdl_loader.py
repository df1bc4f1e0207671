"""SPDL's pipeline of threads, reading files.

A thread makes a whole batch, with OpenCV, which lets go of the GIL. SPDL's own `load_image` goes
through FFmpeg, and is slower on JPEGs.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import cv2
import numpy as np
from spdl.pipeline import PipelineBuilder

from benchmarks.images import workloads as w
from benchmarks.images.job import Job

VERSION = f"{version('spdl_core')} with OpenCV {cv2.__version__}"

_GAIN = (1 / np.float32(w.STD)).reshape(3, 1, 1)
_BIAS = -np.float32(w.MEAN).reshape(3, 1, 1) * _GAIN


def _window(workload: w.Workload, height: int, width: int) -> tuple[int, int]:
    """The height and width of the crop."""
    if workload.crop == "centre":
        side = round(min(height, width) * workload.size / w.SHORT_SIDE)
        return side, side
    if workload.crop != "random-resized":
        return workload.size, workload.size
    for _ in range(10):
        area = height * width * random.uniform(*w.AREA)
        aspect = math.exp(random.uniform(*map(math.log, w.ASPECT)))
        down, across = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < down <= height and 0 < across <= width:
            return down, across
    return min(height, width), min(height, width)


def _image(workload: w.Workload, file: str) -> Any:
    image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    if workload.crop == "padded":
        image = cv2.copyMakeBorder(image, *[w.PAD] * 4, cv2.BORDER_CONSTANT)
    down, across = _window(workload, *image.shape[:2])
    spare = image.shape[0] - down, image.shape[1] - across
    top, left = (random.randint(0, each) if workload.random else each // 2 for each in spare)
    image = image[top : top + down, left : left + across]
    if not down == across == workload.size:
        image = cv2.resize(image, (workload.size, workload.size))
    return cv2.flip(image, 1) if workload.random and random.random() < 0.5 else image


def _groups(job: Job) -> Iterator[list[str]]:
    files, batch = list(map(str, job.data.files())), job.workload.batch
    while True:
        if job.workload.random:
            random.shuffle(files)
        yield from (files[start : start + batch] for start in range(0, len(files), batch))


def batches(job: Job) -> Iterator[Any]:
    cv2.setNumThreads(0)
    workload = job.workload

    def load(files: list[str]) -> Any:
        batch = np.empty((len(files), 3, workload.size, workload.size), np.float32)
        for row, file in zip(batch, files, strict=True):
            np.multiply(_image(workload, file).transpose(2, 0, 1), _GAIN, out=row)
            row += _BIAS
        return batch

    pipeline = (
        PipelineBuilder()
        .add_source(_groups(job))
        .pipe(load, concurrency=job.threads, output_order="input")
        .add_sink(2)
        .build(num_threads=job.threads)
    )
    with pipeline.auto_stop():
        yield from pipeline
