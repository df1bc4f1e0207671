"""Several sources, one after the other."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.wording import counted
from safeio._formats.positions import Blocks
from safeio._formats.source import Shape, Source, View
from safeio.errors import ConfigError, SchemaError


class ConcatSource(View):
    """The samples of several sources, in order. They may be of different kinds.

    They must have the same fields and, if they name their classes, the same classes. An error
    names the record in the source that has it.

    Attributes:
        sources: As they were given.
        classes: Those of the sources.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        is_list = isinstance(sources, Iterable) and not isinstance(sources, Source | str)
        self.sources = tuple(sources) if is_list else ()
        if not self.sources or not all(isinstance(source, Source) for source in self.sources):
            raise ConfigError(
                f"sources must be a list of safeio's sources, not {self.sources or sources!r:.200}",
                hint="wrap a dataset in safeio.DatasetSource, and a table in safeio.TableSource",
            )
        _require_same_fields(self.sources)
        _require_same_classes(self.sources)
        super().__init__(self.sources, None, sources=self.sources)

    def _shapes(self, fields: list[Any]) -> dict[str, Shape]:
        """A side that only each source keeps constant varies."""
        each = [source._shapes(fields) for source in self.sources]
        return {
            name: tuple(
                sides[0] if len(set(sides)) == 1 else None
                for sides in zip(*(shapes[name] for shapes in each), strict=True)
            )
            for name in each[0]
        }

    def _blocks(self) -> Blocks | None:
        plans = [source._blocks() for source in self.sources]
        if not any(plans):
            return None
        starts: list[NDArray[np.int64]] = [
            first + (plan.starts if plan else np.arange(len(source)))
            for first, source, plan in zip(self._starts, self.sources, plans, strict=False)
        ]
        return Blocks.fitting(np.concatenate(starts), len(self), min(p.window for p in plans if p))

    def _origin(self) -> str:
        return counted(len(self.sources), "source")


def _forms(source: Source) -> list[str]:
    def form(field: Any) -> str:
        if field.encoded_image or field.name in source._text:
            return "encoded images" if field.encoded_image else "text"
        return f"{field.dtype} {tuple(field.shape)}".replace("-1", "any")

    shapes = source._shapes(source._stored)
    # A sparse field's width is not among the stored ones.
    widths = {name: shapes[name][-1] for name in shapes if f"{name}|counts" in source._names}
    return [
        f"{f.name!r} of {form(f)}" + (f", {widths[f.name]} wide" if f.name in widths else "")
        for f in source._stored
    ]


def _require_same_fields(sources: tuple[Source, ...]) -> None:
    first = _forms(sources[0])
    for number, source in enumerate(sources):
        if (own := _forms(source)) != first:
            raise SchemaError(
                f"the sources must have the same fields, but source 0 has {'; '.join(first)}, and "
                f"source {number} has {'; '.join(own)}",
                path=next(iter(source._files()), None),
                hint="give them the same names, order and types, with fields= or label_dtype=",
            )


def _require_same_classes(sources: tuple[Source, ...]) -> None:
    named = [(n, list(s.classes)) for n, s in enumerate(sources) if getattr(s, "classes", None)]  # type: ignore[attr-defined]
    for number, classes in named[1:]:
        first, known = named[0]
        if classes != known:
            pairs = zip([*known, None], [*classes, None], strict=False)
            label, names = next((i, pair) for i, pair in enumerate(pairs) if pair[0] != pair[1])
            one, other = ("no class" if name is None else repr(name) for name in names)
            raise SchemaError(
                f"the sources number their classes differently: {label} is {one} in source "
                f"{first}, but {other} in source {number}",
                path=next(iter(sources[number]._files()), None),
                hint="open them all with the same classes=",
            )
