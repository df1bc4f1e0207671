"""Images a second for today's recipes: safeio's threads against a DataLoader's workers.

    python -m benchmarks.recipes path/to/photos

Both sides get the same transform objects, and deliver float32 tensors. The DataLoader decodes with
Pillow, and also with decode_jpeg where the recipe takes tensors; the ratio is to the faster. Each
turn is one whole epoch of a loader whose workers have started already. The photographs repeat, as
in any epoch after the first, so safeio can seek in them.
"""

from __future__ import annotations

import argparse
import functools
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageFilter
from timm.data import create_transform
from torch.utils.data import DataLoader, default_collate
from torchvision import io
from torchvision.transforms import v2

import safeio
from benchmarks.measure import Spread, machine, print_table, ratio, take_turns
from safeio import transforms as T

_CLASSES = 1000
_JPEGS = (".jpg", ".jpeg")
_NORMALIZE = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]


@dataclass(frozen=True)
class Recipe:
    """`views` has the transform of each view, and `on_pillow` those for Pillow's images if they
    differ. An epoch has `batches` batches in a DataLoader, and five times as many in safeio."""

    views: Sequence[Any]
    mix: Any = None
    on_pillow: Sequence[Any] | None = None
    takes_tensors: bool = True
    batch_size: int = 64
    batches: int = 12

    def native(self) -> list[Any]:
        steps = [self.views[0] if len(self.views) == 1 else T.Views(self.views)]
        return [*steps, self.mix] if self.mix else steps


def _mix(mixup: float) -> Any:
    return v2.RandomChoice(
        [v2.MixUp(alpha=mixup, num_classes=_CLASSES), v2.CutMix(alpha=1.0, num_classes=_CLASSES)]
    )


def resnet() -> Recipe:
    crop = [v2.RandomResizedCrop(176), v2.RandomHorizontalFlip()]
    policy = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)
    return Recipe([v2.Compose([*crop, policy, *_NORMALIZE, v2.RandomErasing(0.1)])], _mix(0.2))


