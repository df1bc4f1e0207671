"""A Loader's peak memory beyond its prefetched batches, for N records and for ten times as many.

Each figure is the peak resident size of a whole new process, Python and NumPy included, over two
epochs of the train recipe. A `for` loop holds one batch beyond the prefetched ones, and two while
it changes over, so the last column leaves those out too.
"""

from __future__ import annotations

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import safeio
from benchmarks.images.job import DataSet
from benchmarks.images.loaders.safeio_loader import steps
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import WORK, machine, peak_memory, print_table, save_json

_TRAIN = WORKLOADS["train"]


def _measure(data: DataSet, copies: int, threads: int, prefetch: int) -> dict[str, int]:
    source = safeio.RecordSource([data.rec] * copies)
    with safeio.Loader(
        source,
        batch_size=_TRAIN.batch,
        transforms=steps(_TRAIN),
        shuffle=True,
        threads=threads,
        prefetch=prefetch,
    ) as loader:
        for _ in range(2):
            for number, batch in enumerate(loader):
                prefetched = prefetch * batch["data"].nbytes
                if number == 1:
                    time.sleep(0.2 * prefetch)  # A slow consumer lets the queue fill.
    peak = peak_memory()
    return {
        "records": len(source),
        "peak": peak,
        "prefetched": prefetched,
        "beyond": peak - prefetched,
        "overhead": peak - prefetched - 2 * prefetched // prefetch,
    }


def main() -> None:
    # Imported here to keep cv2 out of the processes that are measured.
    from benchmarks.images.data import add_data_arguments, prepare

    parser = argparse.ArgumentParser("python -m benchmarks.memory", description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--prefetch", type=int, default=4, help="batches (default: 4)")
    parser.add_argument("--out", type=Path, default=WORK, help="for the JSON")
    arguments = parser.parse_args()
    data = prepare(arguments.data, _TRAIN.data, arguments.records)
    settings = {"threads": arguments.threads, "prefetch": arguments.prefetch}

    runs = []
    for copies in (1, 10):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs.append(process.submit(_measure, data, copies, **settings).result())

    print(f"{machine()}\n{arguments.threads} threads, batches of {_TRAIN.batch}.\n")
    print_table(
        [
            "Records",
            "Peak MB",
            f"{arguments.prefetch} prefetched batches, MB",
            "Beyond them, MB",
            "Less the loop's two, MB",
        ],
        (
            [f"{run['records']:,}"]
            + [f"{run[name] / 1e6:,.1f}" for name in ("peak", "prefetched", "beyond", "overhead")]
            for run in runs
        ),
        left=0,
    )
    small, large = runs
    growth = (large["peak"] - small["peak"]) / (large["records"] - small["records"])
    print(f"\nEach further record costs {growth:,.0f} bytes.")
    save_json(arguments.out / "memory.json", {**settings, "runs": runs})


if __name__ == "__main__":
    main()
