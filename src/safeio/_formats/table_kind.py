"""Tells CNTK text files and Kaldi tables by their content."""

from __future__ import annotations

import enum
import re

from safeio._formats.probe import Probe


class TableKind(enum.Enum):
    CTF = "ctf"
    ARK = "ark"
    SCP = "scp"


_CTF = re.compile(rb"[ \t]*\d*[ \t]*\|[^\0- |]")
_ARK = re.compile(rb"[^\0- ]+(?:[ \t]\0B|\s+\[|\s+<Nnet3(?:Chain)?Eg>)")
_INTEGERS = re.compile(rb"[^\0- ]+(?: +-?\d+)+ *-?\s*")
_SCP = re.compile(rb"[^\0- ]+[ \t]+[^\0-\x1f]*(?::\d+(?:\[[\d:,]*\])?|\||\.mat|\.vec)\s*")


def table_kind(file: Probe) -> TableKind | None:
    """What the file is, if it is one of these. Lists, maps and indexes of images give None."""
    start = file.text.lstrip()
    if _ARK.match(start):
        return TableKind.ARK
    # Most of a few lines, so that a damaged first one doesn't hide the format.
    lines = [line for line in start.splitlines() if line.strip()][:5]
    patterns: dict[TableKind, list[object]] = {
        TableKind.CTF: [_CTF.match(line) for line in lines],
        TableKind.SCP: [_SCP.fullmatch(line) for line in lines],
        # Two columns of integers are more likely to be an index or a list of labels.
        TableKind.ARK: [len(line.split()) > 2 and _INTEGERS.fullmatch(line) for line in lines],
    }
    for kind, matches in patterns.items():
        if lines and 2 * sum(map(bool, matches)) >= len(lines):
            return kind
    return None
