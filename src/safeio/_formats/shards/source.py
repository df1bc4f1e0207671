"""What sources of shards share: a list of files, with an index each."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, as_list, byte_count, did_you_mean, flag, one_of
from safeio._base.cpus import default_threads
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._formats.label_field import label_among, read_labels
from safeio._formats.shards.names import find_shards
from safeio._formats.shards.opening import index_shards, open_shards
from safeio._formats.source import Blocks, Source
from safeio._storage.cache import CacheDir, checked_cache_dir
from safeio._storage.paths import existing_paths
from safeio._storage.terms import Fetching, Terms
from safeio._storage.urls import StorageOptions
from safeio.errors import ConfigError, FormatError, SchemaError, printable

DEFAULT_BLOCK_MEMORY = 1 << 30
_LABELS_AT_ONCE = 4096
_START_BYTES = 512 << 10

Fields = Mapping[str, str] | Sequence[str] | None


class _Schema(NamedTuple):
    columns: list[_core.shards.Column]
    parts: list[str]  # The names of all that the first samples have.


class ShardSource(Source):
    """The base of `TarSource` and `TFRecordSource`."""

    _format: ClassVar[_core.shards.Format]
    _noun: ClassVar[str]  # For a file.
    _part: ClassVar[str]  # What a field is read from.
    _shard_name: ClassVar[re.Pattern[str]]
    _default_fields: ClassVar[dict[str, str]]  # All but the first may be absent.

    _folder: CacheDir | None = None
    _saved: dict[bytes, bytes] | None = None  # The indexes that came in its pickle.

    def __init__(
        self,
        path: Path | Sequence[Path],
        fields: Fields = None,
        *,
        varying: Iterable[str] = (),
        index: bool = True,
        block_memory: int = DEFAULT_BLOCK_MEMORY,
        storage_options: StorageOptions = None,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        named, varying = self._named(fields), as_list(varying)
        self._wishes = self._wishes_for(named, varying)
        self._limits, self._notices = native_limits(limits), Notices()
        self._arguments = {
            "fields": named,
            "varying": varying,
            "index": flag("index", index),
            "block_memory": byte_count("block_memory", block_memory),
            **Fetching(storage_options, cache_dir, cache_dir_size).arguments,
            "limits": limits,
            "path": find_shards(path, self._is_shard, self._noun, storage_options),
        }
        if folder := checked_cache_dir(cache_dir, cache_dir_size):
            self._use_cache(folder)
        self._opened = open_shards(self._format, self._files())
        if not self._is_remote():  # A URL's index waits, since a loader may yet name a cache.
            len(self)

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of a sample's fields, in order."""
        if not self._is_indexed and (self._arguments["fields"] or self._starts_with_all_fields):
            return tuple(self._arguments["fields"] or self._default_fields)
        return super().fields

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label, without decoding the images.

        With `on_error="skip"`, a sample whose label cannot be read gets -1, so that positions still
        match.
        """
        one_of("on_error", on_error, ("raise", "skip"))
        name = label_among(self.fields)
        column = next(
            (column for column in self._schema.columns if column.field.name == name), None
        )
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
        pipeline = _core.Pipeline(alone, None, _LABELS_AT_ONCE, 2)
        batches = -(-len(self) // _LABELS_AT_ONCE)
        order: dict[str, Any] = {"own_rows": len(self), "batches": batches, "full": False}
        order |= dict.fromkeys(["seed", "epoch", "first_place", "first_batch"], 0)
        with Terms(None, self._terms.cache, self._is_remote()).applied():
            run = _core.Run(
                pipeline, positions=np.arange(len(self)), threads=default_threads(), **order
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

    def __getstate__(self) -> dict[str, Any]:
        """The indexes go along, so that no worker makes them again."""
        saved = self._shards.saved() if self._is_indexed else self._saved
        return {**super().__getstate__(), "indexes": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._saved, arguments = state.get("indexes"), state["arguments"]
        found = existing_paths("path", arguments["path"])  # So that none is taken for a pattern.
        super().__setstate__({**state, "arguments": {**arguments, "path": found}})

    def __repr__(self) -> str:
        if "_native" in vars(self):
            return super().__repr__()
        return printable(f"<{type(self).__name__}, not yet indexed: from {self._origin()}>")

    def _use_cache(self, folder: CacheDir) -> None:
        super()._use_cache(folder)
        self._folder = folder

    def _all_labels(self) -> NDArray[Any]:
        if label_among(self.fields) in self._text:
            return read_labels(self._native, self.fields, self._text)
        return self.labels("skip")

    def _blocks(self) -> Blocks | None:
        if not any(self._opened.compressed):
            return None
        starts, window = self._shards.blocks()
        return Blocks.fitting(starts, len(self), window)

    # What `Source.__init__` would set is made when it is first needed.

    @property
    def _is_indexed(self) -> bool:
        return "_shards" in vars(self)

    @functools.cached_property
    def _shards(self) -> _core.shards.ShardSet:
        with self._terms.applied():
            shards = index_shards(
                self._opened,
                self._files(),
                memory=self._arguments["block_memory"],
                limits=self._limits,
                saved=self._saved or {},
                folder=self._folder,
                sidecars=self._arguments["index"],
            )
        self._saved = None
        return shards

    @functools.cached_property
    def _schema(self) -> _Schema:
        with self._terms.applied():
            columns, parts, lacking = self._shards.survey(self._wishes)
        if lacking:
            raise self._lacking(lacking[0], parts)
        return _Schema(columns, parts)

    @functools.cached_property
    def _native(self) -> _core.shards.ShardSource:  # type: ignore[override]
        native = _core.shards.ShardSource(self._shards, self._schema.columns)
        self._notices.give(native.notices)
        return native

    @functools.cached_property
    def _stored(self) -> list[_core.Field]:  # type: ignore[override]
        return self._native.fields

    @functools.cached_property
    def _names(self) -> list[str]:  # type: ignore[override]
        return [field.name for field in self._stored]

    @functools.cached_property
    def _text(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(column.field.name for column in self._schema.columns if column.text)

    @functools.cached_property
    def _starts_with_all_fields(self) -> bool:
        """Whether the first shard's start shows that, which spares the index."""
        start = open_shards(self._format, self._files()[:1], _START_BYTES)
        try:
            shards = _core.shards.ShardSet(start, 2 * _START_BYTES, self._limits)
        except FormatError:
            return False
        columns, parts, _ = shards.survey(self._wishes)
        return bool(parts) and len(columns) == len(self._wishes)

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
    def _spelt(part: bytes) -> bytes:
        """A part's name as the core has it."""
        return part

    @staticmethod
    def _always_varies(part: str) -> bool:
        return False
