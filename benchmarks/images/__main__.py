"""Measures safeio beside other image loaders, on the same bytes, CPUs and output.

Each loader has its own process. They take turns, and one that waits is stopped, so it neither uses
the CPU nor prefetches. A ratio is the median over the rounds, with the lowest and the highest.
benchmarks/peers.sh installs the peers under $SAFEIO_PEERS (default build/peers).
"""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.images.charts import save_chart, save_ratios
from benchmarks.images.compare import compare
from benchmarks.images.data import add_data_arguments, prepare, whole_batches_of
from benchmarks.images.job import Job
from benchmarks.images.report import print_results
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import WORK, machine, save_json


def _arguments() -> argparse.Namespace:
    rows = [row for workload in WORKLOADS.values() for row in workload.rows]
    loaders = list(dict.fromkeys(["safeio", *(row.name for row in rows)]))
    parser = argparse.ArgumentParser("python -m benchmarks.images", description=__doc__)
    add_data_arguments(parser)
    for option, names in (("--workloads", list(WORKLOADS)), ("--loaders", loaders)):
        text = f"any of: {', '.join(names)} (default: all)"
        parser.add_argument(
            option, nargs="+", choices=names, default=names, metavar="NAME", help=text
        )
    parser.add_argument("--threads", type=int, default=2, help="and as many CPUs (default: 2)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each loader (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.8, help="of a turn (default: 0.8)")
    parser.add_argument("--out", type=Path, default=WORK, help="for the JSON and the chart")
    parser.add_argument(
        "--once", action="store_true", help="meet each photograph once an epoch: repeat none"
    )
    arguments = parser.parse_args()
    if arguments.once:
        arguments.records = whole_batches_of(arguments.data, arguments.records)
    for name in ("threads", "rounds", "seconds"):
        if not getattr(arguments, name) > 0:
            parser.error(f"--{name} must be positive")
    if arguments.threads > (cpus := len(os.sched_getaffinity(0))):
        parser.error(f"--threads is {arguments.threads}, but there are only {cpus} CPUs")
    return arguments


def main() -> int:
    arguments = _arguments()
    print(f"{machine()}\n{arguments.threads} threads, {arguments.rounds} rounds.")
    print("Resizing is bilinear without antialiasing, unless stated; FFCV always averages areas.")
    print(
        "In jitter, only safeio and MXNet add PCA noise. Memory is a whole process's, with imports."
    )
    results = {}
    for workload in (WORKLOADS[name] for name in arguments.workloads):
        rows = [
            row
            for row in workload.rows
            if (row.name in arguments.loaders)
            or ("safeio" in arguments.loaders and not row.is_peer)
        ]
        if not rows:
            continue
        data = prepare(arguments.data, workload.data, arguments.records)
        kilobytes = data.rec.stat().st_size / len(data) / 1e3
        print(
            f"\n{workload.name}: {workload.title} "
            f"({len(data):,} records of {kilobytes:,.1f} kB, batches of {workload.batch})\n",
            flush=True,
        )
        jobs = [Job(workload, row, data, arguments.threads) for row in rows]
        results[workload.name] = compare(jobs, arguments.rounds, arguments.seconds)
        print_results(results[workload.name])
        for job in jobs:
            if job.row.cache_dir and not job.row.first_epoch:
                print(f"- {job.row.label}: takes {job.cache_space():.2f} times the records' size")

    everything = [result for rows in results.values() for result in rows]
    versions = {result.row.library: result.version for result in everything if result.version}
    print("\nVersions:", ", ".join(f"{name} {version}" for name, version in versions.items()))
    path = arguments.out / "images.json"
    settings = {name: getattr(arguments, name) for name in ("threads", "rounds", "seconds", "once")}
    save_json(path, {**settings, "workloads": results})
    print(f"Saved {path}")
    caption = (
        f"Images/s on {arguments.threads} threads: median, range, and ratio to the fastest peer\n"
        f"{machine()}"
    )
    if not find_spec("matplotlib"):
        print("No chart: matplotlib is not installed")
    elif save_chart(path, results, caption):
        print(f"Saved {path.with_suffix('.svg')} and .png")
        if save_ratios(headline := path.with_name("ratios.svg"), results):
            print(f"Saved {headline}")
    return any(r.problem.startswith("failed") and not r.row.is_peer for r in everything)


if __name__ == "__main__":
    sys.exit(main())
