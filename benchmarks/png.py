"""Measures large PNGs against cv2: decoding alone on 1 thread, and a loader on 2.

Usage: python -m benchmarks.png [FOLDER] [--seconds S] [--rounds N]

The PNGs are 2048x1024 mosaics of the folder's photographs, the size of a Cityscapes frame.
"""

from __future__ import annotations

import argparse
import io
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import safeio
from benchmarks.measure import ROOT, Spread, machine, print_table, rate, ratio, take_turns
from safeio import transforms as T

Pixels = NDArray[Any]
IMAGES, REPEATS, THREADS, CROP = 4, 4, 2, 512


def mosaics(folder: Path) -> list[Pixels]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise SystemExit(f"{folder} holds no JPEGs")
    tiles = [ImageOps.fit(Image.open(path).convert("RGB"), (256, 256)) for path in paths[:128]]
    grids = np.resize(np.stack(tiles), (IMAGES, 4, 8, 256, 256, 3))
    return list(grids.swapaxes(2, 3).reshape(IMAGES, 1024, 2048, 3))


def by_pillow(pixels: Pixels, mode: str = "RGB") -> bytes:
    out = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(out, "PNG")
    return out.getvalue()


WRITERS: dict[str, Callable[[Pixels], bytes]] = {
    "RGB, saved by Pillow": by_pillow,
    "RGB, saved by cv2": lambda pixels: cv2.imencode(".png", pixels)[1].tobytes(),
    "RGBA, saved by Pillow": partial(by_pillow, mode="RGBA"),
    "Grey, saved by Pillow": partial(by_pillow, mode="L"),
}


def cv2_decode(file: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR))


def cv2_crop(path: Path) -> Pixels:
    image = cv2_decode(path.read_bytes())
    top, left = ((side - CROP) // 2 for side in image.shape[:2])
    return np.asarray(cv2.cvtColor(image[top : top + CROP, left : left + CROP], cv2.COLOR_BGR2RGB))


def compare(ours: Callable[[], Pixels], theirs: Callable[[], Pixels], args: Any) -> list[str]:
    """Each gives the pixels of some images, which must be equal."""
    np.testing.assert_array_equal(ours(), theirs())
    steps = {"ours": lambda: len(ours()), "cv2": lambda: len(theirs())}
    turns = {name: partial(rate, step, args.seconds) for name, step in steps.items()}
    rates = take_turns(turns, args.rounds, warm_up=False)
    medians = (f"{Spread.of(rates[name]).median:.1f}" for name in steps)
    return [*medians, format(ratio(rates["ours"], rates["cv2"]))]


def decoding(file: bytes, args: Any) -> list[str]:
    return compare(
        lambda: np.asarray(safeio.image.imdecode(file, to_rgb=False))[None],
        lambda: cv2_decode(file)[None],
        args,
    )


def loading(files: Sequence[bytes], args: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as pool:
        paths = [Path(folder, "class", f"{i:02}.png") for i in range(REPEATS * len(files))]
        paths[0].parent.mkdir()
        for i, path in enumerate(paths):
            path.write_bytes(files[i % len(files)])
        source = safeio.FolderSource(folder)

        def ours() -> Pixels:
            # A new loader for each epoch, so that nothing is prefetched between the turns.
            steps = [T.CenterCrop(CROP)]
            with safeio.Loader(
                source, len(paths), transforms=steps, threads=THREADS, layout="NHWC"
            ) as loader:
                (batch,) = loader
                return np.asarray(batch["data"])

        return compare(ours, lambda: np.stack(list(pool.map(cv2_crop, paths))), args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ROOT.parent / "shared" / "data" / "imagenet"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of a turn")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    images = mosaics(args.folder)
    rows = []
    for kind, write in WRITERS.items():
        files = [write(image) for image in images]
        rows.append([kind, "imdecode, 1 thread", *decoding(files[0], args)])
        rows.append([kind, f"Loader, {THREADS} threads", *loading(files, args)])
    print(f"{machine()}, cv2 {cv2.__version__}\n")
    print_table(["PNG", "Work", "Images/s", "cv2", "Ratio"], rows, left=2)


if __name__ == "__main__":
    main()
