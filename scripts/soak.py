"""Loads damaged data for a long time, with resets and forks, and checks that nothing grows.

It reads a file from the disk, and then from a server on loopback that fails now and then.

Usage: soak.py [--samples N] [--records N], with tests/ on the module path.
"""

import argparse
import logging
import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import safeio
from safeio import transforms as T
from support.data import encode, frame, image_record
from support.http_server import ServerProcess

SHADES = 50
MEMORY_SLACK = 8 * 2**20
CONNECTION_SLACK = 8  # How many are kept open varies with the faults.


def shade_of(position):
    return 3 + 5 * (position % SHADES)


def damaged_records(jpeg, png, position):
    """One record, framed, in each way that it can be bad."""

    def holding(image, label=position):
        return frame(image_record(image, label, position))

    size = jpeg.index(b"\xff\xc0") + 5
    return [
        holding(jpeg[:-8]),
        holding(jpeg[:100]),
        holding(jpeg[:size] + b"\xff" * 4 + jpeg[size + 4 :]),
        holding(png[:-24] + bytes(24)),
        holding(b""),
        holding(b"<!DOCTYPE html><title>404</title>"),
        holding(jpeg, label=0.5),
        frame(b"short"),
        bytes(4) + holding(jpeg)[4:],
        holding(jpeg)[:4] + (2**28).to_bytes(4, "little") + holding(jpeg)[8:],
    ]


def write_records(path, count):
    """Tiny images whose shade tells their position. Returns which positions are bad."""
    flat = [np.full((24, 32, 3), shade_of(i), np.uint8) for i in range(SHADES)]
    jpegs, pngs = ([encode(image, kind) for image in flat] for kind in (".jpg", ".png"))
    bad = np.arange(count) % 100 == 37
    with path.open("wb") as file:
        for position in range(count):
            jpeg, png = jpegs[position % SHADES], pngs[position % SHADES]
            if bad[position]:
                ways = damaged_records(jpeg, png, position)
                file.write(ways[position // 100 % len(ways)])
            else:
                file.write(frame(image_record(jpeg if position % 7 else png, position, position)))
    return bad


def require(condition, failure):
    if not condition:
        sys.exit(f"FAILED: {failure}")


def take(batch, seen):
    images, labels = batch
    require((labels == batch.index).all(), "a row has another record's label")
    error = np.abs(images.reshape(len(images), -1) - shade_of(batch.index)[:, None].astype("i2"))
    require(error.max() <= 1, "a row has wrong pixels")
    np.add.at(seen, batch.index[: len(images) - batch.pad], 1)


def finish(batches, seen, bad):
    for batch in batches:
        take(batch, seen)
    require((seen == ~bad).all(), "a good record did not come exactly once, or a bad one came")


def run_epoch(loader, bad):
    """Abandons ten iterators, and then forks in the middle of an epoch that both sides finish."""
    for _ in range(10):
        take(next(iter(loader)), np.zeros(len(bad), int))
    batches, seen = iter(loader), np.zeros(len(bad), int)
    for _ in range(len(loader) * 9 // 10):
        take(next(batches), seen)
    child = multiprocessing.get_context("fork").Process(target=finish, args=(batches, seen, bad))
    child.start()
    finish(batches, seen, bad)
    child.join()
    require(child.exitcode == 0, f"the forked child ended with {child.exitcode}")


class LineCounter(logging.Handler):
    lines = 0

    def emit(self, record):
        self.lines += 1


def soak(path, samples, bad):
    records, log = len(bad), LineCounter()
    logging.getLogger("safeio").addHandler(log)
    steps = [T.RandomResizedCrop(8), T.RandomHorizontalFlip()]
    loader = safeio.Loader(
        safeio.RecordSource(path), 128, transforms=steps, shuffle=True, on_error="skip", threads=4
    )
    process, readings = psutil.Process(), []
    print("  samples  memory MiB  threads  descriptors  errors  log lines")
    for epoch in range(1, max(-(-samples // records), 3) + 1):
        run_epoch(loader, bad)
        memory, threads, files = process.memory_info().rss, process.num_threads(), process.num_fds()
        readings.append((memory, threads, files))
        print(
            f"{epoch * records:9,} {memory / 2**20:11.1f} {threads:8} {files:12}"
            f" {len(loader.errors):7} {log.lines:10}",
            flush=True,
        )
        listed = sorted(error.record for error in loader.errors)
        require(listed == np.flatnonzero(bad).tolist(), "loader.errors is not the bad records")
        require(log.lines == bad.sum(), "a bad record was not logged exactly once")
    # The pools and the seek index fill mostly in the first epoch.
    growth = np.subtract(readings[-1], readings[0])
    require(growth[0] < MEMORY_SLACK, f"memory grew by {growth[0]:,} bytes")
    require(growth[1] <= 0 and growth[2] <= CONNECTION_SLACK, "threads or descriptors grew")
    print(dict(Counter(type(error).__name__ for error in loader.errors)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1_000_000, help="in whole epochs")
    parser.add_argument("--records", type=int, default=50_000, help="in the file")
    arguments = parser.parse_args()
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        bad = write_records(Path(folder) / "soak.rec", arguments.records)
        with ServerProcess(folder, faults=0.02) as server:
            for place in (folder, server.url):
                print(f"From {place}")
                soak(f"{place}/soak.rec", arguments.samples, bad)
    print(f"Passed in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
