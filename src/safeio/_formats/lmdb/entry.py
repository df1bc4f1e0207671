"""Caffe's LMDB databases, for the tools."""

from __future__ import annotations

import os
from collections.abc import Iterator

from safeio import _core
from safeio._formats.description import Description, Fact, size_fact
from safeio._formats.entry import Format, Target
from safeio._formats.lmdb.source import DATA_FILE, LMDBSource, data_file
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._storage import files


class LMDB(Format):
    name = "Caffe LMDB"
    source = LMDBSource
    phrase, help_phrase = "Caffe's LMDB", "LMDB"
    extensions = (".mdb", ".lmdb")

    def has_signature(self, file: Probe) -> bool:
        return _core.lmdb.has_signature(file.start)

    def fills(self, folder: str) -> bool:
        return files.exists(os.path.join(folder, DATA_FILE))

    def introduce(self, target: Target, found: Description) -> Source:
        source = target.open()
        found.facts.append(size_fact([data_file(target.path)]))
        return source

    def facts(self, source: LMDBSource) -> Iterator[Fact]:
        data = source._stored[0]
        if source._native.holding == "encoded":
            yield "holds", "encoded images"
        elif data.encoded_image:
            yield "holds", "raw pixels, which are read as PNM images"
        else:
            yield "holds", f"{data.dtype} of the shape {tuple(data.shape)}"


ENTRIES = [LMDB()]
