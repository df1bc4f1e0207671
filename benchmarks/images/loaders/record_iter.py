"""A workload as ``ImageRecordIter`` keywords, the same for MXNet and for safeio."""

from __future__ import annotations

from typing import Any

from benchmarks.images import workloads as w
from benchmarks.images.job import Job

_CROPS: dict[str, dict[str, Any]] = {
    "random-resized": {
        "random_resized_crop": True,
        "min_random_area": w.AREA[0],
        "min_aspect_ratio": w.ASPECT[0],
        "max_aspect_ratio": w.ASPECT[1],
    },
    "centre": {"resize": w.SHORT_SIDE},
    "padded": {"pad": w.PAD, "fill_value": 0, "rand_crop": True},
    "none": {},
}


def keywords(job: Job) -> dict[str, Any]:
    workload = job.workload
    result = {
        "path_imgrec": str(job.rec()),
        "path_imgidx": str(job.rec().with_suffix(".idx")),
        "data_shape": (3, workload.size, workload.size),
        "batch_size": workload.batch,
        "preprocess_threads": job.threads,
        "shuffle": workload.random,
        "rand_mirror": workload.random,
        **_CROPS[workload.crop],
    }
    for channel, mean, std in zip("rgb", w.MEAN, w.STD, strict=True):
        result |= {f"mean_{channel}": mean, f"std_{channel}": std}
    if workload.jitter:
        result |= dict.fromkeys(("brightness", "contrast", "saturation"), w.JITTER)
        result["pca_noise"] = w.PCA_NOISE
    return result
