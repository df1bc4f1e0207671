"""The loader: batches from any source, epoch after epoch."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterator
from typing import Any, Literal

import numpy as np

from safeio._arguments import flag, one_of, refuse_unknown, whole_number
from safeio._bad_records import OnError
from safeio._batch import Batch
from safeio._engine import Engine, Stats
from safeio._expect import Expectation, check_expected
from safeio._image_options import make_recipe
from safeio._order import (
    LastBatch,
    Order,
    batch_count,
    epoch_random,
    sampled_positions,
    shard_order,
)
from safeio._recipe import DEFAULT_SEEK_MEMORY
from safeio._source import Source
from safeio.errors import ConfigError, DataError
from safeio.transforms._base import Transforms


class Loader:
    """Batches from a source, made on native threads. Each `iter(loader)` is the next epoch.

    The bytes of every batch are a function of the arguments, the seed and the epoch. Threads,
    prefetching and timing never change them.

    Args:
        source: A `RecordSource` or another source.
        batch_size: Rows in a full batch.
        transforms: A list or a `Compose` of `safeio.transforms`, for the source's first field.
        channels: 1, 3 (RGB) or 4.
        exif: Whether EXIF orientation is applied.
        dtype: Of images: uint8, or float32 when there is a `Normalize`; also float16 and bfloat16.
            Floats start from 0..1.
        layout: Of images: "NCHW" or "NHWC".
        shuffle: Whether each epoch has a new random order.
        seed: Of the order and of the transforms.
        sampler: Any sized iterable of positions, in place of `shuffle` and `shard`.
        shard: (rank, world_size).
        last_batch: "partial" keeps a short batch, "drop" drops it, and "pad" fills it up.
        on_error: "raise" or "skip" a bad record. Going on after an error loses no good record.
        max_errors: How many records may be skipped, as a count or a fraction. By default the
            larger of 100 and 1% of the source.
        expect: The fields that the model needs, as name to sample shape, with None for any size.
        threads: By default the CPUs that this process may use, divided by LOCAL_WORLD_SIZE.
        prefetch: Batches made ahead. By default 4, or enough to give each thread two samples.
        reduced_decode: Lets a JPEG shrink while it is decoded, when a resize would at least halve
            it. This is faster, and changes pixels slightly.
        cache: Bytes of memory for decoded images, which are still augmented afresh each epoch.
        seek_memory: Bytes of memory for entry points into JPEGs, with which later epochs skip
            what a crop leaves out. It changes no pixel.
    """

    def __init__(
        self,
        source: Source,
        batch_size: int,
        *,
        transforms: Transforms | None = None,
        channels: int = 3,
        exif: bool = True,
        dtype: Any = None,
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        shuffle: bool = False,
        seed: int | None = None,
        sampler: Collection[int] | None = None,
        shard: tuple[int, int] | None = None,
        last_batch: LastBatch = "partial",
        on_error: OnError = "raise",
        max_errors: float | None = None,
        expect: Expectation | None = None,
        threads: int | None = None,
        prefetch: int | None = None,
        reduced_decode: bool = False,
        cache: int | None = None,
        seek_memory: int = DEFAULT_SEEK_MEMORY,
        **unknown: object,
    ) -> None:
        refuse_unknown("Loader", unknown, inspect.signature(Loader).parameters)
        if not isinstance(source, Source):
            raise ConfigError(
                f"source must be one of safeio's sources, not {type(source).__name__}",
                hint="wrap a path in safeio.RecordSource, FolderSource or HDF5Source",
            )
        self.source = source
        self._shuffle = flag("shuffle", shuffle)
        self._seed = 0 if seed is None else whole_number("seed", seed, 0, 2**64 - 1)
        self._sampler = sampler
        if sampler is not None and (shuffle or shard is not None):
            raise ConfigError("sampler sets the whole order, so it cannot go with shuffle or shard")
        rank, world_size = shard or (0, 1)
        world_size = whole_number("shard's world_size", world_size, 1)
        self._shard = whole_number("shard's rank", rank, 0, world_size - 1), world_size
        self._last_batch: LastBatch = one_of("last_batch", last_batch, ("partial", "drop", "pad"))
        recipe = make_recipe(
            source,
            transforms,
            channels=channels,
            exif=exif,
            dtype=dtype,
            layout=layout,
            reduced_decode=reduced_decode,
            cache=cache,
            seek_memory=seek_memory,
        )
        self._engine = Engine(
            source,
            recipe,
            batch_size=batch_size,
            threads=threads,
            prefetch=prefetch,
            on_error=on_error,
            max_errors=max_errors,
        )
        self.batch_size = self._engine.batch_size
        if expect is not None:
            path = source._native.locate(0)["path"] if len(source) else None
            check_expected(expect, source._shapes(self._engine.pipeline.fields), path)
        self._epoch = 0

    def __len__(self) -> int:
        """The number of batches in an epoch, whatever is skipped, and the same for all shards."""
        samples = len(self.source if self._sampler is None else self._sampler)
        return batch_count(samples, self._shard[1], self.batch_size, self._last_batch)

    def __iter__(self) -> Iterator[Batch]:
        stream = self._engine.run(self._order(self._epoch))
        self._epoch += 1
        return stream

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next `iter(loader)` runs."""
        self._epoch = whole_number("epoch", epoch)

    @property
    def errors(self) -> list[DataError]:
        """Each skipped record once, as its exception."""
        return self._engine.errors

    @property
    def stats(self) -> Stats:
        """How long the consumer has waited, and where the workers' time went."""
        return self._engine.stats

    def close(self) -> None:
        """End the workers of all live iterators."""
        self._engine.close()

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _order(self, epoch: int) -> Order:
        if self._sampler is not None:
            everything = sampled_positions(self._sampler, len(self._sampler))
        elif self._shuffle:
            everything = self.source._shuffled(epoch_random(self._seed, epoch))
        else:
            everything = np.arange(len(self.source))
        return shard_order(
            everything, self._shard, self.batch_size, self._last_batch, self._seed, epoch
        )
