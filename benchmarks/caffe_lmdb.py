"""Images a second from Caffe's LMDB: safeio's threads against a DataLoader's workers.

    python -m benchmarks.caffe_lmdb path/to/photos

The DataLoader reads with the lmdb and protobuf packages. Both sides get the same transforms, and
deliver float32 tensors. Raw Datums are 256x256, with CaffeNet's random crop; encoded ones are the
photographs as they are, with a random resized crop. A turn is one epoch of a loader that is warm.
"""

from __future__ import annotations

import argparse
import functools
import io
import itertools
import tempfile
import time
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

import safeio
from benchmarks.measure import Spread, machine, print_table, ratio, take_turns
from tests.support.caffe import Datum, encoded_datum, raw_datum, write_lmdb

_REST = [
    v2.RandomHorizontalFlip(),
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]


class Datums(Dataset[Any]):
    def __init__(self, path: Path, steps: list[Any]) -> None:
        self.transaction = lmdb.open(str(path), readonly=True, lock=False).begin(buffers=True)
        self.keys = list(map(bytes, self.transaction.cursor().iternext(values=False)))
        self.transform = v2.Compose(steps)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> Any:
        datum = Datum.FromString(self.transaction.get(self.keys[index]))
        if datum.encoded:
            return self.transform(Image.open(io.BytesIO(datum.data)).convert("RGB")), datum.label
        planes = np.frombuffer(datum.data, np.uint8).reshape(-1, datum.height, datum.width)
        return self.transform(torch.from_numpy(planes[::-1].copy())), datum.label


def _epoch(loader: Any) -> float:
    start = time.perf_counter()
    return sum(len(images) for images, _ in loader) / (time.perf_counter() - start)


def _raw(photo: Path) -> bytes:
    return raw_datum(np.asarray(Image.open(photo).convert("RGB").resize((256, 256))))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.caffe_lmdb", description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with JPEGs, at any depth")
    parser.add_argument("--records", type=int, default=2048, help="default: 2048")
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    given = parser.parse_args()
    photos = sorted(p for p in given.photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not (photos := photos[: min(given.records, 256)]):
        parser.error(f"{given.photos} has no JPEGs")
    kinds = {
        "raw": (map(_raw, photos), v2.RandomCrop(227)),
        "encoded": ((encoded_datum(p.read_bytes()) for p in photos), v2.RandomResizedCrop(224)),
    }
    print(f"{machine()}\n{given.records:,} records, {given.threads} threads.\n")
    rows = []
    for kind, (values, crop) in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write_lmdb(
                Path(folder), itertools.islice(itertools.cycle(values), given.records)
            )
            steps, workers = [crop, *_REST], {"num_workers": given.threads}
            ours = {"transforms": steps, "threads": given.threads, "output": "torch"}
            loaders = {
                "DataLoader": DataLoader(
                    Datums(path, steps), 64, shuffle=True, persistent_workers=True, **workers
                ),
                "safeio": safeio.Loader(safeio.LMDBSource(path), 64, shuffle=True, **ours),
            }
            turns = {name: functools.partial(_epoch, loader) for name, loader in loaders.items()}
            rates = take_turns(turns, given.rounds)
        shown = [f"{Spread.of(rates[name]):,.0f}" for name in loaders]
        rows.append([kind, *shown, ratio(rates["safeio"], rates["DataLoader"])])
    print_table(["Datums", "DataLoader", "safeio", "ratio"], rows)


if __name__ == "__main__":
    main()
