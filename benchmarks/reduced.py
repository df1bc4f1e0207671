"""Measures how far `reduced_decode=True` moves pixels, on the train recipe.

Usage: python -m benchmarks.reduced FILE.rec

`benchmarks.images` leaves its 12-megapixel set under build/bench/, as 12mp/data.rec.
"""

from __future__ import annotations

import argparse

import numpy as np
from numpy.typing import NDArray

import safeio
from benchmarks.measure import print_table
from safeio import transforms as T


def load(source: safeio.Source, *, antialias: bool, reduced: bool) -> NDArray[np.float64]:
    crop = T.RandomResizedCrop(224, antialias=antialias)
    loader = safeio.Loader(source, 64, transforms=[crop], reduced_decode=reduced, seed=0)
    return np.asarray(next(iter(loader))["data"], np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records")
    source = safeio.RecordSource(parser.parse_args().records)
    reference = load(source, antialias=True, reduced=False)
    rows = []
    for antialias, reduced in ((True, True), (False, True), (False, False)):
        error = np.abs(load(source, antialias=antialias, reduced=reduced) - reference)
        rows.append(
            [str(reduced), str(antialias), f"{error.mean():.2f}", f"{np.quantile(error, 0.99):.0f}"]
        )
    print("Grey levels from a full decode with an antialiased resize:\n")
    print_table(["reduced_decode", "antialias", "Mean", "99th percentile"], rows, left=2)


if __name__ == "__main__":
    main()
