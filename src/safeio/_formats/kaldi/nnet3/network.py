"""An nnet3 network as a graph, and what follows from its shape."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict, deque
from collections.abc import Collection

from safeio._formats.kaldi.nnet3.descriptor import Descriptor, Reach

_SELF_SUFFICIENT = ("ConstantComponent", "DropoutMaskComponent")


@dataclasses.dataclass
class Component:
    """What is known of a component: its output's size, and the frames that it reads."""

    type: str
    dim: int | None = None
    offsets: tuple[int, int] = (0, 0)


@dataclasses.dataclass
class Node:
    """`kind` is the statement's keyword without "-node". An input node reads nothing."""

    kind: str
    lineno: int
    reads: Descriptor | None = None
    dim: int | None = None
    component: str | None = None


@dataclasses.dataclass
class Network:
    """`context` is the left and right context of `input`, where the file states them."""

    nodes: dict[str, Node] = dataclasses.field(default_factory=dict)
    components: dict[str, Component] = dataclasses.field(default_factory=dict)
    context: tuple[int, int] | None = None

    def named(self, kind: str) -> list[str]:
        return [name for name, node in self.nodes.items() if node.kind == kind]

    def lost_without(self, inputs: Collection[str]) -> set[str]:
        """`inputs`, and every node that cannot be computed without them."""
        lost, queue = set(inputs), deque(inputs)
        while queue:
            for name in self._readers[queue.popleft()]:
                reads = self._needs(name)
                if name not in lost and reads is not None and reads.fails(lost):
                    lost.add(name)
                    queue.append(name)
        return lost

    def paths(self, start: str, lost: set[str]) -> dict[str, list[str]]:
        """For each lost input that the node `start` fails for, the shortest path to it."""
        parents, queue, paths = {start: start}, deque([start]), {}
        while queue:
            name = queue.popleft()
            reads = self.nodes[name].reads
            if reads is None:
                path = paths[name] = [name]
                while path[-1] != start:
                    path.append(parents[path[-1]])
                path.reverse()
                continue
            for culprit, _ in reads.culprits(lost):
                if culprit not in parents:
                    parents[culprit] = name
                    queue.append(culprit)
        return paths

    def upstream(self, names: Collection[str]) -> list[str]:
        """`names` and all that they read, each node after those that it reads, loops aside."""
        order, seen = [], set()
        stack = [(name, False) for name in names]
        while stack:
            name, finished = stack.pop()
            if finished:
                order.append(name)
            elif name not in seen:
                seen.add(name)
                stack.append((name, True))
                if (reads := self.nodes[name].reads) is not None:
                    stack += [(other, False) for other in reads.names()]
        return order

    def dim(self, name: str) -> int | None:
        """A node's number of columns, if the file gives it away."""
        node = self.nodes[name]
        if node.dim is None and node.kind == "output" and node.reads is not None:
            return node.reads.dim(self.dim)
        return self._component(name).dim if node.dim is None else node.dim

    def reach(self, output: str, source: str) -> Reach:
        """The frames of the input `source` that frame 0 of `output` needs, at the least."""
        if self.context is not None and (output, source) == ("output", "input"):
            return -self.context[0], self.context[1]
        reaches: dict[str, Reach] = {source: (0, 0)}
        for name in self.upstream([output]):
            reads = self._needs(name)
            if reads is not None and (reach := reads.reach(reaches.get)) is not None:
                first, last = self._component(name).offsets
                reaches[name] = reach[0] + first, reach[1] + last
        return reaches.get(output)

    def _component(self, name: str) -> Component:
        return self.components.get(self.nodes[name].component or "") or Component("")

    def _needs(self, name: str) -> Descriptor | None:
        return None if self._component(name).type in _SELF_SUFFICIENT else self.nodes[name].reads

    @functools.cached_property
    def _readers(self) -> dict[str, list[str]]:
        readers = defaultdict(list)
        for name, node in self.nodes.items():
            for other in dict.fromkeys(node.reads.names() if node.reads else ()):
                readers[other].append(name)
        return readers
