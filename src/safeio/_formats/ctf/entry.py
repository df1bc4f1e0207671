"""CNTK's text format, for the tools."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from safeio._formats.ctf.source import CTFSource, Stream, infer_streams
from safeio._formats.description import Fact
from safeio._formats.entry import Format
from safeio._formats.probe import Probe
from safeio._formats.survey import Column
from safeio._formats.table_kind import TableKind, table_kind
from safeio.errors import ConfigError, FormatError


class CTF(Format):
    name = phrase = "CTF"
    source = CTFSource
    extensions = (".ctf",)

    def has_syntax(self, file: Probe) -> bool:
        return table_kind(file) is TableKind.CTF

    def parse_options(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"streams": dict(map(_stream, options["streams"]))} if "streams" in options else {}

    def open(self, **arguments: Any) -> CTFSource:
        """Sparse streams stay sparse, since one wrong index can make an inferred size huge."""
        path = arguments["path"]
        streams = arguments.get("streams") or infer_streams(path, arguments.get("limits"))
        if not streams:
            raise FormatError("the file has no stream, such as |features 1 2 3", path=path)
        return CTFSource(**{"csr": True, **arguments, "streams": streams})

    def facts(self, source: CTFSource) -> Iterator[Fact]:
        streams = (
            f"{name!r}: "
            + (f"Stream({stream.dim}, sparse=True)" if stream.sparse else str(stream.dim))
            for name, stream in source._streams.items()
        )
        yield "streams", f"{{{', '.join(streams)}}}"

    def label_column(self, source: CTFSource, columns: dict[str, Column], name: str) -> Column:
        """Labels are one-hot, so the classes are the places that are not zero."""
        if f"{name}|indices" in columns:
            return columns[f"{name}|indices"]
        column = columns[name]
        if (width := source._streams[name].dim) == 1:
            return column
        places = np.flatnonzero(column.values)
        counts = np.diff(np.searchsorted(places, np.cumsum(column.counts)), prepend=0)
        return Column(places % width, counts)


def _stream(text: str) -> tuple[str, Stream]:
    if not (parts := re.fullmatch(r"(.+)[:=](\d+)(:sparse|:dense)?", text)):
        raise ConfigError(f"--stream must be NAME:DIM or NAME:DIM:sparse, not {text!r}")
    return parts[1], Stream(int(parts[2]), sparse=parts[3] == ":sparse")


ENTRIES = [CTF()]
