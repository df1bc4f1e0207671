"""How long a GPU waits for each batch: a Loader with device="cuda", beside torch's DataLoader.

A training step is stood in for by a kernel that spins for a set time. The wait is the GPU's time
per batch beyond that, so it counts starvation, copies that are not hidden, and normalising. The
DataLoader has pin_memory and non-blocking copies, and it too sends uint8 and normalises on the GPU.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import safeio
from benchmarks.images import workloads as w
from benchmarks.images.data import add_data_arguments, prepare
from benchmarks.images.job import DataSet
from benchmarks.measure import WORK, Spread, machine, print_table, save_json, take_turns
from safeio import transforms as T

_SIZE = 224
_MEAN, _STD = ([value / 255 for value in values] for values in (w.MEAN, w.STD))

Batches = Callable[[list[int]], Iterator[Any]]


def _ours(data: DataSet, batch: int, threads: int, device: str, order: list[int]) -> Iterator[Any]:
    steps = [T.RandomResizedCrop(_SIZE), T.RandomHorizontalFlip(), T.Normalize(_MEAN, _STD)]
    source = safeio.RecordSource(data.rec)
    # Records repeat here as they would not within a real epoch, so nothing may be remembered.
    with safeio.Loader(
        source,
        batch,
        transforms=steps,
        sampler=order,
        threads=threads,
        device=device,
        seek_memory=0,
    ) as loader:
        for images, _ in loader:
            yield images


def _theirs(
    data: DataSet, batch: int, workers: int, device: str, order: list[int]
) -> Iterator[Any]:
    import torch
    from torchvision.datasets import ImageFolder
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import v2

    steps = v2.Compose([v2.RandomResizedCrop(_SIZE), v2.RandomHorizontalFlip()])
    files = ImageFolder(data.folder, steps, loader=partial(decode_image, mode=ImageReadMode.RGB))
    mean, std = (torch.tensor(values, device=device).view(3, 1, 1) for values in (w.MEAN, w.STD))
    for images, labels in torch.utils.data.DataLoader(
        files, batch, sampler=order, num_workers=workers, pin_memory=device != "cpu"
    ):
        labels.to(device, non_blocking=True)
        yield (images.to(device, non_blocking=True) - mean).div_(std)


def _spinner() -> Callable[[float], None]:
    """A function that keeps the GPU busy for so many milliseconds."""
    import torch

    cycles = 200_000_000
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(3):  # The first runs bring the clock up to speed.
        start.record()
        torch.cuda._sleep(cycles)
        end.record()
        end.synchronize()
    per_millisecond = cycles / start.elapsed_time(end)
    return lambda milliseconds: torch.cuda._sleep(int(milliseconds * per_millisecond))


def wait_per_batch(
    batches: Batches,
    order: list[int],
    step: Callable[[float], None],
    finish: Callable[[], None],
    milliseconds: float,
    *,
    warm_up: int,
    timed: int,
) -> float:
    """In milliseconds. `step` queues work of a given length, and `finish` waits for all of it."""
    stream = batches(order)

    def run(count: int) -> float:
        started = time.perf_counter()
        for _ in islice(stream, count):
            step(milliseconds)
        finish()
        return (time.perf_counter() - started) * 1000 / count

    run(warm_up)
    return run(timed) - milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--steps", type=float, nargs="+", default=[0, 20, 80], help="milliseconds")
    parser.add_argument("--batches", type=int, default=200, help="timed in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, default=WORK / "gpu.json")
    args = parser.parse_args()
    if missing := [name for name in ("torch", "torchvision") if not importlib.util.find_spec(name)]:
        return print(f"Skipped: {' and '.join(missing)} cannot be imported.")
    import torch

    if not torch.cuda.is_available():
        return print("Skipped: torch finds no GPU.")

    data = prepare(args.data, "photos", args.records)
    data.load_into_page_cache(files=True)
    warm_up = 2 * args.threads + 8  # More than either loader has in hand.
    # The order runs on past the timing, so that the workers are as busy at its end as at its start.
    order = torch.randint(len(data), ((2 * warm_up + args.batches) * args.batch,)).tolist()
    loaders = {
        'safeio, device="cuda"': partial(_ours, data, args.batch, args.threads, "cuda"),
        "DataLoader, pin_memory": partial(_theirs, data, args.batch, args.threads, "cuda"),
    }
    measure = partial(wait_per_batch, warm_up=warm_up, timed=args.batches)
    spin, results = _spinner(), {}
    for step in args.steps:
        turns = {
            name: partial(measure, batches, order, spin, torch.cuda.synchronize, step)
            for name, batches in loaders.items()
        }
        waits = take_turns(turns, args.rounds, warm_up=False)
        results[f"{step:g}"] = {name: Spread.of(values) for name, values in waits.items()}

    gpu = torch.cuda.get_device_name()
    print(f"{machine()}, {gpu}; batch {args.batch}, {args.threads} threads or workers\n")
    rows = [[step, *spreads.values()] for step, spreads in results.items()]
    print_table(["Step, ms", *(f"{name}: wait, ms" for name in loaders)], rows)
    save_json(args.json, {"gpu": gpu, "batch": args.batch, "wait_ms": results})


if __name__ == "__main__":
    main()
