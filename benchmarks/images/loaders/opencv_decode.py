"""cv2.imdecode."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import cv2
import numpy as np

from benchmarks.images.job import Job

VERSION = cv2.__version__


def batches(job: Job) -> Iterator[Any]:
    cv2.setNumThreads(job.threads)
    for image in cycle([np.fromfile(path, np.uint8) for path in job.data.files()]):
        yield np.asarray(cv2.imdecode(image, cv2.IMREAD_COLOR))[None]
