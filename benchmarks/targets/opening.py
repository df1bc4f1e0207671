"""What it costs to open annotations of COCO's size, and to use them in a forked worker.

python -m benchmarks.targets.opening [instances_train2017.json IMAGES]

Without a file, one is made up with the counts of COCO's training set, and a single image.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import safeio
from benchmarks.images.job import creating
from benchmarks.measure import WORK, machine, print_table, proc_bytes

IMAGES, OBJECTS, CORNERS = 118_287, 860_001, 24
FORK = multiprocessing.get_context("fork")


def made_up() -> Path:
    if (path := WORK / "coco-sized.json").exists():
        return path
    WORK.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (640, 480)).save(WORK / "blank.jpg")
    random = np.random.default_rng(0)
    outlines = random.uniform(100, 400, (1000, 1, 2 * CORNERS)).round(2).tolist()
    shapes = [
        f'"segmentation": {outline}, "area": 2765.1486500000005, "bbox": [100, 100, 300, 300]'
        for outline in outlines
    ]
    images = [
        {"id": n, "file_name": "blank.jpg", "width": 640, "height": 480} for n in range(IMAGES)
    ]
    categories = [{"id": n, "name": f"class {n}"} for n in range(1, 81)]
    with creating(path) as scratch, scratch.open("w") as file:
        file.write(json.dumps({"images": images, "categories": categories})[:-1])
        for n, image in enumerate(random.integers(0, IMAGES, OBJECTS).tolist()):
            file.write(", " if n else ', "annotations": [')
            file.write(f'{{{shapes[n % 1000]}, "iscrowd": 0, "image_id": {image}, ')
            file.write(f'"category_id": {1 + n % 80}, "id": {n}}}')
        file.write("]}")
    return path


def ours(path: Path, root: Path | None, masks: bool) -> Callable[[], None]:
    source = safeio.CocoSource(path, root, masks=masks)

    def use() -> None:
        for position in range(0, len(source), 100):
            source[position]

    return use


def theirs(path: Path) -> Callable[[], None]:
    from pycocotools.coco import COCO

    coco = COCO(path)

    def use() -> None:
        for image in coco.getImgIds()[::100]:
            coco.loadAnns(coco.getAnnIds(image))

    return use


def costs(open_it: Callable[..., Callable[[], None]], *arguments: Any) -> list[str]:
    """Seconds; and the megabytes that are held, the most, and those that a worker adds."""
    before, start = proc_bytes("/proc/self/status", "VmRSS"), time.perf_counter()
    use = open_it(*arguments)
    seconds = time.perf_counter() - start
    held, most = (proc_bytes("/proc/self/status", name) - before for name in ("VmRSS", "VmHWM"))
    private = FORK.Value("q")

    def work() -> None:
        use()
        private.value = proc_bytes("/proc/self/smaps_rollup", "Private_Dirty")

    worker = FORK.Process(target=work)
    worker.start()
    worker.join()
    return [f"{seconds:.1f}", *(f"{size / 1e6:,.0f}" for size in (held, most, private.value))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("annotations", type=Path, nargs="?")
    parser.add_argument("images", type=Path, nargs="?")
    args = parser.parse_args()
    path = args.annotations or made_up()
    rows = []
    for name, *job in (
        ("CocoSource", ours, path, args.images, False),
        ("CocoSource, masks=True", ours, path, args.images, True),
        ("pycocotools", theirs, path),
    ):
        with ProcessPoolExecutor(1, FORK) as fresh:
            rows.append([name, *fresh.submit(costs, *job).result()])
    print(f"{machine()}\n{path.stat().st_size / 1e6:,.0f} MB; a worker reads 1% of the samples")
    print_table(["", "Seconds", "Held MB", "Peak MB", "A worker's own MB"], rows)


if __name__ == "__main__":
    main()
