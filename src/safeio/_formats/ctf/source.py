"""Sequences in CNTK's text format."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, dtype_name, flag, whole_number
from safeio._base.limits import Limits, native_limits
from safeio._formats.source import Shape, Source
from safeio._outputs.csr import from_counts
from safeio._storage.paths import existing_path
from safeio._storage.terms import Fetching
from safeio._storage.urls import StorageOptions
from safeio.errors import ConfigError

_NAME = re.compile(r"[^\0- |#][^\0- |]*")


@dataclasses.dataclass(frozen=True)
class Stream:
    """One stream of a `CTFSource`.

    Attributes:
        dim: The number of values in a row.
        sparse: Whether the file gives index:value pairs.
        alias: Its name in the file, if that is not its name in the batch.
    """

    dim: int
    sparse: bool = False
    alias: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dim", whole_number("a stream's dim", self.dim, 1))
        object.__setattr__(self, "sparse", flag("sparse", self.sparse))


class CTFSource(Source):
    """A file in CNTK's text format. Each sequence is a sample, and each stream a field.

    Args:
        path: The file, or its URL.
        streams: Maps each name to a dense size or a `Stream`. Other streams are passed over.
        sequences: With True a field has the shape (steps, dim). With False, ids are ignored, and
            each line is a sample of shape (dim,). By default it is True if any sequence has
            several lines.
        csr: Whether sparse streams come as `CSR`, with one row a step, and not as dense arrays.
        dtype: float32 or float64.
        storage_options: For a URL: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, but also for what opening a URL fetches.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        path: Path,
        streams: Mapping[str, int | Stream],
        *,
        sequences: bool | None = None,
        csr: bool = False,
        dtype: Any = "float32",
        storage_options: StorageOptions = None,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        fetching = Fetching(storage_options, cache_dir, cache_dir_size)
        self._streams = _checked_streams(streams)
        path = existing_path("path", path, storage_options)
        dtype = dtype_name("dtype", dtype, ("float32", "float64"))
        with fetching.opening([path]):
            native = _core.tables.CtfSource(
                os.fsencode(path),
                [
                    (os.fsencode(name), os.fsencode(s.alias or name), s.dim, s.sparse)
                    for name, s in self._streams.items()
                ],
                dtype,
                flag("csr", csr),
                None if sequences is None else flag("sequences", sequences),
                native_limits(limits),
            )
        self._terms = fetching.terms
        self._has_steps = native.has_steps
        self._compressed = [name for name, s in self._streams.items() if s.sparse and csr]
        super().__init__(
            native,
            limits,
            path=path,
            streams=self._streams,
            sequences=sequences,
            csr=csr,
            dtype=dtype,
            **fetching.arguments,
        )

    def _shapes(self, fields: list[_core.Field]) -> dict[str, Shape]:
        steps = (None,) if self._has_steps else ()
        return {name: (*steps, stream.dim) for name, stream in self._streams.items()}

    def _keys(self, index: NDArray[np.int64], ids: NDArray[np.int64]) -> NDArray[np.int64]:
        # The format's ids are unsigned.
        return ids if ids.min(initial=0) >= 0 else ids.view(np.uint64)

    def _finish_sample(self, values: dict[str, Any]) -> dict[str, Any]:
        for name in self._compressed:
            indices, counts = values.pop(f"{name}|indices"), values.pop(f"{name}|counts")
            values[name] = from_counts(values[name], indices, counts, self._streams[name].dim)
        return values

    def _finish_batch(self, values: dict[str, Any], lengths: dict[str, Any]) -> None:
        for name in self._compressed:
            indices = f"{name}|indices"
            real = np.arange(values[name].shape[1]) < lengths.pop(indices)[:, None]
            values[name], values[indices] = values[name][real], values[indices][real]
            lengths[name] = lengths.pop(f"{name}|counts")
            if not self._has_steps:
                del lengths[name]
        self._finish_sample(values)


def infer_streams(path: Path, limits: Limits | None = None) -> dict[str, Stream]:
    """The streams that a file appears to hold, going by most of its lines.

    A sparse stream's size is its highest index plus one, so read it with `csr=True`.
    """
    file = os.fsencode(existing_path("path", path))
    found = _core.tables.infer_streams(file, native_limits(limits))
    return {name: Stream(dim, sparse) for name, dim, sparse in found if _NAME.fullmatch(name)}


def _checked_streams(streams: Mapping[str, int | Stream]) -> dict[str, Stream]:
    if not isinstance(streams, Mapping) or not streams:
        raise ConfigError(
            f"streams must map names to sizes, as in {{'features': 784}}, not {streams!r}",
            hint="`safeio info` shows the streams of a file",
        )
    checked = {}
    owners: dict[str, str] = {}
    for name, given in streams.items():
        if not isinstance(name, str) or "|" in name:
            raise ConfigError(f"a stream's name must be a string with no '|', not {name!r}")
        if not isinstance(given, Stream):
            given = Stream(whole_number(f"streams[{name!r}], if not a Stream,", given, 1))
        alias = name if given.alias is None else given.alias
        if not isinstance(alias, str) or not _NAME.fullmatch(alias):
            raise ConfigError(
                f"{alias!r} cannot be a stream's name in the file",
                hint="such a name has no space or '|', and doesn't start with '#'",
            )
        if alias in owners:
            raise ConfigError(f"the streams {owners[alias]!r} and {name!r} both read {alias!r}")
        checked[name], owners[alias] = given, name
    return checked
