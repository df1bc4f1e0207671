"""Shards on a disk and behind a slow server, with the train recipe on two threads.

    python -m benchmarks.shards [peers] [remote] [scale]

Each figure comes from a new process, and counts from opening on, without the imports. The data is
12 shards of 250 photographs, made once under build/bench.
"""

from __future__ import annotations

import argparse
import functools
import importlib.util
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchmarks import shard_peers
from benchmarks.images.job import creating
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import ROOT, WORK, Spread, machine, peak_memory, print_table, ratio
from benchmarks.shard_peers import PEERS, THREADS, Samples

SHARDS, EACH, DELAY = 12, 250, 0.030
MANY_SHARDS = 100  # More than block_memory holds.
Result = dict[str, float]


def write_tar(path: Path, samples: Samples) -> None:
    import webdataset

    with webdataset.TarWriter(str(path)) as writer:
        for number, (image, label) in enumerate(samples):
            writer.write({"__key__": f"{path.stem}-{number:04}", "jpg": image, "cls": label})


def write_tfrecord(path: Path, samples: Samples) -> None:
    from tfrecord.writer import TFRecordWriter

    writer = TFRecordWriter(str(path))
    for image, label in samples:
        writer.write({"image/encoded": (image, "byte"), "image/class/label": (label, "int")})
    writer.close()


# By the shards' extension: the source, and what writes one.
FORMATS = {
    "tar": ("TarSource", write_tar),
    "tfrecord": ("TFRecordSource", write_tfrecord),
    "parquet": ("TableSource", shard_peers.write_parquet),
}


