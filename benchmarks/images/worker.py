"""The process in which one loader runs.

It reads a pickled `Job`, warms up and describes its output. Then, for each turn that it reads, it
answers with a rate. After every answer it stops its whole process group, so that between turns the
loader uses no CPU and prefetches nothing: its turns join up into one unbroken run.
"""

from __future__ import annotations

import importlib
import json
import math
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

import numpy as np

from benchmarks.images.job import Job, UnsupportedError
from benchmarks.measure import peak_memory

_MODULES = {
    "safeio": "safeio_loader",
    "mxnet": "mxnet_iter",
    "dali": "dali_pipeline",
    "torch": "torch_loader",
    "ffcv": "ffcv_loader",
    "turboloader": "turboloader_loader",
    "spdl": "spdl_loader",
    "opencv": "opencv_decode",
}


def _describe(job: Job, batches: Iterator[Any]) -> dict[str, object]:
    """Shape, type and a few statistics, which all loaders of a workload should share."""
    workload = job.workload
    wanted = min(256, len(job.data)) if workload.random else 16
    values = []
    for batch in islice(batches, math.ceil(wanted / workload.batch)):
        array = np.asarray(batch.asnumpy() if hasattr(batch, "asnumpy") else batch)
        for image in array:
            # Random recipes can agree only on average; the others band by band, image by image.
            if workload.random:
                values.append([*image.mean(axis=(1, 2)), image.std()])
            else:
                values.append([band.mean() for band in np.array_split(image.ravel(), 12)])
    statistics = np.mean(values, axis=0) if workload.random else np.ravel(values)
    return {"output": f"{array.dtype}{list(array.shape)}", "statistics": statistics.tolist()}


def _turn(job: Job, batches: Iterator[Any], start: float, seconds: float) -> float:
    # A DataLoader's workers deliver in bursts of one batch each, so count whole bursts.
    images = bursts = 0
    while bursts < 2 or time.monotonic() - start < seconds:
        images += sum(len(batch) for batch in islice(batches, job.threads))
        bursts += 1
    return images / (time.monotonic() - start)


def _answers(job: Job) -> Iterator[dict[str, object]]:
    try:
        module = importlib.import_module(f"benchmarks.images.loaders.{_MODULES[job.row.library]}")
    except ModuleNotFoundError as error:
        if not job.row.is_peer:
            raise
        yield {"problem": f"absent: {error}"}
        return
    batches = module.batches(job)
    description = _describe(job, batches)
    if not job.row.is_peer or job.row.cold:
        for _ in range(len(job.data) // job.workload.batch):
            next(batches)
    _turn(job, batches, time.monotonic(), 0.3)  # Drains what was prefetched during `_describe`.
    yield {"version": module.VERSION, **description}
    while True:
        start, seconds = pickle.load(sys.stdin.buffer)
        yield {"rate": _turn(job, batches, start, seconds), "memory": peak_memory()}


def _answer(channel: TextIO, answer: dict[str, object]) -> None:
    print(json.dumps(answer), file=channel, flush=True)
    os.killpg(0, signal.SIGSTOP)


def main() -> None:
    os.setpgid(0, 0)
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints goes to the log.
    job: Job = pickle.load(sys.stdin.buffer)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job.cpus])
    try:
        for answer in _answers(job):
            _answer(channel, answer)
    except EOFError:  # The benchmark has gone.
        return
    except UnsupportedError as error:
        _answer(channel, {"problem": f"cannot run: {error}"})
    except Exception as error:
        traceback.print_exc()
        cause = str(error).strip().partition("\n")[0]
        _answer(channel, {"problem": f"failed: {type(error).__name__}: {cause}"})


if __name__ == "__main__":
    main()
