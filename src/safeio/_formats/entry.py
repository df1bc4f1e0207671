"""What a format tells the tools: how to recognise, open, describe and check its data."""

from __future__ import annotations

import dataclasses
import enum
import os
from collections.abc import Iterable, Sequence
from typing import Any

from safeio._formats.description import Description, Fact, size_fact
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._formats.survey import Column
from safeio._storage import files
from safeio.errors import DataError

SKIPPING = 'or pass on_error="skip" to the loader'


class Keys(enum.Enum):
    """Within what a check requires the samples' keys to differ."""

    UNCHECKED = enum.auto()  # There are none, or opening refuses a repeat.
    SET = enum.auto()
    FILE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Target:
    """A data set that is not yet open. It pickles, so that another process can open it.

    Attributes:
        arguments: Its source's.
        labels_loosened: Whether it takes labels that the user's own source would refuse.
        source: The class of the user's own source, if that is what this stands for.
        parts: What it is a view of.
        portable: Whether another process can open it. If not, it need not pickle.
    """

    format: Format
    path: str
    arguments: dict[str, Any]
    labels_loosened: bool = False
    source: type[Source] | None = None
    parts: tuple[Target, ...] = ()
    portable: bool = True

    def open(self) -> Source:
        return (self.source or self.format.open)(**self.arguments)


class Format:
    """An entry of the registry. It needs the first three attributes, and a way to be recognised.

    It has no state. A method's `source` is always one of the entry's own class.

    Attributes:
        name: As reports give it.
        source: The class that reads it. The first argument is `path`.
        phrase: Its words in a list of what the commands take. Empty if no path holds it.
        help_phrase: Its words in their help, if those differ.
        extensions: In lower case. They count only if no format knows the content, since the
            format's own reader then says best what is wrong.
        keys: Where `safeio check` looks for repeated keys.
        audited_topics: The topics of the source's notices on which `audit` says more.
        loose_images: Whether it is image files with labels, which `safeio pack` takes.
        takes_model: Whether it has a `check_model`.
    """

    name: str
    source: type[Source]
    phrase: str
    help_phrase = ""
    extensions: tuple[str, ...] = ()
    keys = Keys.UNCHECKED
    audited_topics: tuple[str, ...] = ()
    loose_images = False
    takes_model = False

    # Recognising. Every format is asked one question before any is asked the next.

    def resolve(self, text: str) -> str | None:
        """For text that names no file but is this format's notation: its absolute form."""
        return None

    def has_signature(self, file: Probe) -> bool:
        return False

    def has_syntax(self, file: Probe) -> bool:
        return False

    def has_extension(self, file: Probe) -> bool:
        return os.path.splitext(file.path)[1].lower() in self.extensions

    def might_be(self, file: Probe) -> bool:
        return False

    def fills(self, folder: str) -> bool:
        """Whether the folder shows that it holds this format."""
        return False

    def might_fill(self, folder: str) -> bool:
        return False

    def made(self, source: Source, path: str) -> bool:
        """Whether an open source, whose first path is `path`, reads this format."""
        return isinstance(source, self.source)

    # Opening.

    def parse_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """The arguments for those of the command line's options that need more than copying."""
        return {}

    def open(self, **arguments: Any) -> Source:
        return self.source(**arguments)

    def patience(self, target: Target, threads: int) -> float:
        """Far more processor time than opening or one read can need, or 0 if both are bounded."""
        return 0

    # Describing.

    def introduce(self, target: Target, found: Description) -> Source | None:
        """Opens it, and adds what comes before the count of samples. None ends the description."""
        if files.isfile(target.path):
            found.facts.append(size_fact([target.path]))
        return target.open()

    def facts(self, source: Any) -> Iterable[Fact]:
        """What comes after the count of samples."""
        return ()

    def class_names(self, target: Target, source: Any) -> Sequence[str]:
        names: Sequence[str] = getattr(source, "classes", ())
        return names

    def label_column(self, source: Any, columns: dict[str, Column], name: str) -> Column:
        """The field `name` as class numbers."""
        return columns[name]

    def line_of(self, source: Any, position: int) -> int | None:
        """If a list names each sample's file: the sample's line in it."""
        return None

    # Checking.

    def audit(self, target: Target, problems: list[DataError]) -> Target:
        """Adds faults that opening would miss. Returns the target whose samples are to be read."""
        return target

    def check_model(self, source: Any, model: str) -> Iterable[DataError]:
        """The ways in which the samples don't fit the model in a file."""
        return ()

    def remedy(self, target: Target, error: DataError) -> str:
        """The hint for an error that has none."""
        if error.record is None:
            return "correct the file, or make it again"
        return f"replace or remove it, {SKIPPING}"
