"""MXNet's ImageRecordIter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import mxnet as mx

from benchmarks.images.job import Job
from benchmarks.images.loaders.record_iter import keywords

VERSION = mx.__version__


def batches(job: Job) -> Iterator[Any]:
    # Without ctx="cpu" (and OMP_NUM_THREADS), MXNet uses half of the cores at most.
    iterator = mx.io.ImageRecordIter(**keywords(job), ctx="cpu", device_id=-1)
    for _ in job.epochs():
        for batch in iterator:
            batch.data[0].wait_to_read()
            yield batch.data[0]
        iterator.reset()
