"""What is measured: the recipes, and the loaders that run each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

MEAN = (123.675, 116.28, 103.53)
STD = (58.395, 57.12, 57.375)
AREA = (0.08, 1.0)
ASPECT = (3 / 4, 4 / 3)
SHORT_SIDE = 256
PAD = 4
JITTER = 0.4
PCA_NOISE = 0.1


@dataclass(frozen=True)
class Row:
    """A library with its settings: one line of a table."""

    name: str
    label: str
    library: str
    iterator: bool = False  # safeio.ImageRecordIter rather than safeio.Loader
    first_epoch: bool = False  # a new loader for each epoch, construction included
    cold: bool = False  # the file leaves the page cache before each epoch
    cache: bool = False
    cache_dir: bool = False  # warm; with first_epoch, empty at the start of each epoch
    reduced_decode: bool = False
    folder: bool = False  # reads image files rather than one packed file
    one_thread: bool = False

    @property
    def is_peer(self) -> bool:
        return self.library != "safeio"


@dataclass(frozen=True)
class Workload:
    """A recipe on a data set. All but ``decode`` give normalised float32 NCHW batches."""

    name: str
    title: str
    rows: tuple[Row, ...]
    data: str = "photos"
    batch: int = 64
    size: int = 224
    crop: Literal["random-resized", "centre", "padded", "none"] = "random-resized"
    random: bool = True  # shuffled, and mirrored half of the time
    jitter: bool = False
    antialias: bool = False


def _first_epoch(row: Row) -> Row:
    return replace(row, name=f"{row.name}-first", label=f"{row.label}, 1st epoch", first_epoch=True)


_MXNET = Row("mxnet", "MXNet", "mxnet")
_DALI = Row("dali", "DALI (CPU)", "dali")
_TORCH = Row("torch", "torch DataLoader", "torch", folder=True)
_TURBO = Row("turboloader", "TurboLoader (inexact DCT)", "turboloader")
_SPDL = Row("spdl", "SPDL with OpenCV", "spdl", folder=True)
_WITH_JITTER = (_MXNET, _DALI, _TORCH, Row("ffcv", "FFCV", "ffcv"))
_PEERS = (*_WITH_JITTER, _TURBO, _SPDL)
_ITER = Row("iter", "safeio ImageRecordIter", "safeio", iterator=True)
_LOADER = Row("loader", "safeio Loader", "safeio")
_ITERS = (_ITER, _first_epoch(_ITER))
_LOADERS = (_LOADER, _first_epoch(_LOADER))
_REDUCED = Row("reduced", "safeio Loader, reduced_decode", "safeio", reduced_decode=True)
_CACHE_DIR = Row("cache-dir", "safeio Loader, cache_dir", "safeio", cache_dir=True)
_TRAIN_EXTRAS = (
    Row("folder", "safeio Loader, FolderSource", "safeio", folder=True),
    Row("one-thread", "safeio Loader, 1 thread", "safeio", one_thread=True),
    Row("cache", "safeio Loader, cache", "safeio", cache=True),
    _CACHE_DIR,
    _first_epoch(_CACHE_DIR),
    Row("cold", "safeio Loader, cold storage", "safeio", cold=True),
    Row("mxnet-cold", "MXNet, cold storage", "mxnet", cold=True),
)

_ALL = (
    Workload("train", "random resized crop, mirror", (*_ITERS, *_LOADERS, *_PEERS, *_TRAIN_EXTRAS)),
    Workload(
        "val",
        "resize to 256, centre crop",
        (*_ITERS, *_LOADERS, *_PEERS),
        crop="centre",
        random=False,
    ),
    Workload("jitter", "train with colour jitter", (_ITER, *_WITH_JITTER), jitter=True),
    Workload("antialias", "train, antialiased", (_LOADER, _TORCH, _DALI, _TURBO), antialias=True),
    Workload(
        "faces", "112x112, mirror", (*_ITERS, *_PEERS), "faces", batch=128, size=112, crop="none"
    ),
    Workload(
        "cifar",
        "32x32, pad, random crop, mirror",
        (*_ITERS, *_PEERS),
        "cifar",
        batch=256,
        size=32,
        crop="padded",
    ),
    Workload(
        "12mp",
        "train on 12-megapixel photographs",
        (*_LOADERS, _REDUCED, _first_epoch(_REDUCED), *_PEERS),
        "12mp",
        batch=8,
    ),
    Workload(
        "decode",
        "decoding alone, 1 thread",
        (
            Row("imdecode", "safeio.image.imdecode", "safeio", one_thread=True),
            Row("opencv", "cv2.imdecode", "opencv", one_thread=True),
        ),
        batch=1,
        crop="none",
        random=False,
    ),
)
WORKLOADS = {workload.name: workload for workload in _ALL}
