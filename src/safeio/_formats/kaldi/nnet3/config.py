"""Reads the statements of an nnet3 config, or of what nnet3-info prints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from safeio._base.arguments import did_you_mean
from safeio._formats.kaldi.nnet3.descriptor import NAME, Descriptor, parse_descriptor
from safeio._formats.kaldi.nnet3.network import Component, Network, Node
from safeio.errors import DataError, FormatError

_KEYWORDS = ("input-node", "output-node", "component-node", "dim-range-node", "component")
_KEY = re.compile(r"(?<![^\s,])([A-Za-z][\w-]*)=")
_FACT = re.compile(r"([a-z][a-z-]*): +(\S+)")
# The command line that Kaldi's tools echo, their log, and the rest of nnet3-am-info's header.
_CHATTER = re.compile(r"(\S*/)?nnet3-(am-)?info\b|(LOG|WARNING|VLOG\S*) \(|[a-z][a-z-]*:( |$)")
_KEEP_THEIR_SIZE = {
    f"{name}Component"
    for name in ("Softmax", "LogSoftmax", "RectifiedLinear", "Sigmoid", "Tanh", "NoOp", "BatchNorm")
}


def parse_config(lines: Iterable[tuple[int, str]], nesting: int) -> Network:
    """`lines` come with their numbers. Errors have no path."""
    network, facts = Network(), {}
    for lineno, line in lines:
        line = line.partition("#")[0].strip()
        if fact := _FACT.fullmatch(line):
            facts[fact[1]] = fact[2]
        elif line and not _CHATTER.match(line):
            try:
                _add_statement(network, line, lineno, nesting)
            except DataError as error:
                error.lineno = lineno
                error.excerpt = error.excerpt or _shorten(line)
                raise
    context = _integers(f"{facts.get('left-context')},{facts.get('right-context')}")
    if len(context) == 2:
        network.context = context[0], context[1]
    _check_references(network)
    return network


def make_component(kind: str, options: Mapping[str, str]) -> Component:
    """From a component's options, with the names that a config gives them."""
    dims = _integers(options.get("output-dim", options.get("dim", "") * (kind in _KEEP_THEIR_SIZE)))
    offsets = _integers(options.get("required-time-offsets", options.get("time-offsets", "")))
    if "Convolution" in kind and "required-time-offsets" not in options:
        offsets = []
    reach = min(offsets, default=0), max(offsets, default=0)
    return Component(kind, dims[0] if dims else None, reach)


def _add_statement(network: Network, line: str, lineno: int, nesting: int) -> None:
    keyword = line.split(maxsplit=1)[0]
    if keyword not in _KEYWORDS:
        xconfig = keyword in ("input", "output") or keyword.endswith(("-layer", "-component"))
        raise FormatError(
            f"expected an nnet3 statement such as 'input-node', but found {keyword[:60]!r}",
            hint="this looks like an xconfig; give the final.config that was made from it"
            if xconfig
            else did_you_mean(keyword, _KEYWORDS)
            or "a model is an nnet3 config, what nnet3-info prints, a .raw or a .mdl",
        )
    options = _Options(line)
    name = options.name("name")
    if name in (network.components if keyword == "component" else network.nodes):
        raise FormatError(f"the name {name!r} is used twice")
    if keyword == "component":
        network.components[name] = make_component(options.name("type"), options)
        return
    node = network.nodes[name] = Node(keyword.removesuffix("-node"), lineno)
    if node.kind in ("input", "dim-range") or "dim" in options:
        node.dim = options.size("dim")
    elif "output-dim" in options:
        node.dim = options.size("output-dim")
    if node.kind == "component":
        node.component = options.name("component")
    if node.kind == "dim-range":
        node.reads = Descriptor(options.name("input-node"))
    elif node.kind != "input":
        text = options["input"]
        try:
            node.reads = parse_descriptor(text, nesting)
        except DataError as error:
            # The column is of the descriptor, since blanks before the statement are gone.
            at, error.colno = (error.colno or 1) - 1, None
            before = text[:at] if at <= 48 else "..." + text[at - 48 : at]
            error.excerpt = f"{_shorten(before + text[at:])}\n{' ' * len(before)}^"
            raise


class _Options(dict[str, str]):
    """A statement's key=value pairs. A value runs up to the next key."""

    def __init__(self, line: str) -> None:
        pieces = _KEY.split(line)
        values = (value.strip().removesuffix(",").strip("'\"") for value in pieces[2::2])
        super().__init__(zip(pieces[1::2], values, strict=True))

    def __missing__(self, key: str) -> str:
        raise FormatError(f"the statement lacks {key}=")

    def name(self, key: str) -> str:
        return self._matching(key, NAME, "a name")

    def size(self, key: str) -> int:
        return int(self._matching(key, r"[1-9]\d{0,9}", "a positive integer"))

    def _matching(self, key: str, pattern: str, what: str) -> str:
        if not re.fullmatch(pattern, self[key]):
            raise FormatError(f"expected {what} after {key}=, but found {self[key][:60]!r}")
        return self[key]


def _check_references(network: Network) -> None:
    readable = {name for name, node in network.nodes.items() if node.kind != "output"}
    for name, node in network.nodes.items():
        for other in node.reads.names() if node.reads else ():
            if other not in readable:
                raise FormatError(
                    f"the node {name!r} reads {other!r}, which is "
                    + ("an output" if other in network.nodes else "not defined"),
                    lineno=node.lineno,
                    hint=did_you_mean(other, readable - {name})
                    or "if this config only adds to a model, give the whole model",
                )
    if not network.named("output"):
        raise FormatError("the model has no output-node", hint="is it empty or cut off?")


def _integers(text: str) -> list[int]:
    whole = re.fullmatch(r"-?\d{1,10}(,-?\d{1,10})*", text)
    return [int(number) for number in text.split(",")] if whole else []


def _shorten(text: str) -> str:
    return (text if len(text) <= 90 else text[:87] + "...").replace("\t", " ")
