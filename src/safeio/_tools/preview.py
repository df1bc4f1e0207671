"""Draws a contact sheet of samples as a loader would deliver them."""

from __future__ import annotations

import dataclasses
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from safeio import _core, transforms
from safeio._base.arguments import Path, path_text
from safeio._base.wording import counted
from safeio._formats.contents import Contents
from safeio._formats.entry import Target
from safeio._formats.writable import Outcome
from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch
from safeio._storage.drafts import require_writable, write_whole
from safeio._tools import pixels
from safeio._tools.overlay import Overlay, draw_over
from safeio._tools.values import label_field, label_text
from safeio.errors import ConfigError, DataError, FormatError, printable
from safeio.transforms._base import flatten

_LINE, _GAP, _BACKGROUND = 16, 8, 32
_BAD = (40, 40, 200)
_CONVERSIONS = (
    *("Normalize", "ToTensor", "ToDtype", "ToImage", "ConvertImageDtype"),
    "ConvertBoundingBoxFormat",
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sheet:
    """What goes on a sheet.

    Attributes:
        roles: As a loader's. Masks, boxes and keypoints are drawn over the image.
        count: How many samples, drawn at random.
        repeat: How many times each is shown, with new random choices each time.
        size: The side of a tile, in pixels.
    """

    transforms: Sequence[Any] = ()
    roles: Mapping[str, str] = dataclasses.field(default_factory=dict)
    count: int = 24
    repeat: int = 1
    size: int = 224
    seed: int = 0


class _Tile(NamedTuple):
    image: pixels.Pixels | DataError
    lines: tuple[str, str]
    overlay: Overlay | None = None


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
    samples = list(_samples(data, data.class_names(), sheet))
    tiles = [tile for views in samples for tile in views]
    columns = sheet.repeat * max(1, round((1.5 * len(tiles)) ** 0.5 / sheet.repeat))
    picture = _draw(samples, min(columns, len(samples)), sheet.size)
    if extension == ".png":
        write_whole(path, pixels.encode(picture, ".png", 3))
    else:
        write_whole(path, pixels.encode(picture, ".jpg", 92))
    problems = {
        tile.image.record: tile.image for tile in tiles if isinstance(tile.image, DataError)
    }
    return Outcome(min(sheet.count, len(data)), [path], list(problems.values()))


def _samples(data: Contents, classes: Sequence[str], sheet: Sheet) -> Iterator[list[_Tile]]:
    """A tile for each view of each sample."""
    random = np.random.default_rng(sheet.seed)
    chosen = np.sort(random.choice(len(data), min(sheet.count, len(data)), replace=False))
    positions = np.repeat(chosen, sheet.repeat)
    steps = _without_conversions(sheet.transforms)
    if not steps and not data.has_images:
        # With no transform at all, arrays would come as they are stored, whatever they hold.
        steps = [transforms.RandomHorizontalFlip(0)]
    label, roles = label_field(data), {**data.roles, **sheet.roles}
    image_field = next((name for name in roles if roles[name] == "image"), data.source.fields[0])
    options: dict[str, Any] = {"roles": sheet.roles or None, "layout": "NHWC", "seed": sheet.seed}
    with Loader(data.source, 1, transforms=steps, sampler=positions, **options) as loader:
        batches = iter(loader)
        for position in positions:
            try:
                batch = next(batches)
            except DataError as error:
                if next(batches, None) is None:  # The filler that stands in for the sample.
                    raise
                error.hint = "run `safeio check` to list every bad sample"
                yield [_Tile(error, (error.cause, f"#{position}"))]
                continue
            tiles, images = [], batch[image_field]
            for view in range(len(images) if isinstance(images, list) else 1):
                image = _row(batch, image_field, view)[..., ::-1]
                overlay = _overlay(batch, view, roles, label, classes)
                if "boxes" in roles.values():
                    title = counted(len(overlay.boxes), "box", "boxes")
                else:
                    title = (
                        ""
                        if label is None or label in roles
                        else _label_line(batch, label, classes)
                    )
                place = f"#{position}  {image.shape[1]}x{image.shape[0]}"
                tiles.append(_Tile(image, (title, place), overlay))
            yield tiles


def _without_conversions(steps: Any) -> list[Any]:
    """Drawing needs pixels and corners, in every view."""
    return [
        transforms.Views(list(map(_without_conversions, step.views)))
        if isinstance(step, transforms.Views)
        else step
        for step in flatten(steps)
        if type(step).__name__ not in _CONVERSIONS
    ]


def _row(batch: Batch, name: str, view: int) -> Any:
    """The one row of a field, without its padding."""
    value, lengths = batch[name], batch.lengths.get(name)
    if isinstance(value, list):
        value, lengths = value[view], lengths and lengths[view]
    return value[0] if lengths is None else value[0, : lengths[0]]


def _overlay(
    batch: Batch, view: int, roles: Mapping[str, str], label: str | None, classes: Sequence[str]
) -> Overlay:
    def rows(role: str) -> list[Any]:
        return [_row(batch, name, view) for name in roles if roles[name] == role]

    labels = []
    if label is not None and roles.get(label) == "per_box":
        labels = np.nan_to_num(np.ravel(_row(batch, label, view))).astype(np.int64).tolist()
    overlay = Overlay(masks=rows("mask"), keypoints=rows("keypoints"))
    for boxes in rows("boxes"):
        for box, number in zip(boxes, labels or [None] * len(boxes), strict=False):
            name = classes[number] if number is not None and 0 <= number < len(classes) else number
            overlay.boxes.append((box, number or 0, "" if name is None else _ascii(str(name))))
    return overlay


def _label_line(batch: Batch, field: str, classes: Sequence[str]) -> str:
    labels = np.ravel(batch[field][0])[:32].tolist()
    text = " ".join(map(label_text, labels))
    named = text.isdecimal() and int(text) < len(classes)
    return f"{text} {classes[int(text)]}" if named else text


def _draw(samples: list[list[_Tile]], columns: int, size: int) -> pixels.Pixels:
    """A sample's views lie one below the other, so that each view has rows of its own."""
    across, down = size + _GAP, size + 2 * _LINE + _GAP
    views = max(map(len, samples))
    rows = -(-len(samples) // columns) * views
    canvas = np.full((rows * down + _GAP, columns * across + _GAP, 3), _BACKGROUND, np.uint8)
    placed = (
        (number // columns * views + view, number % columns, tile)
        for number, tiles in enumerate(samples)
        for view, tile in enumerate(tiles)
    )
    for row, column, tile in placed:
        top, left = _GAP + row * down, _GAP + column * across
        if isinstance(tile.image, DataError):
            image = _crossed_out(size)
        else:
            image = draw_over(_fit(tile.image, size), tile.image.shape, tile.overlay or Overlay())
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
