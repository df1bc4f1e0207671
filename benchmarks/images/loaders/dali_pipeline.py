"""NVIDIA DALI, on the CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from nvidia import dali
from nvidia.dali import fn, types

from benchmarks.images import workloads as w
from benchmarks.images.job import Job

VERSION = dali.__version__


def _cropped(workload: w.Workload, encoded: Any) -> Any:
    size = [workload.size, workload.size]
    resizing = {"interp_type": types.INTERP_LINEAR, "antialias": workload.antialias}
    if workload.crop == "random-resized":
        images = fn.decoders.image_random_crop(
            encoded, random_area=w.AREA, random_aspect_ratio=w.ASPECT
        )
        return fn.resize(images, size=size, **resizing)
    if workload.crop == "centre":
        # Decoding only the square that the crop keeps is faster than DALI's usual recipe.
        shape = fn.peek_image_shape(encoded)
        side = dali.math.min(shape[0], shape[1]) * (workload.size / w.SHORT_SIDE)
        return fn.resize(
            fn.decoders.image_crop(encoded, crop_h=side, crop_w=side), size=size, **resizing
        )
    return fn.decoders.image(encoded)


def _graph(job: Job) -> Any:
    workload = job.workload
    encoded, labels = fn.readers.mxnet(
        path=str(job.data.rec),
        index_path=str(job.data.idx),
        random_shuffle=workload.random,
        initial_fill=min(1024, len(job.data)),
    )
    images = _cropped(workload, encoded)
    if workload.jitter:  # DALI has no PCA noise.
        images = fn.color_twist(
            images,
            **{
                name: fn.random.uniform(range=(1 - w.JITTER, 1 + w.JITTER))
                for name in ("brightness", "contrast", "saturation")
            },
        )
    position = {}
    if workload.crop == "padded":
        images = fn.crop(
            images, crop=[workload.size + 2 * w.PAD] * 2, out_of_bounds_policy="pad", fill_values=0
        )
        position = {name: fn.random.uniform(range=(0, 1)) for name in ("crop_pos_x", "crop_pos_y")}
    images = fn.crop_mirror_normalize(
        images,
        crop=(workload.size, workload.size),
        mirror=fn.random.coin_flip() if workload.random else 0,
        mean=w.MEAN,
        std=w.STD,
        **position,
    )
    return images, labels


def batches(job: Job) -> Iterator[Any]:
    pipeline = dali.pipeline_def(_graph)(
        job,
        batch_size=job.workload.batch,
        num_threads=job.threads,
        device_id=None,
        seed=0,
        exec_dynamic=False,
    )
    pipeline.build()
    while True:
        yield np.asarray(pipeline.run()[0].as_tensor())
