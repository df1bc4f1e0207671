"""safeio's Loader, ImageRecordIter and imdecode."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from itertools import count, cycle
from typing import Any

import safeio
from benchmarks.images import workloads as w
from benchmarks.images.job import Job
from benchmarks.images.loaders.record_iter import keywords
from safeio import transforms as T

VERSION = safeio.__version__

_CACHE_BYTES = 2 << 30


def steps(workload: w.Workload) -> list[Any]:
    size, antialias = workload.size, workload.antialias
    normalize = T.Normalize([mean / 255 for mean in w.MEAN], [std / 255 for std in w.STD])
    if workload.crop == "centre":
        return [T.Resize(w.SHORT_SIDE, antialias=antialias), T.CenterCrop(size), normalize]
    crop = T.RandomResizedCrop(size, w.AREA, w.ASPECT, antialias=antialias)
    return [crop, T.RandomHorizontalFlip(), normalize]


def _loader(job: Job, seed: int) -> safeio.Loader:
    workload, row = job.workload, job.row
    options: dict[str, Any] = {}
    if row.cache:
        options["cache"] = _CACHE_BYTES
    if row.cache_dir:
        shutil.rmtree(job.cache_dir, ignore_errors=True)
        options["cache_dir"] = job.cache_dir
    if row.reduced_decode:
        options["reduced_decode"] = True
    return safeio.Loader(
        safeio.FolderSource(job.data.folder) if row.folder else safeio.RecordSource(job.rec()),
        batch_size=workload.batch,
        transforms=steps(workload),
        seed=seed,
        shuffle=workload.random,
        threads=job.threads,
        **options,
    )


# A first-epoch row changes its seed, as a later epoch would change its crops.
def _from_loader(job: Job) -> Iterator[Any]:
    for seed in count():
        with _loader(job, seed) as loader:
            for _ in job.epochs():
                yield from (batch["data"] for batch in loader)
                if job.row.first_epoch:
                    break


def _from_iterator(job: Job) -> Iterator[Any]:
    for seed in count():
        iterator = safeio.ImageRecordIter(**keywords(job), seed=seed)
        for _ in job.epochs():
            yield from (batch.data[0] for batch in iterator)
            if job.row.first_epoch:
                break
            iterator.reset()
        del iterator


def batches(job: Job) -> Iterator[Any]:
    if job.workload.name == "decode":
        images = [path.read_bytes() for path in job.data.files()]
        return (safeio.image.imdecode(image, to_rgb=False)[None] for image in cycle(images))
    return _from_iterator(job) if job.row.iterator else _from_loader(job)