class Data:
    """Makes each set when it is first asked for."""

    def __init__(self, photos: Path) -> None:
        self.root = WORK / f"shards-{photos.name}"
        self._files = sorted(p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
        if not self._files:
            raise SystemExit(f"{photos} holds no JPEG files: name a folder with --photos")

    def folder(self, kind: str, sidecars: bool = False) -> Path:
        folder = self.root / (kind + "-indexed" * sidecars)
        if folder.exists():
            return folder
        with creating(folder) as scratch:
            scratch.mkdir(parents=True, exist_ok=True)
            if sidecars:
                for shard in self.folder(kind).iterdir():
                    os.link(shard, scratch / shard.name)
                index = [sys.executable, "-m", "safeio", "index", str(scratch)]
                subprocess.run(index, check=True, stdout=subprocess.DEVNULL)
            elif kind in FORMATS:
                samples = self._samples()
                for shard in range(SHARDS):
                    FORMATS[kind][1](
                        scratch / f"{shard:05}.{kind}", itertools.islice(samples, EACH)
                    )
            else:
                shard_peers.write_litdata(scratch, itertools.islice(self._samples(), SHARDS * EACH))
        return folder

    def repeated(self, kind: str, count: int, sidecars: bool) -> Path:
        """So many names for the same shards."""
        folder = self.root / f"{kind}-{count}{'-indexed' * sidecars}"
        if not folder.exists():
            shards = self.folder(kind, sidecars)
            with creating(folder) as scratch:
                scratch.mkdir(parents=True, exist_ok=True)
                for shard, end in itertools.product(
                    range(count), [f".{kind}", f".{kind}.idx"][: 1 + sidecars]
                ):
                    os.link(shards / f"{shard % SHARDS:05}{end}", scratch / f"{shard:05}{end}")
        return folder

    def _samples(self) -> Samples:
        return itertools.cycle((file.read_bytes(), n % 1000) for n, file in enumerate(self._files))


def pattern(folder: Path | str, kind: str, count: int = SHARDS) -> str:
    return f"{folder}/{{00000..{count - 1:05}}}.{kind}"


# These run in a process of their own.


def epoch_of(batches: Iterable[Any], samples: int) -> None:
    if (count := sum(len(batch[0]) for batch in batches)) != samples:
        raise SystemExit(f"an epoch gave {count} samples")


def safeio_loader(kind: str, path: str, keeps: bool = True, **options: Any) -> Callable[[], Any]:
    """Unless it `keeps` a set that fits in memory, each epoch fetches it again."""
    import safeio
    from benchmarks.images.loaders.safeio_loader import steps

    if "://" in path:
        importlib.import_module("fsspec.implementations.http")
    if kind == "parquet":
        importlib.import_module("pyarrow.compute")
        importlib.import_module("pyarrow.parquet")
    source, train = getattr(safeio, FORMATS[kind][0]), WORKLOADS["train"]
    options |= {"transforms": steps(train), "shuffle": True, "threads": THREADS}
    memory = {} if keeps else {"block_memory": 0}
    return lambda: safeio.Loader(source(path, **memory), train.batch, **options)


def rates(
    library: str, kind: str, path: str, epochs: int, keeps: bool = True, shards: int = SHARDS
) -> Result:
    ours, samples = library == "safeio", shards * EACH
    make = safeio_loader(kind, path, keeps) if ours else PEERS[library].prepare(path)
    start, found = time.perf_counter(), {}
    loader = make()
    for name in ("first", "later")[:epochs]:
        epoch_of(loader, samples)
        found[name], start = samples / (time.perf_counter() - start), time.perf_counter()
    return found


def opening(kind: str, path: str, batches: int) -> Result:
    make = safeio_loader(kind, path, seek_memory=0)
    start = time.perf_counter()
    loader = make()
    seconds = time.perf_counter() - start
    for _ in itertools.islice(loader, batches):
        pass
    return {"seconds": seconds, "memory": peak_memory() / 2**20}


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    job = json.dumps([function.__name__, arguments], default=str)
    command = [sys.executable, "-m", "benchmarks.shards", "--job", job]
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
    result: Result = json.loads(done.stdout.splitlines()[-1])
    return result


# These print a table each.


def in_turns(
    rows: dict[Any, Callable[[], Result]], rounds: int
) -> dict[Any, dict[str, list[float]]]:
    found: dict[Any, dict[str, list[float]]] = {name: {} for name in rows}
    for turn in range(rounds):
        for name in reversed(rows) if turn % 2 else rows:
            for figure, value in rows[name]().items():
                found[name].setdefault(figure, []).append(value)
    return found


def serving(folder: Path) -> Any:
    sys.path.append(str(ROOT / "tests"))
    return importlib.import_module("support.http_server").ServerProcess(folder, DELAY)


def peers(data: Data, rounds: int) -> None:
    rows = {
        ("safeio", kind): functools.partial(
            apart, rates, "safeio", kind, pattern(data.folder(kind), kind), 1
        )
        for kind in FORMATS
    }
    for name, peer in PEERS.items():
        if importlib.util.find_spec(name) is None:
            print(f"{name} is left out: pip install {name}")
        else:
            rows[name, peer.kind] = functools.partial(
                apart, rates, name, "", data.folder(peer.kind), 1
            )
    found = {row: figures["first"] for row, figures in in_turns(rows, rounds).items()}
    table = [
        [
            name,
            kind,
            f"{Spread.of(own):,.0f}",
            ratio(found.get(("safeio", kind), found["safeio", "tar"]), own)
            if name in PEERS
            else "",
        ]
        for (name, kind), own in found.items()
    ]
    print_table(["From disk", "Shards", "Images/s, first epoch", "safeio's lead"], table, left=2)


def remote(data: Data, rounds: int) -> None:
    cases = {
        "tar": ("tar", SHARDS, False, True),
        "tar, with sidecars": ("tar", SHARDS, True, True),
        "tar, with sidecars, none kept": ("tar", SHARDS, True, False),
        f"{MANY_SHARDS} tars, with sidecars": ("tar", MANY_SHARDS, True, True),
        "tfrecord": ("tfrecord", SHARDS, False, True),
        "parquet": ("parquet", SHARDS, False, True),  # Its footer is its index.
    }
    with serving(data.root) as server:

        def served(kind: str, count: int, sidecars: bool, keeps: bool) -> Result:
            folder = data.repeated(kind, count, sidecars)
            server.stats(reset=True)
            url = pattern(f"{server.url}/{folder.name}", kind, count)
            found = apart(rates, "safeio", kind, url, 2, keeps, count)
            size = sum(shard.stat().st_size for shard in folder.glob(f"*.{kind}"))
            stats = server.stats()
            return {**found, "fetched": stats["served"] / size, "requests": stats["count"]}

        rows: dict[Any, Callable[[], Result]] = {}
        for title, (kind, count, *how) in cases.items():
            local = pattern(data.repeated(kind, count, False), kind, count)
            rows[kind, count] = functools.partial(
                apart, rates, "safeio", kind, local, 2, True, count
            )
            rows[title] = functools.partial(served, kind, count, *how)
        found = in_turns(rows, rounds)
    table = [
        [
            title,
            f"{Spread.of(found[title]['first']).median:,.0f}",
            *(ratio(found[title][n], found[kind, count][n]) for n in ("first", "later")),
            f"{max(found[title]['fetched']):.2f}",
            f"{max(found[title]['requests']):,}",
        ]
        for title, (kind, count, *_) in cases.items()
    ]
    shares = ["First epoch, of the disk's rate", "Second epoch", "Fetched in both, of the data"]
    print_table(
        [f"At {1000 * DELAY:.0f} ms a request", "Images/s, first epoch", *shares, "Requests"], table
    )


def scale(data: Data, rounds: int) -> None:
    """Memory is the peak over 16,000 samples, without the JPEGs' entry points."""
    table = []
    with serving(data.root) as server:
        for kind, place, sidecars in [
            ("tar", "disk", False),
            ("tar", "disk", True),
            ("tar", "server", True),
            ("parquet", "disk", False),
            ("parquet", "server", False),
        ]:
            for count in (100, 1000):
                folder = data.repeated(kind, count, sidecars)
                path = pattern(
                    folder if place == "disk" else f"{server.url}/{folder.name}", kind, count
                )
                memory = apart(opening, kind, path, 16_000 // WORKLOADS["train"].batch)["memory"]
                seconds = Spread.of(apart(opening, kind, path, 0)["seconds"] for _ in range(rounds))
                table.append(
                    [
                        f"{kind} on a {place}" + ", with sidecars" * sidecars,
                        f"{count:,}",
                        seconds,
                        f"{memory:,.0f}",
                    ]
                )
    print_table([f"Shards of {EACH}", "Shards", "Seconds to open", "Peak MiB"], table)


def main() -> None:
    parts = {part.__name__: part for part in (peers, remote, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--photos", type=Path, default=ROOT.parent / "shared" / "data" / "imagenet")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    shard_peers.keep_to_this_machine()
    if options.job:
        name, arguments = json.loads(options.job)
        return print(json.dumps({"rates": rates, "opening": opening}[name](*arguments)))
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    print(machine())
    for name in options.parts or parts:
        print()
        parts[name](Data(options.photos), options.rounds)


if __name__ == "__main__":
    main()
