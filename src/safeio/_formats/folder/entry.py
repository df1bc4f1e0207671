"""Class folders and lists of images, for the tools."""

from __future__ import annotations

from safeio import _core
from safeio._formats.description import Description
from safeio._formats.entry import Format, Target
from safeio._formats.folder.source import FolderSource
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._storage import files


class ImageFolder(Format):
    name = "image folder"
    source = FolderSource
    phrase, help_phrase = "a folder of class folders", "class folders"
    loose_images = True

    def might_fill(self, folder: str) -> bool:
        return True

    def made(self, source: Source, path: str) -> bool:
        return super().made(source, path) and files.isdir(path)


class ImageList(Format):
    name = "image list"
    source = FolderSource
    phrase = "an image list"
    extensions = (".lst",)
    loose_images = True

    def might_be(self, file: Probe) -> bool:
        return bool(file.lines) and file.content == _core.Content.UNKNOWN

    def introduce(self, target: Target, found: Description) -> Source:
        return target.open()  # The list's own size says nothing.

    def line_of(self, source: FolderSource, position: int) -> int:
        return int(source._linenos[position])


ENTRIES = [ImageFolder(), ImageList()]
