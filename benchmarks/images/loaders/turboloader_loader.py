"""TurboLoader's fused path, on a tar file of the same JPEG bytes as everybody else reads.

It differs from the others in ways that cannot be turned off: its inverse DCT is not exact, and it
decodes a large crop at a reduced size. Its pool has a thread for each CPU that the process may use.
"""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import turboloader

from benchmarks.images.job import Job, UnsupportedError, creating

VERSION = version("turboloader")


def _tar(job: Job) -> Path:
    tar = job.data.root / "data.tar"
    if not tar.exists():
        with creating(tar) as scratch, tarfile.open(scratch, "w", format=tarfile.GNU_FORMAT) as out:
            for path in job.data.files():
                out.add(path, path.name)
    return tar


def batches(job: Job) -> Iterator[Any]:
    workload = job.workload
    if workload.crop != "random-resized":
        raise UnsupportedError("its fused path takes only a random resized crop, or a stretch")
    loader = turboloader.DataLoader(
        str(_tar(job)),
        workload.batch,
        image_size=workload.size,
        output_format="pytorch",
        transform=turboloader.ImageNetNormalize(),
        shuffle=True,
        train_aug=True,
        antialias=workload.antialias,
        pin_memory=True,  # Without a GPU, this only makes it reuse its buffers.
    )
    for epoch in count():
        loader.set_epoch(epoch)
        yield from (images for images, _ in loader)
