"""What an image costs a rank among several on one machine, epoch by epoch, in the train recipe.

The ranks are loaders of this process, which take turns on one thread. They find each other as
separate processes do. They are compared with one loader that has met every record.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence

import safeio
from benchmarks.images.data import add_data_arguments, prepare
from benchmarks.images.loaders.safeio_loader import steps
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import machine, print_table

_TRAIN = WORKLOADS["train"]


def _microseconds(loaders: Sequence[safeio.Loader]) -> float:
    """CPU time for an image, over one epoch of each loader."""
    start = time.process_time()
    images = sum(len(batch.index) for loader in loaders for batch in loader)
    return (time.process_time() - start) / images * 1e6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ranks", description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    source = safeio.RecordSource(prepare(arguments.data, _TRAIN.data, arguments.records).rec)

    def loader(shard: tuple[int, int]) -> safeio.Loader:
        return safeio.Loader(
            source, 16, transforms=steps(_TRAIN), shuffle=True, seed=0, shard=shard, threads=1
        )

    alone = [loader((0, 1))]
    _microseconds(alone)
    ranks = [loader((rank, arguments.ranks)) for rank in range(arguments.ranks)]
    rows = []
    for epoch in range(1, arguments.epochs + 1):
        ours, steady = _microseconds(ranks), _microseconds(alone)
        rows.append([epoch, f"{ours:.0f}", f"{steady:.0f}", f"{steady / ours:.2f}"])
    print(f"{machine()}\n{arguments.ranks} ranks.\n")
    print_table(["Epoch", "A rank, µs", "Steady, µs", "Share of the steady rate"], rows, left=0)


if __name__ == "__main__":
    main()
