"""Makes the small data set of `safeio demo`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from safeio._base.cpus import thread_count
from safeio._formats.registry import PACKED
from safeio._formats.writable import Outcome
from safeio._tools import pixels
from safeio._tools.parallel import Progress, map_slices, no_progress

RECORDS, WIDTH, HEIGHT = 512, 500, 375
_CLASSES = ("blue", "green", "red")
_FAULTS: dict[int, Callable[[bytes], bytes]] = {
    137: lambda jpeg: jpeg[: len(jpeg) // 3],
    300: lambda jpeg: b"<!DOCTYPE html><html><title>404 Not Found</title></html>",
    451: lambda jpeg: b"",
}
PLANTED = len(_FAULTS)


def make_demo_set(path: str, progress: Progress = no_progress) -> Outcome:
    """Packs JPEGs with about the size and detail of ImageNet's, and spoils a few."""
    grain = np.random.default_rng(0).integers(0, 24, (2 * HEIGHT, WIDTH, 1), np.uint8)

    def record(key: int) -> bytes:
        random, label = np.random.default_rng(key), key % len(_CLASSES)
        coarse = random.integers(0, 150, (12, 16, 3), np.uint8)
        coarse[..., label] += 80
        image = pixels.resize(coarse, WIDTH, HEIGHT, pixels.LINEAR)
        jpeg = pixels.encode(image + grain[random.integers(HEIGHT) :][:HEIGHT], ".jpg", 90)
        return PACKED.record(key, label, _FAULTS.get(key, bytes)(jpeg))

    def records(keys: range) -> tuple[dict[int, bytes], int]:
        made = {key: record(key) for key in keys}
        return made, sum(map(len, made.values()))

    with PACKED.new_set(path, [], force=False) as packed:
        for made, done, _ in map_slices(records, range(RECORDS), thread_count(None)):
            for key, payload in made.items():
                packed.write(payload, key)
            progress(done, RECORDS)
        return packed.finish(_CLASSES, [])
