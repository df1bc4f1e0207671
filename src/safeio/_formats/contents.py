"""An open data set as the tools see it: all that they need from a source of any format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.entry import Target
from safeio._formats.labels import LabelledSource
from safeio._formats.source import Shape, Source
from safeio._formats.survey import Column, Samples, Surveyor
from safeio._storage.urls import is_url, shown
from safeio.errors import DataError, MissingFileError


class Contents:
    """Opens `target`, unless its source is given. Safe across threads.

    Attributes:
        stored: The fields as the core holds them. A sparse field is three of these.
        text: The names of the fields that hold strings.
        has_images: Whether the first field holds encoded images.
        lists_labels: Whether `all_labels` is cheap, and the labels are the only other field.
        is_remote: Whether its samples lie behind URLs.
    """

    def __init__(self, target: Target, source: Source | None = None) -> None:
        self.target = target
        self.source = target.open() if source is None else source
        self.stored: list[_core.Field] = self.source._stored
        self.limits: _core.Limits = self.source._limits
        self.text = self.source._text
        self.roles = self.source._roles()
        self.has_images = self.stored[0].encoded_image
        self.lists_labels = isinstance(self.source, LabelledSource)
        self.is_remote = len(self) > 0 and is_url(self.locate(len(self) - 1).get("path"))
        self._surveyors: dict[bool, Surveyor] = {}

    def __len__(self) -> int:
        return len(self.source)

    def shapes(self) -> dict[str, Shape]:
        """The fields that users see, with a sample's shape."""
        return self.source._shapes(self.stored)

    def class_names(self) -> Sequence[str]:
        return self.target.format.class_names(self.target, self.source)

    def locate(self, position: int) -> dict[str, Any]:
        """A sample's place, as the fields of a `DataError`."""
        return self.source._native.locate(position)

    def line_of(self, position: int) -> int | None:
        """If a list names each sample's file: the sample's line in it."""
        return self.target.format.line_of(self.source, position)

    def read(self, position: int) -> tuple[list[NDArray[Any]], int]:
        """A sample's stored fields, and its id."""
        try:
            arrays, number, _ = self.source._read_stored(position)
        except DataError as error:
            self._name_line(error)
            raise
        return arrays, number

    def inspect(self, positions: range | NDArray[np.int64], *, decode: bool) -> Samples:
        """Goes on past bad samples. Without `decode`, it reads only the headers of images."""
        if decode not in self._surveyors:
            self._surveyors.setdefault(decode, Surveyor(self.source, decode=decode))
        with self.source._terms.applied():
            samples = self._surveyors[decode].read(positions)
        for error in samples.errors:
            self._name_line(error)
        return samples

    def keys(self, samples: Samples) -> NDArray[np.int64] | list[str]:
        return self.source._keys(samples.positions, samples.ids)

    def labels(self, samples: Samples, name: str) -> Column:
        """The field `name` as class numbers."""
        return self.target.format.label_column(self.source, samples.columns, name)

    def all_labels(self) -> Iterator[Column]:
        """Those of every sample, in runs. Nothing, unless `lists_labels`."""
        if isinstance(self.source, LabelledSource):
            for labels, counts, _, _ in self.source._scan_labels():
                yield Column(labels, counts[counts > 0])

    def warn(self, notices: Iterable[tuple[str, str]]) -> None:
        """Gives each (topic, message) whose topic the source has not yet warned of."""
        self.source._notices.give(notices)

    def _name_line(self, error: DataError) -> None:
        """An image that is missing is as likely to be the list's fault."""
        missing = isinstance(error, MissingFileError)
        if missing and error.record is not None and (line := self.line_of(error.record)):
            error.cause = f"no such image as line {line} of {shown(self.target.path)} names"
