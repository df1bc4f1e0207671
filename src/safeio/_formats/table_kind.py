"""Tells CNTK text files and Kaldi tables by their content."""

from __future__ import annotations

import codecs
import os
import re
from typing import Literal

from safeio._storage.paths import storage_error

TableKind = Literal["ctf", "ark", "scp"]

_CTF = re.compile(rb"[ \t]*\d*[ \t]*\|[^\0- |]")
_ARK = re.compile(rb"[^\0- ]+(?:[ \t]\0B|\s+\[|\s+<Nnet3(?:Chain)?Eg>)")
_INTEGERS = re.compile(rb"[^\0- ]+(?: +-?\d+)+ *-?\s*")
_SCP = re.compile(rb"[^\0- ]+[ \t]+[^\0-\x1f]*(?::\d+(?:\[[\d:,]*\])?|\||\.mat|\.vec)\s*")


def table_kind(path: str) -> TableKind | None:
    """What the file is, if it is one of these. Lists, maps and indexes of images give None."""
    return kind_of(first_bytes(path))


def kind_of(start: bytes) -> TableKind | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "replace").encode()
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    if _ARK.match(start):
        return "ark"
    # Most of a few lines, so that a damaged first one doesn't hide the format.
    lines = [line for line in start.splitlines() if line.strip()][:5]
    patterns: dict[TableKind, list[object]] = {
        "ctf": [_CTF.match(line) for line in lines],
        "scp": [_SCP.fullmatch(line) for line in lines],
        # Two columns of integers are more likely to be an index or a list of labels.
        "ark": [len(line.split()) > 2 and _INTEGERS.fullmatch(line) for line in lines],
    }
    for kind, matches in patterns.items():
        if lines and 2 * sum(map(bool, matches)) >= len(lines):
            return kind
    return None


def first_bytes(path: str) -> bytes:
    """The start of a regular file; nothing for a folder or a pipe."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(1 << 16)
    except OSError as error:
        raise storage_error("read the file", path, error) from None
