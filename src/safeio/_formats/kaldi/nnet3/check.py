"""Says why a network cannot be trained on some examples."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from safeio._base.arguments import Path, did_you_mean
from safeio._formats.kaldi.nnet3.model_file import read_network
from safeio._formats.kaldi.nnet3.network import Network
from safeio._formats.kaldi.source import Holding, KaldiSource
from safeio._storage.paths import existing_path
from safeio.errors import SchemaError

_PATH_HEAD, _PATH_TAIL = 3, 4
_ANOTHER_RUN = "the examples may have been made for another model"
_OUTPUT_HINT = "the examples' targets may come from another tree or another set of labels"
_INPUT_HINTS = {
    "input": "the examples may have been made from other features, such as MFCCs that aren't hires",
    "ivector": "the examples may have been made with another i-vector extractor",
}
_NO_IVECTORS = (
    "the examples were probably made without i-vectors, from an empty --feat.online-ivector-dir "
    "(see info/ivector_dim in their folder); make them again with it, or drop 'ivector' from the "
    "model"
)


class ModelReport(NamedTuple):
    """Each distinct problem once, at the first example that has it, the root cause first."""

    problems: list[SchemaError]
    warnings: list[str]


class _Part(NamedTuple):
    is_output: bool
    cols: int
    first: int
    last: int


@dataclasses.dataclass(frozen=True)
class _Finding:
    cause: str
    name: str
    hint: str | None = None
    excerpt: str | None = None


def check_model(examples: KaldiSource, model: Path) -> ModelReport:
    """Check every example that can be read against an nnet3 config, nnet3-info's output, a .raw or
    a .mdl. Raises a `DataError` if the model cannot be read."""
    checker = _Checker(read_network(existing_path("model", model), examples._limits))
    table = examples._table
    if examples._holding is Holding.ARRAYS:
        error = SchemaError(
            "this table holds plain matrices or vectors, and a model is checked against examples",
            path=table.locate(0)["path"],
            hint="give an egs.N.ark or a cegs.N.ark",
        )
        return ModelReport([error], [])
    found: dict[_Finding, tuple[int, int]] = {}
    for position, count, parts in table.layouts():
        for finding in checker.check({part[0]: _Part(*part[1:]) for part in parts}):
            first, total = found.get(finding, (position, 0))
            found[finding] = first, total + count
    problems = []
    for finding, (first, total) in found.items():
        share = "" if total == len(examples) else f" ({total:,} of {len(examples):,} examples)"
        place = {**table.locate(first), "dataset": finding.name}
        problems.append(
            SchemaError(finding.cause + share, hint=finding.hint, excerpt=finding.excerpt, **place)
        )
    return ModelReport(problems, list(checker.warnings))


class _Checker:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._inputs, self._outputs = network.named("input"), network.named("output")
        self._reach = functools.cache(network.reach)
        self._missing = functools.cache(self._find_missing)
        self.warnings: dict[str, None] = {}

    def check(self, parts: dict[str, _Part]) -> Iterator[_Finding]:
        # A plain example doesn't say which parts are outputs; the network does.
        outputs = tuple(name for name in parts if name in self._outputs)
        given = tuple(name for name in parts if name not in outputs and not parts[name].is_output)
        inputs = [name for name in given if name in self._inputs]
        yield from self._missing(given, outputs)
        for name, part in parts.items():
            if name in inputs or name in outputs:
                yield from self._check_size(name, part)
            else:
                yield self._unknown(name, part, parts)
        if not outputs and not any(part.is_output for part in parts.values()):
            cause = f"the examples have no targets for the model's {_list(self._outputs)}"
            yield _Finding(cause, self._outputs[0], _ANOTHER_RUN)
        for output in outputs:
            for name in inputs:
                yield from self._check_context(name, parts[name], output, parts[output])

    def _find_missing(self, given: tuple[str, ...], outputs: tuple[str, ...]) -> list[_Finding]:
        network = self._network
        absent = [name for name in self._inputs if name not in given]
        lost = network.lost_without(absent)
        paths: dict[str, list[str]] = {}
        for output in outputs:
            paths = {**network.paths(output, lost), **paths}
        used = set(network.upstream(outputs))
        for name in absent:
            if name in used and name not in paths:
                message = (
                    f"the examples lack {name!r}, which the model reads only under IfDefined or "
                    "Failover, so Kaldi will silently use zeros or the other branch"
                )
                self.warnings[message] = None
        has = f"have only {_list(given)}" if given else "have no inputs"
        return [
            _Finding(
                f"the model needs the input {name!r} of size {network.dim(name)}, "
                f"but the examples {has}",
                name,
                did_you_mean(name, set(given) - set(self._inputs))
                or (_NO_IVECTORS if name == "ivector" else _ANOTHER_RUN),
                self._show_path(path, lost),
            )
            for name, path in paths.items()
        ]

    def _show_path(self, path: list[str], lost: set[str]) -> str:
        hidden = len(path) - _PATH_HEAD - _PATH_TAIL
        short = [*path[:_PATH_HEAD], f"({hidden:,} more)", *path[-_PATH_TAIL:]]
        lines = [" <- ".join(short if hidden > 1 else path)]
        steps = []
        for name, culprit in itertools.pairwise(path):
            reads = self._network.nodes[name].reads
            pieces = reads.culprits(lost) if reads else ()
            steps.append((name, next(piece for other, piece in pieces if other == culprit).text))
        failovers = [step for step in steps if "Failover(" in step[1]]
        for step in dict.fromkeys([*failovers[-1:], steps[-1]]):
            why = "and both branches fail" if step in failovers else "which is not optional"
            lines.append(f"the node {step[0]!r} reads {step[1]}, {why}")
        return "\n".join(lines)

    def _unknown(self, name: str, part: _Part, parts: Collection[str]) -> _Finding:
        kind, known = ("output", self._outputs) if part.is_output else ("input", self._inputs)
        return _Finding(
            f"the examples have the {kind} {name!r}, but the model has only {_list(known)}",
            name,
            did_you_mean(name, set(known) - set(parts)) or _ANOTHER_RUN,
        )

    def _check_size(self, name: str, part: _Part) -> Iterator[_Finding]:
        dim, kind = self._network.dim(name), self._network.nodes[name].kind
        if dim is None:
            message = f"the size of {name!r} was not checked; what nnet3-info prints would give it"
            self.warnings[message] = None
        elif dim != part.cols:
            yield _Finding(
                f"the model's {kind} {name!r} has size {dim}, but the examples' has {part.cols}",
                name,
                _OUTPUT_HINT if kind == "output" else _INPUT_HINTS.get(name, _ANOTHER_RUN),
            )

    def _check_context(
        self, name: str, part: _Part, output: str, target: _Part
    ) -> Iterator[_Finding]:
        reach = self._reach(output, name)
        left, right = target.first - part.first, part.last - target.last
        if reach is not None and (left < -reach[0] or right < reach[1]):
            yield _Finding(
                f"the model needs {-reach[0]} frames of left and {reach[1]} of right context in "
                f"{name!r}, but the examples have {left} and {right}",
                name,
                f"make the examples again with --left-context {max(left, -reach[0])} "
                f"--right-context {max(right, reach[1])}",
            )


def _list(names: Collection[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
