"""Gets the network out of any of the files that describe one."""

from __future__ import annotations

import os
import re
import struct

from safeio import _core
from safeio._formats.kaldi.nnet3.config import make_component, parse_config
from safeio._formats.kaldi.nnet3.descriptor import NAME
from safeio._formats.kaldi.nnet3.network import Component, Network
from safeio._formats.probe import Probe
from safeio._storage.paths import read_file
from safeio.errors import DataError, FormatError

_SAVED = re.compile(rb"(\0B)?\s*<(Nnet3|TransitionModel)>")
_NODES = re.compile(rb"\s*<Nnet3>[ \t\r]*\n(.*?)\n[ \t\r]*\n\s*<NumComponents>", re.DOTALL)
# A component's body has no length, so this goes by its opening, which is too long to be chance.
_COMPONENT = re.compile(rb"<ComponentName>\s+(%s)\s+<(\w+)>\s" % NAME.encode())


def read_network(path: str, limits: _core.Limits) -> Network:
    """From an nnet3 config, what nnet3-info or nnet3-am-info prints, a .raw or a .mdl."""
    try:
        if _SAVED.match(Probe(path).text):
            content = read_file(path, limits.record_bytes)
            return _read_saved(_core.decode_start(content), limits.nesting)
        return parse_config(_core.read_lines(os.fsencode(path), limits), limits.nesting)
    except DataError as error:
        error.path = path
        raise


def _read_saved(data: bytes, nesting: int) -> Network:
    binary = data.startswith(b"\0B")
    start = data.find(b"<")
    if data.startswith(b"<TransitionModel>", start):
        start = _past(data, b"</TransitionModel>", start)
        if not data[start : start + 64].lstrip().startswith(b"<Nnet3>"):
            raise FormatError("this is a Kaldi model, but not a whole nnet3 one", offset=start)
    end = _past(data, b"</Nnet3>", start)
    nodes = _NODES.match(data, start)
    if nodes is None:
        raise FormatError("expected lines of nodes, and then <NumComponents>", offset=start)
    lines = nodes[1].decode(errors="replace").split("\n")
    network = parse_config(enumerate(lines, data.count(b"\n", 0, nodes.start(1)) + 1), nesting)

    openings = list(_COMPONENT.finditer(data, nodes.end(), end))
    stops = [opening.start() for opening in openings[1:]] + [end]
    for opening, stop in zip(openings, stops, strict=False):
        body = _Body(data[opening.end() : stop], binary)
        network.components[opening[1].decode()] = _component(opening[2].decode(), body)
    tail = _Body(data[end:], binary)
    left, right = tail.integer(b"<LeftContext> "), tail.integer(b"<RightContext> ")
    if left is not None and right is not None:
        network.context = left, right
    return network


def _past(data: bytes, tag: bytes, start: int) -> int:
    at = data.find(tag, start)
    if at < 0:
        raise FormatError(
            f"the model ends before its {tag.decode()}", offset=len(data), hint="it is cut off"
        )
    return at + len(tag)


class _Body:
    """Finds a few tagged values in a component. Each is None or empty if it is not there."""

    def __init__(self, data: bytes, binary: bool) -> None:
        self._data = data
        self._binary = binary

    def integer(self, tag: bytes) -> int | None:
        found = self._after(tag, rb"\x04(....)" if self._binary else rb"\s*(-?\d{1,10})\s")
        if found is None:
            return None
        return int.from_bytes(found[1], "little", signed=True) if self._binary else int(found[1])

    def integers(self, tag: bytes) -> str:
        """As a config would give them."""
        if not self._binary:
            return ",".join(word.decode(errors="replace") for word in self._bracketed(tag))
        count = self.integer(tag) or 0
        found = self._after(tag, rb"\x04....(.{%d})" % (4 * count)) if 0 < count < 1000 else None
        return ",".join(map(str, struct.unpack(f"<{count}i", found[1]))) if found else ""

    def length(self, tag: bytes) -> int | None:
        """Of a vector."""
        if self._binary:
            return self.integer(tag + b"FV ") or self.integer(tag + b"DV ")
        return len(self._bracketed(tag)) or None

    def _bracketed(self, tag: bytes) -> list[bytes]:
        found = self._after(tag, rb"\s*\[([^\]]*)\]")
        return found[1].split() if found else []

    def _after(self, tag: bytes, pattern: bytes) -> re.Match[bytes] | None:
        at = self._data.find(tag)
        return None if at < 0 else re.compile(pattern, re.DOTALL).match(self._data, at + len(tag))


def _component(kind: str, body: _Body) -> Component:
    options = {"dim": str(body.integer(b"<Dim> "))}
    if kind == "TdnnComponent":
        options["time-offsets"] = body.integers(b"<TimeOffsets> ")
    if kind in ("AffineComponent", "NaturalGradientAffineComponent", "FixedAffineComponent"):
        options["output-dim"] = str(body.length(b"<BiasParams> "))
    return make_component(kind, options)
