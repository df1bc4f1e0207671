"""Running totals of samples, and the lines and tables that `safeio info` makes of them."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from safeio._formats.contents import Contents
from safeio._formats.description import Fact, Table
from safeio._formats.survey import Column, ImageFacts, Samples
from safeio._tools import values

_MOST_CLASSES = 20
_CHANNELS = {1: "grey", 3: "colour", 4: "with alpha"}


class _Totals:
    """Of one field: how many samples have each count of values, and the extreme values."""

    def __init__(self) -> None:
        self.counts: collections.Counter[int] = collections.Counter()
        self._extremes: list[float] = []

    def add(self, column: Column) -> None:
        self.counts.update(column.counts.tolist())
        if column.values.dtype.kind in "biuf" and len(
            real := column.values[~np.isnan(column.values)]
        ):
            both = [*self._extremes, real.min().item(), real.max().item()]
            self._extremes = [min(both), max(both)]

    @property
    def span(self) -> str:
        return " to ".join(map(values.label_text, self._extremes))


class Summary:
    """`label` is the field that holds the labels, if one does."""

    def __init__(self, data: Contents, label: str | None) -> None:
        self._data = data
        self._label = label
        self._images: collections.Counter[ImageFacts] = collections.Counter()
        self._fields = {field.name: _Totals() for field in data.stored}
        self._label_totals, self._labels = _Totals(), values.LabelCounts()

    def add(self, samples: Samples) -> None:
        self._images.update(samples.images)
        for name, column in samples.columns.items():
            self._fields[name].add(column)
        if self._label is not None and not self._data.lists_labels:
            self._add_labels(self._data.labels(samples, self._label))

    def scan_all_labels(self) -> None:
        """Some sources can list every label cheaply, so `add` leaves theirs out."""
        for column in self._data.all_labels():
            self._add_labels(column)

    def _add_labels(self, column: Column) -> None:
        self._label_totals.add(column)
        if len(self._labels) < values.MOST_LABELS:
            self._labels.update(values.count_labels(column))

    def image_facts(self) -> Iterator[Fact]:
        def tally(attribute: str) -> collections.Counter[Any]:
            counts: collections.Counter[Any] = collections.Counter()
            for image, count in self._images.items():
                counts[getattr(image, attribute)] += count
            return counts

        if not self._images:
            return
        yield "images", ", ".join(f"{n:,} {name}" for name, n in tally("format").most_common())
        kinds = [f"{n:,} {_CHANNELS[kind]}" for kind, n in tally("channels").most_common()]
        kinds += [f"{n:,} of {bits} bits" for bits, n in tally("bits").items() if bits > 8]
        yield "channels", ", ".join(kinds)
        yield "width", _range_text(tally("width"))
        yield "height", _range_text(tally("height"))
        yield "bytes an image", _range_text(self._fields[self._data.stored[0].name].counts)
        if turned := sum(count for way, count in tally("orientation").items() if way != 1):
            yield "EXIF", f"{turned:,} to be turned or mirrored"

    def field_table(self) -> Table:
        table: Table = [("field", "type", "sample shape", "values", "length")]
        stored = {field.name: field for field in self._data.stored}
        for name, shape in self._data.shapes().items():
            if name in self._data.text:
                table.append((name, "text", "()", "", _range_text(self._fields[name].counts)))
                continue
            field, sparse = stored[name], f"{name}|counts" in stored
            kind = (
                "encoded image" if field.encoded_image else field.dtype.name + ", sparse" * sparse
            )
            sides = ", ".join("varying" if side is None else str(side) for side in shape)
            length = ""
            if None in shape:
                unit = max(1, math.prod(field.shape[1:]))
                counts = self._fields[f"{name}|counts" if sparse else name].counts
                length = _range_text({count // unit: times for count, times in counts.items()})
            table.append(
                (name, kind, f"({sides}{',' * (len(shape) == 1)})", self._fields[name].span, length)
            )
        return table

    def labels(self, names: Sequence[str], everything: bool) -> tuple[list[Fact], Table | None]:
        """The table is there if the labels are classes."""
        widths, span = self._label_totals.counts, self._label_totals.span
        if not span:
            return [], None
        if set(widths) != {1}:
            return [("labels", f"from {span}"), ("labels a sample", _range_text(widths))], None
        counts = {**dict.fromkeys(range(len(names)), 0), **self._labels}
        if not all(float(label).is_integer() for label in counts):
            return [("labels", f"from {span}, not all whole numbers")], None
        return [
            ("labels", f"{len(self._labels):,} different, from {span}"),
            ("samples a label", _range_text(collections.Counter(counts.values()))),
        ], _class_table(counts, names, everything)


def _class_table(counts: dict[Any, int], names: Sequence[str], everything: bool) -> Table:
    total, most = sum(counts.values()) or 1, max(counts.values(), default=0) or 1

    def row(label: Any) -> Sequence[str]:
        name = names[int(label)] if 0 <= label < len(names) else ""
        share, bar = f"{counts[label] / total:.1%}", "#" * round(30 * counts[label] / most)
        return values.label_text(label), name, f"{counts[label]:,}", share, bar

    header = ("label", "class" if names else "", "samples", "share", "")
    if everything or len(counts) <= _MOST_CLASSES:
        return [header, *map(row, sorted(counts))]
    ranked, half = sorted(counts, key=lambda label: (-counts[label], label)), _MOST_CLASSES // 2
    gap = ("...", "", "", "", f"{len(counts) - 2 * half:,} more; --all lists them")
    return [header, *map(row, ranked[:half]), gap, *map(row, ranked[-half:])]


def _range_text(counts: dict[int, int]) -> str:
    """The range and the median of numbers, each of which comes so many times."""
    numbers = sorted(counts)
    if len(numbers) < 2:
        return f"{numbers[0]:,}" if numbers else "none"
    running = np.cumsum([counts[number] for number in numbers])
    median = numbers[np.searchsorted(running, running[-1] / 2)]
    return f"{numbers[0]:,} to {numbers[-1]:,}, median {median:,}"
