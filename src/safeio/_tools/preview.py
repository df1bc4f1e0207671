"""Draws a contact sheet of samples as a loader would deliver them."""

from __future__ import annotations

import dataclasses
import os
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from safeio import _core, transforms
from safeio._base.arguments import Path, path_text
from safeio._formats.contents import Contents
from safeio._formats.entry import Target
from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch
from safeio._storage.drafts import require_writable, write_whole
from safeio._tools import pixels
from safeio._tools.output import Outcome
from safeio._tools.values import label_field, label_text
from safeio.errors import ConfigError, DataError, FormatError, printable

_LINE, _GAP, _BACKGROUND = 16, 8, 32
_BAD = (40, 40, 200)
_VALUE_TRANSFORMS = ("Normalize", "ToTensor", "ToDtype", "ToImage", "ConvertImageDtype")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sheet:
    """What goes on a sheet.

    Attributes:
        count: How many samples, drawn at random.
        repeat: How many times each is shown, with new random choices each time.
        size: The side of a tile, in pixels.
    """

    transforms: Sequence[Any] = ()
    count: int = 24
    repeat: int = 1
    size: int = 224
    seed: int = 0


class _Tile(NamedTuple):
    image: pixels.Pixels | DataError
    lines: tuple[str, str]


def preview(target: Target, output: Path, sheet: Sheet, *, force: bool = False) -> Outcome:
    """Writes a PNG or JPEG. A bad sample is a crossed-out tile, and one of the problems."""
    path = path_text("the output", output)
    extension = os.path.splitext(path)[1].lower()
    if extension not in (".png", ".jpg", ".jpeg"):
        raise ConfigError(f"the sheet's name must end in .png or .jpg, unlike {path}")
    if sheet.count * sheet.repeat * sheet.size**2 > 1 << 27:
        raise ConfigError("the sheet would be too large", hint="lower --count, --repeat or --size")
    require_writable([path], [target.path], force)
    data = Contents(target)
    if not len(data):
        raise FormatError("it holds no samples", path=target.path)
    tiles = list(_tiles(data, data.class_names(), sheet))
    columns = sheet.repeat * max(1, round((1.5 * len(tiles)) ** 0.5 / sheet.repeat))
    picture = _draw(tiles, min(columns, len(tiles)), sheet.size)
    if extension == ".png":
        write_whole(path, pixels.encode(picture, ".png", 3))
    else:
        write_whole(path, pixels.encode(picture, ".jpg", 92))
    problems = {
        tile.image.record: tile.image for tile in tiles if isinstance(tile.image, DataError)
    }
    return Outcome(min(sheet.count, len(data)), [path], list(problems.values()))


def _tiles(data: Contents, classes: Sequence[str], sheet: Sheet) -> Iterator[_Tile]:
    random = np.random.default_rng(sheet.seed)
    chosen = np.sort(random.choice(len(data), min(sheet.count, len(data)), replace=False))
    positions = np.repeat(chosen, sheet.repeat)
    steps = [step for step in sheet.transforms if type(step).__name__ not in _VALUE_TRANSFORMS]
    if not steps and not data.has_images:
        # With no transform at all, arrays would come as they are stored, whatever they hold.
        steps = [transforms.RandomHorizontalFlip(0)]
    label = label_field(data)
    with Loader(
        data.source, 1, transforms=steps, layout="NHWC", sampler=positions, seed=sheet.seed
    ) as loader:
        batches = iter(loader)
        for position in positions:
            try:
                batch = next(batches)
            except DataError as error:
                if next(batches, None) is None:  # The filler that stands in for the sample.
                    raise
                error.hint = "run `safeio check` to list every bad sample"
                yield _Tile(error, (error.cause, f"#{position}"))
            else:
                title = "" if label is None else _label_line(batch, label, classes)
                for view in batch[0] if isinstance(batch[0], list) else [batch[0]]:
                    image = view[0, ..., ::-1]
                    yield _Tile(image, (title, f"#{position}  {image.shape[1]}x{image.shape[0]}"))


def _label_line(batch: Batch, field: str, classes: Sequence[str]) -> str:
    labels = np.ravel(batch[field][0])[:32].tolist()
    text = " ".join(map(label_text, labels))
    named = text.isdecimal() and int(text) < len(classes)
    return f"{text} {classes[int(text)]}" if named else text


def _draw(tiles: list[_Tile], columns: int, size: int) -> pixels.Pixels:
    across, down = size + _GAP, size + 2 * _LINE + _GAP
    rows = -(-len(tiles) // columns)
    canvas = np.full((rows * down + _GAP, columns * across + _GAP, 3), _BACKGROUND, np.uint8)
    for number, tile in enumerate(tiles):
        top, left = _GAP + number // columns * down, _GAP + number % columns * across
        image = _crossed_out(size) if isinstance(tile.image, DataError) else _fit(tile.image, size)
        y, x = top + (size - image.shape[0]) // 2, left + (size - image.shape[1]) // 2
        canvas[y : y + image.shape[0], x : x + image.shape[1]] = image
        for line, (text, brightness) in enumerate(zip(tile.lines, (1, 0.65), strict=True)):
            strip = canvas[top + size + line * _LINE :, left:][:_LINE, :size]
            letters = _core.tools.lettering(_ascii(text), size, _LINE)
            strip[:] = _BACKGROUND + letters * (brightness * (1 - _BACKGROUND / 255))
    return canvas


def _fit(image: pixels.Pixels, size: int) -> pixels.Pixels:
    """Small images grow in blocks, so that their own pixels can be seen."""
    longer = max(image.shape[:2])
    height, width = (max(1, side * size // longer) for side in image.shape[:2])
    how = pixels.AREA if longer > size else pixels.NEAREST if 2 * longer <= size else pixels.LINEAR
    return pixels.resize(image, width, height, how)


def _crossed_out(size: int) -> pixels.Pixels:
    y, x = np.indices((size, size))
    image = np.zeros((size, size, 3), np.uint8)
    image[(abs(x - y) < 2) | (abs(x + y - size + 1) < 2)] = _BAD
    return image


def _ascii(text: str) -> str:
    """The font has only ASCII, so accents go, and other scripts become question marks."""
    letters = unicodedata.normalize("NFKD", printable(text[:300]))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.encode("ascii", "replace").decode()