def deit() -> Recipe:
    transform = create_transform(
        224,
        is_training=True,
        color_jitter=0.4,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return Recipe([transform], _mix(0.8), takes_tensors=False, batches=8)


def _pillow_blur(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def dino() -> Recipe:
    def views(blur: Any) -> list[Any]:
        def view(size: int, scale: tuple[float, float], blurred: float, *more: Any) -> Any:
            steps = [
                v2.RandomResizedCrop(size, scale, interpolation=v2.InterpolationMode.BICUBIC),
                v2.RandomHorizontalFlip(),
                v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
                v2.RandomGrayscale(0.2),
                v2.RandomApply([blur], blurred),
            ]
            return v2.Compose([*steps, *more, *_NORMALIZE])

        large = [view(224, (0.4, 1), 1), view(224, (0.4, 1), 0.1, v2.RandomSolarize(128, 0.2))]
        return large + [view(96, (0.05, 0.4), 0.5)] * 8

    # Pillow's own blur, which DINO uses, reaches 6 pixels to each side at most.
    gaussian = views(v2.GaussianBlur(13, (0.1, 2)))
    return Recipe(gaussian, on_pillow=views(_pillow_blur), batch_size=16, batches=6)


def _with_pillow(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def _with_decode_jpeg(path: Path) -> torch.Tensor:
    return io.decode_image(io.read_file(str(path)), io.ImageReadMode.RGB)


@dataclass
class _Photos:
    paths: Sequence[Path]
    decode: Callable[[Path], Any]
    views: Sequence[Any]

    def __getitem__(self, position: int) -> tuple[Any, int]:
        image = self.decode(self.paths[position])
        made = [view(image).as_subclass(torch.Tensor) for view in self.views]
        return made if len(made) > 1 else made[0], position % _CLASSES


@dataclass
class _Draws:
    """A sampler of `count` positions below `size`."""

    size: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        return iter(random.choices(range(self.size), k=self.count))


def _collate(mix: Any, samples: list[Any]) -> Any:
    batch = default_collate(samples)
    return mix(*batch) if mix else batch


def _epoch(loader: Iterable[Any]) -> float:
    start = time.perf_counter()
    return sum(len(labels) for _, labels in loader) / (time.perf_counter() - start)


@dataclass
class Bench:
    paths: Sequence[Path]
    source: safeio.Source
    threads: int
    rounds: int

    def ours(self, transforms: Any, batch_size: int, batches: int) -> safeio.Loader:
        draws = _Draws(len(self.source), batch_size * batches)
        options: dict[str, Any] = {"threads": self.threads, "output": "torch"}
        return safeio.Loader(
            self.source, batch_size, transforms=transforms, sampler=draws, **options
        )

    def theirs(self, recipe: Recipe, decode: Callable[[Path], Any], views: Sequence[Any]) -> Any:
        return DataLoader(
            _Photos(self.paths, decode, views),
            recipe.batch_size,
            sampler=_Draws(len(self.paths), recipe.batch_size * recipe.batches),
            num_workers=self.threads,
            collate_fn=functools.partial(_collate, recipe.mix),
            persistent_workers=True,
        )

    def race(self, loaders: dict[str, Any]) -> dict[str, list[float]]:
        turns = {name: functools.partial(_epoch, loader) for name, loader in loaders.items()}
        return take_turns(turns, self.rounds)

    def recipe_row(self, recipe: Recipe) -> list[object]:
        loaders = {"Pillow": self.theirs(recipe, _with_pillow, recipe.on_pillow or recipe.views)}
        if recipe.takes_tensors:
            loaders["decode_jpeg"] = self.theirs(recipe, _with_decode_jpeg, recipe.views)
        with self.ours(recipe.native(), recipe.batch_size, 5 * recipe.batches) as ours:
            rates = self.race({**loaders, "safeio": ours})
        faster = max((rates[name] for name in loaders), key=lambda side: Spread.of(side).median)
        cells = [_median(rates.get(name)) for name in ("safeio", "Pillow", "decode_jpeg")]
        return [*cells, ratio(rates["safeio"], faster)]

    def lambda_row(self) -> list[object]:
        crop = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
        with (
            self.ours([*crop, *_NORMALIZE], 64, 50) as plain,
            self.ours([*crop, T.Lambda(lambda image: image), *_NORMALIZE], 64, 50) as python,
        ):
            rates = self.race({"plain": plain, "python": python})
        return [*map(_median, rates.values()), ratio(rates["python"], rates["plain"])]


def _median(rates: list[float] | None) -> str:
    return f"{Spread.of(rates).median:,.0f}" if rates else "-"


RECIPES = {"resnet": resnet, "deit": deit, "dino": dino}


def report(bench: Bench, chosen: Sequence[str]) -> None:
    print(machine())
    print(f"{len(bench.paths):,} JPEGs, {bench.threads} threads or workers, images/s\n")
    if names := [name for name in chosen if name in RECIPES]:
        rows = [[name, *bench.recipe_row(RECIPES[name]())] for name in names]
        print_table(["Recipe", "safeio", "Pillow", "decode_jpeg", "To the faster"], rows)
    if "lambda" in chosen:
        print()
        print_table(["Recipe", "Plain", "With a Lambda", "Ratio"], [["train", *bench.lambda_row()]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="with JPEGs, at any depth")
    parser.add_argument("--threads", type=int, default=2, help="and workers")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--only", nargs="+", choices=[*RECIPES, "lambda"], default=[*RECIPES, "lambda"]
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    paths = sorted(path for path in args.folder.rglob("*") if path.suffix.lower() in _JPEGS)
    if not paths:
        parser.error(f"{args.folder} has no JPEGs")
    with tempfile.TemporaryDirectory() as folder:
        (links := Path(folder) / "class").mkdir()
        for number, path in enumerate(paths):
            (links / f"{number}.jpg").symlink_to(path.resolve())
        report(Bench(paths, safeio.FolderSource(folder), args.threads, args.rounds), args.only)


if __name__ == "__main__":
    main()
