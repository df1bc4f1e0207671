"""The peers of benchmarks/shards.py, each under torch's DataLoader with two workers.

All decode with torchvision, and normalise whole batches in the main process, which is faster than
sending floats from the workers.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.images import workloads as w

THREADS = 2
TRAIN = w.WORKLOADS["train"]

Samples = Iterator[tuple[bytes, int]]


def keep_to_this_machine() -> None:
    """Turns off the peers' checks for updates, and refuses any other host if one still asks."""
    os.environ.update(LITDATA_DISABLE_VERSION_CHECK="1", HF_HUB_OFFLINE="1", DO_NOT_TRACK="1")

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and isinstance(arguments[1], tuple):
            host = arguments[1][0]
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            host = arguments[0]
        else:
            return
        if host not in ("127.0.0.1", "localhost"):
            raise SystemExit(f"a library asked for the host {host}")

    sys.addaudithook(refuse)


class Normalised:
    """The batches of a DataLoader of (uint8 images, labels)."""

    def __init__(self, loader: Iterable[Any]) -> None:
        self._loader = loader

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        import torch

        mean, std = (torch.tensor(values).view(3, 1, 1) for values in (w.MEAN, w.STD))
        for images, labels in self._loader:
            yield images.float().sub_(mean).div_(std), labels


@functools.cache
def augmenter() -> Callable[[bytes], Any]:
    import torch
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    crop = v2.RandomResizedCrop(TRAIN.size, w.AREA, w.ASPECT, antialias=TRAIN.antialias)
    steps = v2.Compose([crop, v2.RandomHorizontalFlip()])

    def augmented(file: bytes) -> Any:
        encoded = torch.frombuffer(bytearray(file), dtype=torch.uint8)
        return steps(decode_image(encoded, ImageReadMode.RGB, apply_exif_orientation=True))

    return augmented


def prepare_webdataset(folder: str) -> Callable[[], Normalised]:
    import webdataset
    from torch.utils.data import DataLoader

    augmented, shards = augmenter(), sorted(map(str, Path(folder).glob("*.tar")))

    def make() -> Normalised:
        samples = webdataset.WebDataset(shards, shardshuffle=len(shards)).shuffle(1000)
        pairs = samples.map(lambda sample: (augmented(sample["jpg"]), int(sample["cls"])))
        return Normalised(DataLoader(pairs, TRAIN.batch, num_workers=THREADS))

    return make


def write_parquet(path: Path, samples: Samples) -> None:
    import datasets

    datasets.disable_progress_bars()
    images, labels = zip(*samples, strict=True)
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(num_classes=1000)}
    columns = {"image": [{"bytes": image, "path": None} for image in images], "label": labels}
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(path, 100)


def prepare_datasets(folder: str) -> Callable[[], Normalised]:
    """It streams, since a map-style data set is first copied into Arrow files."""
    import datasets
    from torch.utils.data import DataLoader, default_collate

    augmented, shards = augmenter(), sorted(map(str, Path(folder).glob("*.parquet")))

    def collate(rows: list[dict[str, Any]]) -> Any:
        return default_collate([(augmented(row["image"]["bytes"]), row["label"]) for row in rows])

    def make() -> Normalised:
        rows = datasets.IterableDataset.from_parquet(shards).decode(False).shuffle(buffer_size=1000)
        return Normalised(DataLoader(rows, TRAIN.batch, num_workers=THREADS, collate_fn=collate))

    return make


def write_litdata(folder: Path, samples: Samples) -> None:
    from litdata.streaming import Cache

    cache = Cache(str(folder), chunk_bytes="32MB")
    for number, (image, label) in enumerate(samples):
        cache[number] = {"image": image, "label": label}
    cache.done()
    cache.merge()


def prepare_litdata(folder: str) -> Callable[[], Normalised]:
    import litdata

    augmented = augmenter()

    def pair(sample: dict[str, Any]) -> tuple[Any, int]:
        return augmented(sample["image"]), sample["label"]

    def make() -> Normalised:
        samples = litdata.StreamingDataset(folder, shuffle=True, transform=pair)
        return Normalised(
            litdata.StreamingDataLoader(samples, batch_size=TRAIN.batch, num_workers=THREADS)
        )

    return make


class Peer(NamedTuple):
    """`prepare` does the imports for a folder of `kind`. What it returns opens the data."""

    kind: str
    prepare: Callable[[str], Callable[[], Iterable[Any]]]


PEERS = {
    "webdataset": Peer("tar", prepare_webdataset),
    "datasets": Peer("parquet", prepare_datasets),
    "litdata": Peer("litdata", prepare_litdata),
}
