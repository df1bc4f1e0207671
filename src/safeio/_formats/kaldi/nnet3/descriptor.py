"""nnet3's descriptors: the expressions that say what a node reads."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Container, Iterator
from typing import NoReturn

from safeio._base.arguments import did_you_mean
from safeio.errors import FormatError, LimitError

NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"

Reach = tuple[int, int] | None
"""The first and last frame of an input that are surely needed, from the frame being computed."""

_TOKEN = re.compile(r"[(),]|[^\s(),]+")
_PATTERNS = {
    "i": (re.compile(r"[-+]?\d{1,10}"), "an integer"),
    "p": (re.compile(r"\+?0*[1-9]\d{0,9}"), "a positive integer"),
    "f": (re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"), "a number"),
    "c": (re.compile("[tx]"), "t or x"),
}
# Each function's arguments, as the patterns above or D for a descriptor: those that it needs, and
# the kind and the number of those that may follow.
_FUNCTIONS = {
    "Append": ("D", "D", float("inf")),
    "Sum": ("D", "D", float("inf")),
    "Switch": ("D", "D", float("inf")),
    "Failover": ("DD", "", 0),
    "IfDefined": ("D", "", 0),
    "Offset": ("Di", "i", 1),
    "Round": ("Dp", "", 0),
    "ReplaceIndex": ("Dci", "", 0),
    "Scale": ("fD", "", 0),
    "Const": ("fp", "", 0),
}
_DEEPEST = 150  # Whatever the limit, Python's own stack must hold.


@dataclasses.dataclass(frozen=True)
class Descriptor:
    """A node's name, or a function of other descriptors and of constants."""

    text: str
    function: str | None = None
    parts: tuple[Descriptor, ...] = ()
    constants: tuple[str, ...] = ()

    def names(self) -> Iterator[str]:
        """Every node that it mentions."""
        if self.function is None:
            yield self.text
        for part in self.parts:
            yield from part.names()

    def fails(self, lost: Container[str]) -> bool:
        """Whether it cannot be computed without the nodes in `lost`."""
        if self.function is None:
            return self.text in lost
        if self.function == "IfDefined":
            return False
        failures = [part.fails(lost) for part in self.parts]
        return all(failures) if self.function == "Failover" else any(failures)

    def culprits(self, lost: Container[str]) -> Iterator[tuple[str, Descriptor]]:
        """The lost nodes that make it fail, each with the smallest piece that shows how."""
        if not self.fails(lost):
            return
        if self.function is None:
            yield self.text, self
        for part in self.parts:
            for name, piece in part.culprits(lost):
                yield name, piece if self.function in ("Append", "Sum") else self

    def dim(self, dim_of: Callable[[str], int | None]) -> int | None:
        """Its number of columns, if that is known."""
        if self.function is None:
            return dim_of(self.text)
        if self.function == "Const":
            return int(self.constants[1])
        known = [dim for part in self.parts if (dim := part.dim(dim_of)) is not None]
        if self.function == "Append":
            return sum(known) if len(known) == len(self.parts) else None
        return known[0] if known else None

    def reach(self, reach_of: Callable[[str], Reach]) -> Reach:
        """It never overstates, so that too little context by this measure is too little."""
        if self.function is None:
            return reach_of(self.text)
        reaches = [reach for part in self.parts if (reach := part.reach(reach_of)) is not None]
        fixed = self.function == "ReplaceIndex" and self.constants[0] == "t"
        if not reaches or fixed or self.function == "IfDefined":
            return None
        firsts, lasts = zip(*reaches, strict=True)
        if self.function in ("Failover", "Switch"):
            return (max(firsts), min(lasts)) if len(reaches) == len(self.parts) else None
        shift = int(self.constants[0]) if self.function == "Offset" else 0
        slack = int(self.constants[0]) - 1 if self.function == "Round" else 0
        return min(firsts) + shift, max(lasts) + shift - slack


def parse_descriptor(text: str, nesting: int) -> Descriptor:
    """Errors have a `colno` within `text`."""
    parser = _Parser(text, min(nesting, _DEEPEST))
    descriptor = parser.descriptor(0)
    parser.take("", "the end of the descriptor")
    return descriptor


class _Parser:
    def __init__(self, text: str, nesting: int) -> None:
        self._text = text
        self._nesting = nesting
        self._tokens = _TOKEN.finditer(text)
        self._end = 0
        self._advance()

    def descriptor(self, depth: int) -> Descriptor:
        start = self._start
        name = self.take(NAME, "a node's name or a function")
        if self._token != "(":
            return Descriptor(name)
        if name not in _FUNCTIONS:
            hint = did_you_mean(name, _FUNCTIONS)
            raise FormatError(f"unknown function {name!r}", colno=start + 1, hint=hint)
        if depth >= self._nesting:
            raise LimitError(
                f"a descriptor is nested past the limit of {self._nesting}",
                colno=start + 1,
                hint=f"if that is real, pass limits=safeio.Limits(nesting=...), up to {_DEEPEST}",
            )
        needed, further, most = _FUNCTIONS[name]
        parts, constants, count = [], [], 0
        while count < len(needed) or (self._token == "," and count < len(needed) + most):
            self.take("," if count else r"\(", f"',' and a further argument of {name}")
            kind = needed[count] if count < len(needed) else further
            if kind == "D":
                parts.append(self.descriptor(depth + 1))
            else:
                constants.append(self.take(*_PATTERNS[kind]))
            count += 1
        self.take(r"\)", f"the ')' of {name}")
        return Descriptor(self._text[start : self._end], name, tuple(parts), tuple(constants))

    def take(self, pattern: str | re.Pattern[str], what: str) -> str:
        token = self._token
        if not re.fullmatch(pattern, token):
            self._fail(what)
        self._end = self._start + len(token)
        self._advance()
        return token

    def _advance(self) -> None:
        match = next(self._tokens, None)
        self._token: str = match[0] if match else ""
        self._start: int = match.start() if match else len(self._text)

    def _fail(self, what: str) -> NoReturn:
        found = repr(self._token[:60]) if self._token else "the end of the descriptor"
        raise FormatError(f"expected {what}, but found {found}", colno=self._start + 1)
