"""Shuffled HDF5 batches: safeio beside h5py, in one process and in DataLoader workers.

    python -m benchmarks.hdf5 [--sets images,rows] [--rounds 3] [--evict] [--no-workers]

Every turn is one whole epoch, timed from before the file is opened, with nothing inflated and no
thread or worker running. Short trials first find h5py's fastest way for each layout.
"""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from numpy.typing import NDArray

import safeio
from benchmarks.measure import WORK, Spread, machine, print_table, ratio, save_json, take_turns

BATCH = 100
IMAGE = (96, 96, 3)
CHUNKED = {
    "gzip": {"compression": "gzip"},
    "blosc": hdf5plugin.Blosc(),
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
}


@dataclass(frozen=True)
class Way:
    """How h5py reads. Unless `buffered`, HDF5's sieve buffer and chunk cache are off: the first
    fetches 64 KiB for each small read, and the second costs a copy."""

    reading: str
    buffered: bool

    def __str__(self) -> str:
        return self.reading + ("" if self.buffered else ", unbuffered")


@dataclass(frozen=True)
class DataSet:
    title: str
    rows: int
    shape: tuple[int, ...]
    chunk_rows: int = 0
    chunk_memory: int = 2**29
    matlab: bool = False
    codec: str = "gzip"


SETS = {
    "images": DataSet("96x96x3 uint8, contiguous", 20_000, IMAGE),
    "rows": DataSet("128 float32, contiguous", 500_000, (128,)),
    "many-rows": DataSet("128 float32, contiguous, over the budget", 500_000, (128,), 0, 2**25),
    "gzip1": DataSet("96x96x3, gzip, 1 row a chunk", 6_400, IMAGE, 1),
    "blosc": DataSet("96x96x3, Blosc, 1 row a chunk", 20_000, IMAGE, 1, codec="blosc"),
    "zstd": DataSet("96x96x3, Zstd, 1 row a chunk", 12_800, IMAGE, 1, codec="zstd"),
    "lz4": DataSet("96x96x3, LZ4, 1 row a chunk", 20_000, IMAGE, 1, codec="lz4"),
    # A budget of a tenth of the data, so that the block shuffle is what is measured.
    "gzip64": DataSet("96x96x3, gzip, 64 rows a chunk", 12_800, IMAGE, 64, 12_800 * 27_648 // 10),
    "matlab": DataSet("6,000 float64 from MATLAB, samples last", 4_000, (6_000,), matlab=True),
}


def make_images(count: int, photos: Path | None) -> NDArray[np.uint8]:
    if photos:
        import cv2

        files = itertools.islice(itertools.cycle(sorted(photos.iterdir())), count)
        small = cache(
            lambda f: cv2.resize(cv2.imread(str(f)), IMAGE[:2], None, 0, 0, cv2.INTER_AREA)
        )
        return np.stack([small(file) for file in files])
    # Patches of colour with grain, which take about as long to inflate as photographs do.
    random = np.random.default_rng(0)
    patches = random.normal(110, 35, (count, 12, 12, 1)) + random.normal(0, 12, (count, 12, 12, 3))
    grain = random.normal(0, 2, (count, *IMAGE[:2], 1))
    return (patches.repeat(8, 1).repeat(8, 2) + grain).clip(0, 255).astype(np.uint8)


def write_images(file: h5py.File, data: DataSet, photos: Path | None) -> None:
    """A few hundred images, repeated, which saves compressing them all."""
    images, step = make_images(320, photos), data.chunk_rows
    options = {"chunks": (step, *IMAGE), **CHUNKED[data.codec]} if step else {}
    x = file.create_dataset("x", (data.rows, *IMAGE), np.uint8, **options)
    x[: len(images)] = images
    file.flush()
    for row in range(len(images), data.rows, step or 1):
        if step:
            skipped, chunk = x.id.read_direct_chunk((row % len(images), 0, 0, 0))
            x.id.write_direct_chunk((row, 0, 0, 0), chunk, skipped)
        else:
            x[row] = images[row % len(images)]


def prepare(name: str, photos: Path | None) -> Path:
    data = SETS[name]
    origin = f"-{photos.name}" if photos and data.shape == IMAGE else ""
    path = WORK / f"hdf5-{name}-{data.rows}{origin}.h5"
    if path.exists():
        return path
    WORK.mkdir(parents=True, exist_ok=True)
    with h5py.File(path.with_suffix(".partial"), "w") as file:
        if data.shape == IMAGE:
            write_images(file, data, photos)
        elif data.matlab:
            file["x"] = np.random.default_rng(0).random((*data.shape, data.rows))
        else:
            file["x"] = np.random.default_rng(0).random((data.rows, *data.shape), np.float32)
    return path.with_suffix(".partial").rename(path)


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def ours(path: Path, data: DataSet, threads: int) -> Iterator[Any]:
    order = "matlab" if data.matlab else "c"
    source = safeio.HDF5Source(path, "x", order, chunk_memory=data.chunk_memory)
    with safeio.Loader(source, BATCH, shuffle=True, threads=threads) as loader:
        for batch in loader:
            yield batch["x"]


class Peer:
    """h5py's batches by number, as a DataLoader wants them. Each process opens the file itself."""

    def __init__(self, path: Path, data: DataSet, way: Way) -> None:
        self.path, self.data, self.way = path, data, way
        self.in_order = way.reading == "in order"
        # In order, a batch is whole chunks, so that none is inflated twice.
        self.batch = BATCH + -BATCH % data.chunk_rows if self.in_order else BATCH
        self.order = np.random.default_rng(0).permutation(data.rows)
        self.x: Any = None

    def __len__(self) -> int:
        return self.data.rows // self.batch

    def __getitem__(self, number: int) -> NDArray[Any]:
        if self.x is None:
            self.x = self.open()["x"]
        places = slice(number * self.batch, (number + 1) * self.batch)
        if self.in_order:
            return self.take(places)
        if self.way.reading == "sorted indices":
            return self.take(np.sort(self.order[places]))
        rows = self.order[places].tolist()
        batch = np.empty((len(rows), *self.data.shape), self.x.dtype)
        if self.way.reading == "low-level":
            self.read_into(batch, rows)
        else:
            for place, row in enumerate(rows):
                batch[place] = self.take(row)
        return batch

    def open(self) -> h5py.File:
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        if not self.way.buffered:
            access.set_sieve_buf_size(0)
            access.set_cache(0, 0, 0, 0.75)
        return h5py.File(h5py.h5f.open(os.fsencode(self.path), h5py.h5f.ACC_RDONLY, access))

    def take(self, rows: Any) -> NDArray[Any]:
        return np.ascontiguousarray(self.x[:, rows].T) if self.data.matlab else self.x[rows]

    def read_into(self, batch: NDArray[Any], rows: list[int]) -> None:
        """Each row goes straight to its place, with no array in between."""
        dataset, count = self.x.id, (1, *self.data.shape)
        stored, kind, memory = (
            dataset.get_space(),
            dataset.get_type(),
            h5py.h5s.create_simple(count),
        )
        zeros = (0,) * len(self.data.shape)
        for row, into in zip(rows, batch, strict=True):
            stored.select_hyperslab((row, *zeros), count)
            dataset.read(memory, stored, into, kind)


def ways_for(data: DataSet) -> list[Way]:
    """Shuffled rows from large chunks would cost h5py a chunk each, so there it reads in order."""
    readings = ["sorted indices", "row by row", *([] if data.matlab else ["low-level"])]
    readings = ["in order"] if data.chunk_rows > 1 else readings
    return [Way(reading, buffered) for reading in readings for buffered in (True, False)]


def alone(path: Path, data: DataSet, way: Way) -> Iterator[Any]:
    peer = Peer(path, data, way)
    return (peer[number] for number in range(len(peer)))


def from_memory(path: Path, data: DataSet) -> Iterator[Any]:
    with h5py.File(path) as file:
        x = file["x"][...]
    for rows in np.random.default_rng(0).permutation(data.rows).reshape(-1, BATCH):
        yield x[rows]


def in_workers(path: Path, data: DataSet, way: Way, workers: int) -> Iterable[Any]:
    from torch.utils.data import DataLoader

    return DataLoader(Peer(path, data, way), batch_size=None, num_workers=workers)


def turn(start: Callable[[], Iterable[Any]], cold: Path | None, seconds: float = math.inf) -> float:
    if cold:
        evict(cold)
    rows, began = 0, time.perf_counter()
    for batch in start():
        rows += len(batch)
        if time.perf_counter() - began > seconds:
            break
    return rows / (time.perf_counter() - began)


def compare(name: str, options: argparse.Namespace) -> dict[str, list[float]]:
    data = SETS[name]
    path = prepare(name, options.photos)
    cold = path if options.evict else None

    def epoch(start: Callable[..., Iterable[Any]], *arguments: Any) -> partial[float]:
        return partial(turn, partial(start, path, data, *arguments), cold)

    ways = {str(way): way for way in ways_for(data)}
    turn(partial(ours, path, data, options.threads), None)  # Brings the file into the page cache.
    trials = {title: partial(epoch(alone, way), options.seconds) for title, way in ways.items()}
    rates = take_turns(trials, 2, warm_up=False)
    way = ways[max(rates, key=lambda title: max(rates[title]))]
    contenders = {"safeio": epoch(ours, options.threads), f"h5py, {way}": epoch(alone, way)}
    if name == "rows":  # These fit the budget, so ours stay in memory.
        contenders["h5py, all into memory first"] = epoch(from_memory)
    if options.workers and importlib.util.find_spec("torch"):
        importlib.import_module("torch")
        contenders[f"h5py, {options.threads} workers"] = epoch(in_workers, way, options.threads)
    return take_turns(contenders, options.rounds, warm_up=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sets", default=",".join(SETS), help="among %(default)s")
    parser.add_argument("--photos", type=Path, help="a folder of photographs to make the images of")
    parser.add_argument("--threads", type=int, default=2, help="ours, and the peer's workers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.2, help="of a trial")
    parser.add_argument("--evict", action="store_true", help="empty the page cache for each turn")
    parser.add_argument("--no-workers", dest="workers", action="store_false")
    parser.add_argument("--prepare", action="store_true", help="only write the files")
    parser.add_argument("--output", type=Path, default=WORK / "hdf5.json")
    options = parser.parse_args()
    names = options.sets.split(",")
    if unknown := set(names) - set(SETS):
        parser.error(f"no such set: {', '.join(unknown)}")
    for name in names:
        prepare(name, options.photos)
    if options.prepare:
        return

    print(f"{machine()}\nh5py {h5py.__version__}", end=" ")
    print(f"with HDF5 {h5py.version.hdf5_version}; batches of {BATCH}; {options.threads} threads")
    if not importlib.util.find_spec("torch"):
        print("torch is absent, so h5py does not run in DataLoader workers")
    results = {SETS[name].title: compare(name, options) for name in names}
    print_table(
        ["Data", "Reader", "rows/s", "safeio's ratio"],
        [
            [title, reader, f"{Spread.of(rates).median:,.0f}", ratio(result["safeio"], rates)]
            for title, result in results.items()
            for reader, rates in result.items()
        ],
        left=2,
    )
    save_json(options.output, {"evicted": options.evict, "rows_a_second": results})


if __name__ == "__main__":
    main()
