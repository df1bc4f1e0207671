"""What sources of shards share: a list of files, with an index each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, as_list, byte_count, did_you_mean, flag, one_of
from safeio._base.cpus import default_threads
from safeio._base.limits import Limits, native_limits
from safeio._formats.label_field import label_among, read_labels
from safeio._formats.shards.names import find_shards
from safeio._formats.source import Blocks, Source
from safeio.errors import ConfigError, SchemaError

DEFAULT_BLOCK_MEMORY = 1 << 30
_LABELS_AT_ONCE = 4096

Fields = Mapping[str, str] | Sequence[str] | None


class ShardSource(Source):
    """The base of `TarSource` and `TFRecordSource`."""

    _native: _core.shards.ShardSource

    _format: ClassVar[_core.shards.Format]
    _noun: ClassVar[str]  # For a file.
    _part: ClassVar[str]  # What a field is read from.
    _shard_name: ClassVar[re.Pattern[str]]
    _default_fields: ClassVar[dict[str, str]]  # All but the first may be absent.

    def __init__(
        self,
        path: Path | Sequence[Path],
        fields: Fields = None,
        *,
        varying: Iterable[str] = (),
        index: bool = True,
        block_memory: int = DEFAULT_BLOCK_MEMORY,
        limits: Limits | None = None,
    ) -> None:
        named, varying = self._named(fields), as_list(varying)
        self._wishes = self._wishes_for(named, varying)
        self._limits = native_limits(limits)
        self._arguments = {
            "path": find_shards(path, self._is_shard, self._noun),
            "fields": named,
            "varying": varying,
            "index": flag("index", index),
            "block_memory": byte_count("block_memory", block_memory),
            "limits": limits,
        }
        self._opened = _core.shards.ShardFiles(
            self._format, [(os.fsencode(file), b"") for file in self._files()]
        )
        self._open_index()

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label, without decoding the images.

        With `on_error="skip"`, a sample whose label cannot be read gets -1, so that positions still
        match.
        """
        one_of("on_error", on_error, ("raise", "skip"))
        name = label_among(self.fields)
        column = next((column for column in self._columns if column.field.name == name), None)
        if column is None or -1 in column.field.shape:
            raise SchemaError(
                f"the source has no field 'label' of numbers, as many in each sample; it has "
                f"{', '.join(self.fields)}",
                path=self._files()[0],
                hint=f"name the {self._part} that has them, as in fields={self._example()}",
            )
        field = column.field
        labels = np.full((len(self), *field.shape), -1, np.result_type(field.dtype, np.int8))
        alone = _core.shards.ShardSource(self._shards, [column])
        batches = -(-len(self) // _LABELS_AT_ONCE)
        run = _core.Run(
            _core.Pipeline(alone, None, _LABELS_AT_ONCE, 2),
            positions=np.arange(len(self)),
            own_rows=len(self),
            batches=batches,
            full=False,
            seed=0,
            epoch=0,
            first_place=0,
            first_batch=0,
            threads=default_threads(),
        )
        try:
            for _ in range(batches):
                (values,), _, positions, _, _, errors, _ = run.next()
                if errors and on_error == "raise":
                    raise errors[0]
                labels[positions] = values
        finally:
            run.stop()
        return labels

    def _all_labels(self) -> NDArray[Any]:
        if label_among(self.fields) in self._text:
            return read_labels(self._native, self.fields, self._text)
        return self.labels("skip")

    def _blocks(self) -> Blocks | None:
        if not any(self._opened.compressed):
            return None
        starts, window = self._shards.blocks()
        return Blocks.fitting(starts, len(self), window)

    def _open_index(self) -> None:
        self._shards = self._make_index()
        columns, parts, lacking = self._shards.survey(self._wishes)
        if lacking:
            raise self._lacking(lacking[0], parts)
        self._columns, self._parts_seen = columns, parts
        self._text = tuple(column.field.name for column in columns if column.text)
        super().__init__(_core.shards.ShardSource(self._shards, columns), **self._arguments)

    def _make_index(self) -> _core.shards.ShardSet:
        wanted = self._arguments["index"]
        sidecars = [
            [
                os.fsencode(name)
                for name in self._sidecar_names(file)
                if wanted and os.path.isfile(name)
            ]
            for file in self._files()
        ]
        memory = self._arguments["block_memory"]
        return _core.shards.ShardSet(self._opened, sidecars, memory, self._limits, None)

    def _lacking(self, field: str, parts: list[str]) -> SchemaError:
        wanted = (self._arguments["fields"] or self._default_fields)[field]
        seen = ", ".join(map(repr, parts[:20])) + (", ..." if len(parts) > 20 else "")
        return SchemaError(
            f"the samples have no {self._part} {wanted!r} for the field {field!r}; they have "
            f"{seen or 'none'}",
            path=self._files()[0],
            hint=did_you_mean(wanted, parts) or f"name one, as in fields={self._example()}",
        )

    def _named(self, fields: Any) -> dict[str, str] | None:
        if fields is None:
            return None
        listed = [] if isinstance(fields, Mapping | set | frozenset) else as_list(fields)
        pairs = list(fields.items()) if isinstance(fields, Mapping) else [(p, p) for p in listed]
        if not pairs or not all(isinstance(text, str) and text for pair in pairs for text in pair):
            raise ConfigError(
                f"fields must map each field's name to its {self._part}, not {fields!r:.200}",
                hint=f"as in fields={self._example()}",
            )
        return dict(pairs)

    def _wishes_for(
        self, named: dict[str, str] | None, varying: list[str]
    ) -> list[_core.shards.Wish]:
        fields = named or self._default_fields
        for name in varying:
            one_of("each of varying", name, fields)
        return [
            _core.shards.Wish(
                os.fsencode(name),
                [self._spelt(os.fsencode(part)) for part in parts.split(";")],
                optional=named is None and number > 0,
                varying=name in varying or self._always_varies(parts),
            )
            for number, (name, parts) in enumerate(fields.items())
        ]

    @classmethod
    def _example(cls) -> str:
        return repr({name: parts.partition(";")[0] for name, parts in cls._default_fields.items()})

    @classmethod
    def _is_shard(cls, name: str) -> bool:
        return cls._shard_name.search(name) is not None

    @staticmethod
    def _sidecar_names(shard: str) -> list[str]:
        """`safeio index` writes the first."""
        return list(dict.fromkeys([f"{shard}.idx", f"{os.path.splitext(shard)[0]}.idx"]))

    @staticmethod
    def _spelt(part: bytes) -> bytes:
        """A part's name as the core has it."""
        return part

    @staticmethod
    def _always_varies(part: str) -> bool:
        return False
