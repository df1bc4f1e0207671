"""Kaldi's tables, for the tools."""

from __future__ import annotations

from collections.abc import Iterator

from safeio._base.notices import warn
from safeio._formats.description import Fact
from safeio._formats.entry import Format, Keys
from safeio._formats.kaldi.nnet3 import check_model
from safeio._formats.kaldi.source import SPECIFIER, KaldiSource
from safeio._formats.probe import Probe
from safeio._formats.table_kind import TableKind, table_kind
from safeio._storage.paths import existing_path
from safeio._storage.urls import Url, is_url
from safeio.errors import DataError


class Kaldi(Format):
    name = "Kaldi"
    source = KaldiSource
    phrase = "Kaldi data"
    extensions = (".ark", ".scp")
    keys = Keys.SET
    takes_model = True

    def resolve(self, text: str) -> str | None:
        parts = SPECIFIER.fullmatch(text)
        if parts is None:
            return None
        resolved = text[: parts.start(2)] + existing_path("the path", parts[2])
        return Url(resolved) if is_url(resolved) else resolved

    def has_syntax(self, file: Probe) -> bool:
        return table_kind(file) in (TableKind.ARK, TableKind.SCP)

    def facts(self, source: KaldiSource) -> Iterator[Fact]:
        yield "holds", source._holding.value

    def check_model(self, source: KaldiSource, model: str) -> Iterator[DataError]:
        problems, warnings = check_model(source, model)
        yield from problems
        for message in warnings:
            warn(message)


ENTRIES = [Kaldi()]
