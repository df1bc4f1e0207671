"""Tables, views and datasets against a folder and a DataLoader, on the train recipe.

    python -m benchmarks.python_data PHOTOS

Each turn is one shuffled pass over the photographs, repeated to fill it, from starting the threads
or the workers to the last batch. Its loader is new, but the repeats let safeio seek inside the
JPEGs as it does in later epochs; --first-epoch forbids that.
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

import safeio
from benchmarks.images import workloads as w
from benchmarks.images.loaders.safeio_loader import steps
from benchmarks.measure import Spread, machine, print_table, ratio, take_turns

TRAIN = w.WORKLOADS["train"]
FOLDER, TORCH = "FolderSource", "DataLoader"


class Files:
    """Gives each file's bytes or, with a transform, its tensor."""

    def __init__(self, files: list[Path], transform: Callable[[Any], Any] | None = None) -> None:
        self.files, self.transform = list(map(str, files)), transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        if self.transform is not None:
            return self.transform(decode_image(self.files[index], ImageReadMode.RGB)), 0
        with open(self.files[index], "rb") as file:
            return file.read(), 0


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def contenders(folder: Path, options: argparse.Namespace) -> dict[str, Callable[[], Iterable[Any]]]:
    files = sorted(folder.glob("*/*"))
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(files)) for _ in range(options.passes)]).tolist()

    def ours(source: safeio.Source) -> Callable[[], Iterable[Any]]:
        more = {"seek_memory": 0} if options.first_epoch else {}
        keywords = {"transforms": steps(TRAIN), "sampler": order, "threads": options.threads}
        return lambda: (
            batch[0] for batch in safeio.Loader(source, TRAIN.batch, **keywords, **more)
        )

    def theirs() -> Iterable[Any]:
        crop = v2.RandomResizedCrop(TRAIN.size, w.AREA, w.ASPECT, antialias=TRAIN.antialias)
        dataset = Files(files, v2.Compose([crop, v2.RandomHorizontalFlip()]))
        mean, std = (torch.tensor(values).view(3, 1, 1) for values in (w.MEAN, w.STD))
        # Normalising whole batches here is faster than sending floats from the workers.
        for images, _ in DataLoader(
            dataset, TRAIN.batch, sampler=order, num_workers=options.threads
        ):
            yield images.float().sub_(mean).div_(std)

    whole, labels = safeio.FolderSource(folder), ["photos"] * len(files)
    encoded = [file.read_bytes() for file in files]
    return {
        FOLDER: ours(whole),
        "TableSource of paths": ours(safeio.TableSource({"data": files, "label": labels})),
        "TableSource of bytes": ours(safeio.TableSource({"data": encoded, "label": labels})),
        "ConcatSource of a split": ours(safeio.ConcatSource(whole.split(0.1))),
        "DatasetSource of bytes": ours(safeio.DatasetSource(Files(files))),
        TORCH: theirs,
    }


def compare(folder: Path, options: argparse.Namespace) -> None:
    passes = contenders(folder, options)
    costs: dict[str, list[float]] = {name: [] for name in passes}

    def turn(name: str) -> Callable[[], float]:
        def measure() -> float:
            start, cpu = time.perf_counter(), cpu_seconds()
            count = sum(map(len, passes[name]()))
            costs[name].append(1000 * (cpu_seconds() - cpu) / count)
            return count / (time.perf_counter() - start)

        return measure

    rates = take_turns({name: turn(name) for name in passes}, options.rounds, warm_up=False)
    print(f"{machine()}; {options.threads} threads or workers\n")
    print_table(
        ["", "Images/s", "CPU ms an image", f"Times {FOLDER}", f"Times {TORCH}"],
        [
            [
                name,
                f"{Spread.of(own):,.0f}",
                Spread.of(costs[name]),
                ratio(own, rates[FOLDER]),
                ratio(own, rates[TORCH]),
            ]
            for name, own in rates.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder with JPEGs, at any depth")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--passes", type=int, default=6, help="over the photographs, in a turn")
    parser.add_argument("--most", type=int, default=250, help="photographs to take")
    parser.add_argument("--first-epoch", action="store_true")
    options = parser.parse_args()
    photos = sorted(p for p in options.photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if len(photos) < 2:
        parser.error(f"{options.photos} holds fewer than two JPEGs")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "photos").mkdir()
        for number, photo in enumerate(photos[: options.most]):
            Path(folder, "photos", f"{number:06}.jpg").write_bytes(photo.read_bytes())
        compare(Path(folder), options)


if __name__ == "__main__":
    main()
