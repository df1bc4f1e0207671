"""A look at a file or a folder, from which its format is told."""

from __future__ import annotations

import functools
import os
import re

from safeio import _core
from safeio._storage import files
from safeio._storage.paths import storage_error

_START_BYTES = 1 << 16
_LINES_BYTES = 4096


class Probe:
    """The start of a regular file. Of a folder or a pipe it has nothing.

    Attributes:
        start: The first bytes, as they are stored.
        text: The same as UTF-8 with no byte order mark, for patterns to match.
        content: What their signature shows.
    """

    def __init__(self, path: str) -> None:
        self.path, self.start = path, b""
        if found := files.found_file(path, anew=False):
            try:
                with files.open(found) as file:
                    self.start = file.read(_START_BYTES)
            except OSError as error:
                raise storage_error("read it", path, error) from None
        self.text = _core.decode_start(self.start)
        self.content = _core.identify(self.start)

    @property
    def is_plain_text(self) -> bool:
        """Whether it is text, and no known kind of text such as a web page."""
        return self.content == _core.Content.UNKNOWN and _core.is_text(self.start)

    @functools.cached_property
    def lines(self) -> list[str]:
        """The first lines that aren't blank, stripped. None at all unless it is text."""
        text = self.text[:_LINES_BYTES]
        if re.search(rb"[\0-\x08\x0e-\x19]", text):
            return []
        lines = text.splitlines()
        if len(text) == _LINES_BYTES and len(lines) > 1:
            lines.pop()
        return [os.fsdecode(line.strip()) for line in lines if line.strip()]

    def __str__(self) -> str:
        """What was found, for a message."""
        return _core.describe(self.start)
