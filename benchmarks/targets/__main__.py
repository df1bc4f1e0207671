"""Segmentation, detection, float images and 3-D patches: two threads against two workers, in turns.

    python -m benchmarks.targets PHOTOS [--cases segmentation,volumes] [--rounds 3] [--profile]

PHOTOS is a folder of JPEGs, which get made-up annotations. benchmarks/peers.sh installs
AlbumentationsX. A turn is one epoch, and workers persist, so their start is not counted.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import psutil
import torch
from torch.utils.data import DataLoader

import safeio
from benchmarks.measure import WORK, Spread, machine, print_table, ratio, save_json, take_turns
from benchmarks.targets import data, peers
from safeio import transforms as T
from safeio.torch import detection_batch

WORKERS = 2
PHASES = ("read", "decode", "transform", "write")


@dataclass
class Case:
    """`ours` are a loader's arguments. An epoch is `samples` long, with repeats if need be."""

    source: safeio.Source
    ours: dict[str, Any]
    items: list[Any]
    peers: dict[str, peers.Load | None]
    batch: int
    samples: int
    finish: Callable[[Any], Any] | None = None  # What the peers' consumer does to a batch.
    collate: Callable[[Any], Any] | None = None


def _both(recipe: str) -> dict[str, peers.Load | None]:
    other = {} if recipe == "ssd" else {"AlbumentationsX": peers.albumentations(recipe)}
    return {"torchvision v2": peers.torchvision(recipe), **other}


def segmentation(photos: Path) -> Case:
    pairs = data.pairs(data.annotate(photos))
    images, masks = map(list, zip(*pairs, strict=True))
    steps = [
        T.RandomResize(260, 1040),
        T.RandomHorizontalFlip(),
        T.PadTo(480, fill={"image": 0, "mask": 255}),
        T.RandomCrop(480),
        T.Normalize(peers.MEAN, peers.STD),
    ]
    source = safeio.TableSource({"image": images, "mask": masks})
    ours = {"transforms": steps, "roles": {"image": "image", "mask": "mask"}}
    return Case(source, ours, pairs, _both("segmentation"), 8, 240, peers.normalized)


def detection(recipe: str, photos: Path) -> Case:
    annotations = data.annotate(photos)
    geometry = {
        "multiscale": [T.RandomShortestSize(peers.SHORT_SIDES, 1333)],
        "lsj": [T.ScaleJitter((1024, 1024)), T.PadTo(1024), T.RandomCrop(1024)],
        "ssd": [T.RandomPhotometricDistort(), T.RandomZoomOut(peers.ZOOM_FILL), T.RandomIoUCrop()],
    }[recipe]
    last = [T.RandomHorizontalFlip(), T.ToDtype("float32", scale=True), T.SanitizeBoundingBoxes()]
    ours = {"transforms": [*geometry, *last], "pad_to": 1, "map_batch": detection_batch}
    source, items = safeio.CocoSource(annotations), data.objects(annotations)
    return Case(source, ours, items, _both(recipe), 2, 120, peers.scaled, list)


def floats(_: Path) -> Case:
    path = data.arrays("floats", 128, (512, 512, 4), (512, 512))
    ours = {
        "transforms": [T.RandomCrop(256), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
        "roles": {"x": "image", "y": "mask"},
        "keep_depth": True,
        "channels": None,
    }
    peer = {"h5py": peers.h5py_patches(path, 256, 2, (0, 1), 0.5)}
    return Case(safeio.HDF5Source(path, ["x", "y"]), ours, list(range(128)), peer, 16, 640)


def volumes(_: Path) -> Case:
    path = data.arrays("volumes", 8, (192, 256, 256), (192, 256, 256))
    ours = {
        "transforms": [T.RandomCrop(128), *(T.RandomFlip(axis, 1 / 3) for axis in range(3))],
        "roles": {"x": "volume", "y": "volume_mask"},
    }
    peer = {"h5py": peers.h5py_patches(path, 128, 3, (0, 1, 2), 1 / 3)}
    return Case(safeio.HDF5Source(path, ["x", "y"]), ours, list(range(8)), peer, 2, 48)


CASES: dict[str, Callable[[Path], Case]] = {
    "segmentation": segmentation,
    **{recipe: partial(detection, recipe) for recipe in ("multiscale", "lsj", "ssd")},
    "floats": floats,
    "volumes": volumes,
}


def processor_seconds() -> float:
    workers = psutil.Process().children(recursive=True)
    return time.process_time() + sum(sum(worker.cpu_times()[:2]) for worker in workers)


def epoch(loader: Iterable[Any], finish: Any, samples: int) -> tuple[float, float]:
    """Samples for each second that passes, and for each second of processor time."""
    start, busy = time.perf_counter(), processor_seconds()
    for batch in loader:
        if finish:
            finish(batch)
    return samples / (time.perf_counter() - start), samples / (processor_seconds() - busy)


def measure(case: Case, rounds: int) -> tuple[dict[str, list[Any]], dict[str, float]]:
    """Each contender's turns, and the milliseconds a sample of each of our workers' phases."""
    order = torch.randperm(case.samples, generator=torch.Generator().manual_seed(0))
    order = (order % len(case.items)).tolist()
    ours = safeio.Loader(
        case.source, case.batch, sampler=order, threads=WORKERS, output="torch", **case.ours
    )
    loaders: dict[str, Any] = {
        name: DataLoader(
            peers.Items(case.items, load),
            case.batch,
            sampler=order,
            num_workers=WORKERS,
            collate_fn=case.collate,
            persistent_workers=True,
            multiprocessing_context="fork",
        )
        for name, load in case.peers.items()
        if load
    }
    turns: Any = {
        name: partial(epoch, each, case.finish, case.samples) for name, each in loaders.items()
    }
    turns["safeio"] = partial(epoch, ours, None, case.samples)
    with ours:
        results = take_turns(turns, rounds)
    spent = {phase: getattr(ours.stats, f"{phase}_seconds") for phase in PHASES}
    return results, {phase: 1000 * seconds / ours.stats.samples for phase, seconds in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--profile", action="store_true", help="also show where our time goes")
    parser.add_argument("--json", type=Path, default=WORK / "targets.json")
    args = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)

    print(machine())
    rows, profiles, results = [], [], {}
    for name in args.cases.split(","):
        case = CASES[name](args.photos.resolve())
        turns, phases = measure(case, args.rounds)
        results[name] = turns
        rates, by_processor = zip(*turns["safeio"], strict=True)
        for peer in sorted(turns.keys() - {"safeio"}):
            theirs, theirs_by_processor = zip(*turns[peer], strict=True)
            medians = (f"{Spread.of(each).median:,.0f}" for each in (rates, theirs))
            ratios = ratio(rates, theirs), ratio(by_processor, theirs_by_processor)
            rows.append([name, peer, *medians, *ratios])
        rows += ([name, peer, "", "absent", "", ""] for peer in case.peers.keys() - turns.keys())
        whole = 1000 / Spread.of(by_processor).median
        profiles.append([name, *(f"{value:.2f}" for value in (*phases.values(), whole))])
    print_table(["", "peer", "ours/s", "theirs/s", "ratio", "by processor time"], rows, left=2)
    if args.profile:
        print()
        print_table(["ms a sample", *PHASES, "processor time"], profiles)
    save_json(args.json, results)


if __name__ == "__main__":
    main()
