"""Makes the benchmark's data sets from the user's photographs, once, under build/bench."""

from __future__ import annotations

import argparse
import hashlib
import itertools
import math
import os
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.images.job import DataSet, creating
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import ROOT, WORK
from safeio import recordio

_VERSION = 2
_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
_CAMERA_JPEG_BYTES = 3_500_000

Pixels = NDArray[Any]


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    def existing(text: str) -> Path:
        if not Path(text).exists():
            parser.error(f"{text} does not exist: give a folder of images or a .rec")
        return Path(text)

    default = ROOT.parent / "shared" / "data" / "imagenet"
    parser.add_argument(
        "data", nargs="?", type=existing, default=str(default), help="a folder of images or a .rec"
    )
    parser.add_argument(
        "--records", type=int, default=1024, help="images to take or repeat to (default: 1024)"
    )


def prepare(source: Path, kind: str, records: int) -> DataSet:
    """The data set of this kind, made from up to ``records`` images of a folder or a .rec."""
    if records < 1:
        raise SystemExit("--records must be positive")
    identity = f"{_VERSION} {source.resolve()} {source.stat().st_mtime_ns} {records}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    data = DataSet(WORK / f"{source.stem}-{digest}" / kind)
    if data.root.exists():
        return data

    photos = _from_folder(source, records) if source.is_dir() else _from_rec(source, records)
    if not photos:
        raise SystemExit(f"{source} holds no images")
    if kind == "photos":
        batch = WORKLOADS["train"].batch
        images, count = photos, math.ceil(records / batch) * batch
    elif kind == "faces":
        images, count = list(_thumbnails(photos, 112)), 20_480
    elif kind == "cifar":
        images, count = list(_thumbnails(photos, 32)), 51_200
    else:
        images, count = list(_mosaics(photos)), 48
    with creating(data.root) as scratch:
        _write(DataSet(scratch), images, count)
    os.sync()  # While the disk takes the files, reading them looks like slow storage.
    return data


def whole_batches_of(source: Path, records: int) -> int:
    """The most records, up to ``records``, that fill batches without an image coming twice."""
    photos = _from_folder(source, records) if source.is_dir() else _from_rec(source, records)
    batch = WORKLOADS["train"].batch
    if len(photos) < batch:
        raise SystemExit(f"a batch takes {batch} images, but {source} gives {len(photos)}")
    return len(photos) // batch * batch


def _from_folder(folder: Path, limit: int) -> list[bytes]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    return [path.read_bytes() for path in random.Random(0).sample(files, min(limit, len(files)))]


def _from_rec(path: Path, limit: int) -> list[bytes]:
    reader = recordio.MXRecordIO(str(path), "r")
    payloads = (recordio.unpack(record)[1] for record in iter(reader.read, None))
    return list(itertools.islice(filter(None, payloads), limit))


def _decoded(photos: Sequence[bytes]) -> Iterator[Pixels]:
    for photo in photos[:256]:
        pixels = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise SystemExit("one of the images does not decode; `safeio check` lists such files")
        yield pixels


def _jpeg(pixels: Pixels, quality: int) -> bytes:
    """Baseline, 4:2:0."""
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _thumbnails(photos: Sequence[bytes], size: int) -> Iterator[bytes]:
    """Eight random squares of each photograph, shrunk and saved at im2rec's default quality."""
    rng = random.Random(0)
    for pixels in _decoded(photos):
        height, width = pixels.shape[:2]
        for _ in range(8):
            side = math.ceil(min(height, width) * rng.uniform(0.5, 1))
            top, left = rng.randint(0, height - side), rng.randint(0, width - side)
            square = pixels[top : top + side, left : left + side]
            yield _jpeg(cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA), 95)


def _mosaics(photos: Sequence[bytes]) -> Iterator[bytes]:
    """4000x3000 JPEGs of a camera's file size. Enlarging one photograph would lack the detail."""
    rng = random.Random(0)
    tiles = [cv2.resize(pixels[:300, :400], (400, 300)) for pixels in _decoded(photos)]
    quality = None
    for _ in range(8):
        mosaic = np.vstack([np.hstack(rng.choices(tiles, k=10)) for _ in range(10)])
        if quality is None:
            sizes = {q: len(_jpeg(mosaic, q)) for q in range(80, 99, 2)}
            quality = min((abs(size - _CAMERA_JPEG_BYTES), q) for q, size in sizes.items())[1]
        yield _jpeg(mosaic, quality)


def _write(data: DataSet, images: Sequence[bytes], count: int) -> None:
    """Repeat the images to ``count`` records.

    A few bytes after each copy's end tell it from the others, so that no cache serves them as one.
    """
    data.folder.mkdir(parents=True)
    writer = recordio.MXIndexedRecordIO(str(data.idx), str(data.rec), "w")
    for key, original in zip(range(count), itertools.cycle(images)):
        image = original + (str(key).encode() if key >= len(images) else b"")
        label = key // 256
        writer.write_idx(key, recordio.pack(recordio.IRHeader(0, label, key, 0), image))
        # Every loader goes by a file's content, whatever its suffix.
        path = data.folder / f"{label:05}" / f"{key:08}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(image)
    writer.close()
