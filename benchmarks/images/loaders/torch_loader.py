"""torch's DataLoader with torchvision's decoder and v2 transforms, reading files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
import torchvision
from torch.utils.data import DataLoader
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

from benchmarks.images import workloads as w
from benchmarks.images.job import Job

VERSION = f"{torch.__version__} with torchvision {torchvision.__version__}"


def _steps(workload: w.Workload) -> list[Any]:
    size, antialias = workload.size, workload.antialias
    steps: list[Any] = {
        "random-resized": [v2.RandomResizedCrop(size, w.AREA, w.ASPECT, antialias=antialias)],
        "centre": [v2.Resize(w.SHORT_SIDE, antialias=antialias), v2.CenterCrop(size)],
        "padded": [v2.RandomCrop(size, padding=w.PAD)],
        "none": [],
    }[workload.crop]
    if workload.random:
        steps.append(v2.RandomHorizontalFlip())
    if workload.jitter:  # torchvision has no PCA noise.
        steps.append(v2.ColorJitter(w.JITTER, w.JITTER, w.JITTER))
    return steps


class _Images:
    def __init__(self, job: Job) -> None:
        self._files = [(str(path), int(path.parent.name)) for path in job.data.files()]
        self._transform = v2.Compose(_steps(job.workload))

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self._files[index]
        image = self._transform(decode_image(path, ImageReadMode.RGB, apply_exif_orientation=True))
        return image, label


def _endless_order(job: Job) -> Iterator[int]:
    """Spares the workers a stall at the end of each of these short epochs."""
    count = len(job.data)
    while True:
        yield from torch.randperm(count).tolist() if job.workload.random else range(count)


def batches(job: Job) -> Iterator[Any]:
    torch.set_num_threads(1)
    loader = DataLoader(
        _Images(job), job.workload.batch, sampler=_endless_order(job), num_workers=job.threads
    )
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (w.MEAN, w.STD))
    # Normalising whole batches here is faster than sending floats from the workers.
    for images, _ in loader:
        yield images.float().sub_(mean).div_(std)
