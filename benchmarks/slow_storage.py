"""Shuffled samples a second when each open and each read takes a while, as on a network mount.

A preloaded library adds the delay, so this needs a C compiler. Each figure is for a whole epoch of
a new source, from `iter(loader)` on.
"""

from __future__ import annotations

import argparse
import ctypes
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

import safeio

_SHIM = Path(__file__).parents[1] / "tests" / "support" / "bad_storage.c"


def write_sources(folder: Path, samples: int) -> dict[str, Callable[[], safeio.Source]]:
    pixels = np.random.default_rng(0).integers(0, 16, (samples, 64, 64, 3), np.uint8)
    (folder / "photos" / "class").mkdir(parents=True)
    with h5py.File(folder / "a.h5", "w") as file:
        file["label"], file["contiguous"] = np.arange(samples), pixels
        for rows in 1, 16:
            file.create_dataset(f"gzip{rows}", data=pixels, chunks=(rows, 64, 64, 3), compression=1)
        encoded = file.create_dataset("encoded", (samples,), h5py.vlen_dtype(np.uint8))
        for i, image in enumerate(pixels):
            Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=100)
            encoded[i] = np.frombuffer(jpeg.getvalue(), np.uint8)
            (folder / "photos" / "class" / f"{i}.jpg").write_bytes(jpeg.getvalue())

    def dataset(name: str) -> Callable[[], safeio.Source]:
        return lambda: safeio.HDF5Source(folder / "a.h5", [name, "label"])

    return {
        "Folder": lambda: safeio.FolderSource(folder / "photos"),
        "HDF5, contiguous": dataset("contiguous"),
        "HDF5, gzip, 1 row a chunk": dataset("gzip1"),
        "HDF5, gzip, 16 rows a chunk": dataset("gzip16"),
        "HDF5, JPEGs of varying length": dataset("encoded"),
    }


def measure(folder: Path, samples: int, threads: int, delay_ms: float) -> None:
    delay_us = ctypes.c_long.in_dll(ctypes.CDLL(None), "bad_storage")  # Its first member.
    print("| Source | Samples/s |\n|---|--:|")
    for name, open_source in write_sources(folder, samples).items():
        delay_us.value = 0
        loader = safeio.Loader(open_source(), 32, shuffle=True, threads=threads)
        delay_us.value = round(1000 * delay_ms)
        start = time.perf_counter()
        count = sum(len(batch.index) for batch in loader)
        print(f"| {name} | {count / (time.perf_counter() - start):,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=3000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--delay-ms", type=float, default=20)
    options = parser.parse_args()
    if folder := os.environ.get("BAD_STORAGE"):
        return measure(Path(folder), options.samples, options.threads, options.delay_ms)
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/bad_storage.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, _SHIM, "-ldl"], check=True)
        environment = os.environ | {"LD_PRELOAD": library, "BAD_STORAGE": folder}
        subprocess.run([sys.executable, __file__, *sys.argv[1:]], env=environment, check=True)


if __name__ == "__main__":
    main()
