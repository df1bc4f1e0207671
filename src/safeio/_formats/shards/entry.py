"""Tar and TFRecord shards, for the tools."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from safeio._base.arguments import Path, as_list
from safeio._formats.description import Description, Fact, size_fact
from safeio._formats.entry import SKIPPING, Keys, Target
from safeio._formats.folder.class_folders import has_image_name, visible_entries
from safeio._formats.probe import Probe
from safeio._formats.shards.indexing import write_sidecars
from safeio._formats.shards.names import expanded
from safeio._formats.shards.source import ShardSource
from safeio._formats.shards.tar import TarSource
from safeio._formats.shards.tfrecord import TFRecordSource
from safeio._formats.source import Source
from safeio._formats.writable import IndexedFormat, Outcome
from safeio.errors import DataError, MissingFileError

_MOST_PARTS = 40


class Shards(IndexedFormat):
    source: type[ShardSource]

    def resolve(self, text: str) -> str | None:
        """A pattern is known by its ending, or else by its first file."""
        with contextlib.suppress(MissingFileError):
            if (first := expanded(text)[0]) == text:
                return None
            if self.source._is_shard(first) or self.has_signature(Probe(first)):
                return text
        return text if self.source._is_shard(text) else None

    def has_signature(self, file: Probe) -> bool:
        return self.source._format.starts(file.start)

    def has_extension(self, file: Probe) -> bool:
        return self.source._is_shard(file.path)

    def fills(self, folder: str) -> bool:
        """Not if it has images or folders too, since those are often unpacked beside an archive."""
        folders, files = visible_entries(folder)
        has_shards = any(map(self.source._is_shard, files))
        return has_shards and not folders and not any(map(has_image_name, files))

    def open(self, **arguments: Any) -> Source:
        """On the command line, a field is PART or FIELD=PART."""
        fields = arguments.pop("fields", None)
        if fields is not None and not isinstance(fields, dict):
            pairs = [str(field).partition("=") for field in as_list(fields)]
            fields = {field: part or field for field, _, part in pairs}
        return self.source(fields=fields, **arguments)

    def introduce(self, target: Target, found: Description) -> Source:
        return target.open()  # The size is among the facts.

    def facts(self, source: ShardSource) -> Iterator[Fact]:
        yield size_fact(source._files())
        parts, more = source._schema.parts[:_MOST_PARTS], source._schema.parts[_MOST_PARTS:]
        yield f"{source._part}s", ", ".join(parts + ["..."] * bool(more)) or "none"
        shards = zip(source._shards.sidecars, source._opened.compressed, strict=True)
        sidecars = [sidecar for sidecar, compressed in shards if not compressed]
        if compressed := len(source._files()) - len(sidecars):
            yield "compressed", f"{compressed:,} of {len(source._files()):,}"
        if lacking := sidecars.count(""):
            some = f" for {lacking:,} of {len(sidecars):,}" if any(sidecars) else ""
            yield "index", f"missing{some}, so opening reads the headers; `safeio index` writes one"
        elif sidecars:
            yield "index", os.path.basename(sidecars[0]) + ", and so on" * (len(sidecars) > 1)

    def remedy(self, target: Target, error: DataError) -> str:
        if error.record is None:
            return super().remedy(target, error)
        return f"write the shard again without it, {SKIPPING}"

    def write_index(self, path: Path, output: Path | None, force: bool) -> Outcome:
        return write_sidecars(self.source, path, output, force)


class Tar(Shards):
    name = "WebDataset"
    source = TarSource
    phrase = "tar shards"
    keys = Keys.FILE


class TFRecord(Shards):
    name = "TFRecord"
    source = TFRecordSource
    phrase = "TFRecord files"


ENTRIES = [Tar(), TFRecord()]
