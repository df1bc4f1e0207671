"""RecordIO files, for the tools."""

from __future__ import annotations

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.arguments import Path
from safeio._base.wording import counted
from safeio._formats.description import Description, Fact, size_fact
from safeio._formats.entry import SKIPPING, Keys, Target
from safeio._formats.folder.class_folders import visible_entries
from safeio._formats.probe import Probe
from safeio._formats.recordio.header import make_header, with_checksum
from safeio._formats.recordio.index import Index
from safeio._formats.recordio.layout import Layout
from safeio._formats.recordio.packed_set import PackedSet
from safeio._formats.recordio.repair import rebuild_index, repair
from safeio._formats.recordio.source import (
    RecordSource,
    find_all_record_files,
    find_index_files,
    holds_records,
)
from safeio._formats.sidecars import read_classes
from safeio._formats.source import Source
from safeio._formats.writable import Checker, Outcome, WritableFormat
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, DataError, FormatError


class RecordIO(WritableFormat):
    name = "RecordIO"
    source = RecordSource
    phrase = "a .rec"
    extensions = (".rec",)
    keys = Keys.FILE
    audited_topics = ("gap",)

    def has_signature(self, file: Probe) -> bool:
        return file.content == _core.Content.RECORDIO

    def has_syntax(self, file: Probe) -> bool:
        """Records have none, but their index has, and is no data set."""
        if file.lines and all(re.fullmatch(r"\d+\s+\d+", line) for line in file.lines):
            raise ConfigError(
                f"{file.path} is an index, which is read along with its records",
                hint=f"give the records' path, such as {os.path.splitext(file.path)[0]}.rec",
            )
        return False

    def might_be(self, file: Probe) -> bool:
        """Whether whole records follow a damaged start."""
        if file.lines or file.is_plain_text:
            return False
        try:
            _core.recordio.File(os.fsencode(file.path)).scan()
        except FormatError:
            return False
        return True

    def fills(self, folder: str) -> bool:
        names = visible_entries(folder)[1]
        if is_url(folder):  # A look into each would take a request.
            return any(name.lower().endswith(".rec") for name in names)
        return any(holds_records(os.path.join(folder, name)) for name in names)

    def introduce(self, target: Target, found: Description) -> Source:
        return target.open()  # The size is among the facts.

    def facts(self, source: RecordSource) -> Iterator[Fact]:
        files, indexes = source._arguments["path"], source._arguments["index"] or [None]
        yield size_fact(files)
        if len(files) == 1 and indexes[0]:
            yield "index", os.path.basename(indexes[0])
        if not all(indexes):
            yield "index", "missing, so opening scans the file; `safeio index` writes one"
        if metadata := source._records.metadata():
            besides = counted(len(metadata), "metadata record")
            yield "layout", f"InsightFace's, with {besides} besides"

    def class_names(self, target: Target, source: RecordSource) -> Sequence[str]:
        return read_classes(target.path)

    def audit(self, target: Target, problems: list[DataError]) -> Target:
        """Compares each .idx with its file, line by line, where opening only samples a large one.

        Returns a target that does without the indexes if one is wrong, so that its records are
        still checked.
        """
        files = find_all_record_files(target.arguments["path"])
        wrong, unlisted = [], list[DataError]()
        for file, path in zip(
            files, find_index_files(files, target.arguments.get("index")), strict=True
        ):
            if path is None:
                continue
            layout = Layout(file)
            try:
                RecordSource(file, path)
                index = Index(path)
                if mismatch := layout.mismatch(index):
                    raise mismatch
            except DataError as error:
                wrong.append(error)
            else:
                unlisted += layout.damage(index)
                layout.compare_keys(index)
        problems += wrong or unlisted
        if wrong:
            return dataclasses.replace(target, arguments={**target.arguments, "index": False})
        return target

    def remedy(self, target: Target, error: DataError) -> str:
        path = error.path or target.path
        paths = shlex.join([path, f"{os.path.splitext(path)[0]}-repaired.rec"])
        return f"copy the good records with `safeio repair {paths}`, {SKIPPING}"

    def new_set(self, path: Path, inputs: Sequence[str], force: bool) -> PackedSet:
        return PackedSet(path, inputs, force)

    def refusal(self, key: int, labels: Any) -> str | None:
        if len(unfit := labels[~(np.abs(labels) <= np.finfo(np.float32).max)]):
            return f"the label {unfit[0]} is not a finite float32"
        return f"the id {key} is negative" if key < 0 else None

    def record(self, key: int, label: Any, image: bytes | memoryview) -> bytes:
        return with_checksum(make_header(label, key, 0) + image)

    def repair(
        self,
        path: Path,
        output: Path,
        force: bool,
        checker: Checker,
        progress: Callable[[int, int], object],
    ) -> Outcome:
        return repair(self, path, output, force, checker, progress)

    def write_index(self, path: Path, output: Path | None, force: bool) -> Outcome:
        return rebuild_index(path, output, force)


ENTRIES = [RecordIO()]
