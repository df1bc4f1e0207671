"""Measures the engine alone, with a source that does no work, to show how far it will scale.

Usage: python -m benchmarks.engine
"""

from __future__ import annotations

import time

import safeio
from benchmarks.measure import Spread, machine, print_table
from safeio import _core

BATCH = 256
ROUNDS = 5
PHOTOGRAPH_MICROSECONDS = 500


def idle_loader(samples: int, microseconds: int, threads: int) -> safeio.Loader:
    source = safeio.Source(_core.idle_source(samples, microseconds), None)
    return safeio.Loader(source, BATCH, shuffle=True, threads=threads)


def samples_a_second(loader: safeio.Loader) -> Spread:
    """Over whole epochs: shuffling, starting the threads and Python's part are all counted."""
    rates = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        samples = sum(len(batch.index) for batch in loader)
        rates.append(samples / (time.perf_counter() - start))
    return Spread.of(rates)


def main() -> None:
    print(f"{machine()}; batches of {BATCH}\n\nSamples that cost nothing:\n")
    rates = {threads: samples_a_second(idle_loader(10**6, 0, threads)) for threads in (1, 2, 8)}
    print_table(
        ["Threads", "Samples/s", "µs a sample"],
        [[n, f"{rate:,.0f}", f"{1e6 / rate.median:.2f}"] for n, rate in rates.items()],
    )

    # Workers take such samples one at a time, as they take photographs.
    print(f"\nSamples that sleep for {PHOTOGRAPH_MICROSECONDS} µs:\n")
    rates = {
        threads: samples_a_second(idle_loader(512 * threads, PHOTOGRAPH_MICROSECONDS, threads))
        for threads in (1, 16, 64, 128)
    }
    print_table(
        ["Threads", "Samples/s", "Times one thread"],
        [[n, f"{rate:,.0f}", f"{rate.median / rates[1].median:.1f}"] for n, rate in rates.items()],
    )


if __name__ == "__main__":
    main()
