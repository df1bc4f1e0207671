"""The loader: batches from any source, epoch after epoch."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal

from safeio._base.arguments import Path, refuse_unknown, whole_number
from safeio._base.cpus import default_threads
from safeio._base.wording import counted, quoted
from safeio._formats.source import Source
from safeio._loading import joining, pickling
from safeio._loading.bad_records import OnError
from safeio._loading.delivery import Delivery, Output
from safeio._loading.engine import DEFAULT_READ_TIMEOUT, Engine, Stats, count_samples
from safeio._loading.epochs import Epochs
from safeio._loading.expect import Expectation, check_expected
from safeio._loading.for_trainers import DATALOADER_HINTS, LoaderSampler, derived, sampler_of
from safeio._loading.image_options import make_recipe
from safeio._loading.iterator import mapped
from safeio._loading.order import LastBatch
from safeio._loading.sampler import Sampler, checked_sampler
from safeio._loading.schedule import Schedule, make_schedule
from safeio._loading.state import load_state, save_state
from safeio._outputs.batch import Batch
from safeio._storage.cache import CacheDir, checked_cache_dir
from safeio.errors import ConfigError, DataError
from safeio.transforms._base import Transforms
from safeio.transforms._recipe import DEFAULT_SEEK_MEMORY


class Loader:
    """Batches from a source, made on native threads. Each `iter(loader)` is the next epoch.

    The bytes of every batch are a function of the arguments, the seed and the epoch. Threads,
    prefetching and timing never change them.

    Args:
        source: A `RecordSource` or another source.
        batch_size: Rows in a full batch.
        transforms: A list or a `Compose` of `safeio.transforms`, for the fields that have a role.
            torchvision's and timm's own objects are taken too, and run as native steps.
        roles: The fields that the transforms act on, as name to "image", "mask", "boxes",
            "keypoints", "per_box", "volume" or "volume_mask", beside those that the source
            declares. By default the first field is the image. One draw serves all of them.
        channels: 1, 3 (RGB) or 4. With `keep_depth`, None keeps those that are stored.
        keep_depth: Whether images of 16 bits and of floats keep their type and their values.
        pad_to: Lets images differ in size. They are padded with zeros, below and to the right, to
            the batch's largest rounded up to this multiple, and `batch.sizes` has their own.
        truncated: "fill" takes what a cut-off JPEG or PNG has, with one warning.
        exif: Whether EXIF orientation is applied.
        dtype: Of images: uint8, or float32 when there is a `Normalize`; also float16 and bfloat16.
            Floats start from 0..1.
        layout: Of images: "NCHW", "NHWC", or "channels_last", which has NCHW's shape on NHWC's
            memory, as torch's memory format of that name does.
        shuffle: Whether each epoch has a new random order.
        seed: Of the order and of the transforms. By default torch's initial seed if the program has
            imported torch, else 0. With shard="auto" that is rank 0's, and with a tuple it is 0.
        sampler: Any sized iterable of positions, in place of `shuffle` and `shard`.
        shard: (rank, world_size), or "auto" to take them from torch.distributed, in which case all
            ranks must make the loader, or its first iterator if the group starts later. A sharded
            loader moves on only when an epoch is finished or set.
        last_batch: "partial" keeps a short batch, "drop" drops it, and "pad" fills it up.
        on_error: "raise" or "skip" a bad record. Going on after an error loses no good record.
        max_errors: How many records may be skipped, as a count or a fraction. By default the
            larger of 100 and 1% of the source.
        expect: The fields that the model needs, as name to sample shape, with None for any size.
        threads: By default this rank's share of the machine's CPUs.
        prefetch: Batches made ahead. By default 4, or enough to give each thread two samples; and
            up to 64 small batches of stored rows.
        output: "numpy", "torch" or "mxnet". By default "torch" if there is a device, else "numpy".
        device: "cpu", "cuda", "cuda:N", a GPU's number or a torch.device.
        reduced_decode: Lets a JPEG shrink while it is decoded, when a resize would at least halve
            it. This is faster, and changes pixels slightly.
        cache: Bytes of memory for decoded images, which are still augmented afresh each epoch.
        seek_memory: Bytes of memory for entry points into JPEGs, with which later epochs skip
            what a crop leaves out. It changes no pixel.
        cache_dir: A folder on a local disk for remote bytes, indexes and unpacked JPEGs, shared
            by all processes and later runs. It changes no byte, and may be deleted at any time.
        cache_dir_size: The most bytes that it may take. By default half of the disk's room.
        read_timeout: Seconds after which a read is a `StorageError`. None waits for ever.
        map_batch: The loader yields `map_batch(batch)`, called in the consumer's thread once the
            batch is on the device. `tuple` and `Batch.as_dict` give plain containers.
    """

    batch_sampler = None  # Lightning reads it from whatever has a `sampler`.
    _map_batch: Callable[[Batch], Any] | None = None
    _cache_dir: tuple[str, int | None] | None = None  # Plain values, for its pickle.

    def __init__(
        self,
        source: Source,
        batch_size: int,
        *,
        transforms: Transforms | None = None,
        roles: Mapping[str, str] | None = None,
        channels: int | None = 3,
        keep_depth: bool = False,
        pad_to: int | None = None,
        truncated: Literal["raise", "fill"] = "raise",
        exif: bool = True,
        dtype: Any = None,
        layout: Literal["NCHW", "NHWC", "channels_last"] = "NCHW",
        shuffle: bool = False,
        seed: int | None = None,
        sampler: Collection[int] | None = None,
        shard: tuple[int, int] | Literal["auto"] | None = None,
        last_batch: LastBatch = "partial",
        on_error: OnError = "raise",
        max_errors: float | None = None,
        expect: Expectation | None = None,
        threads: int | None = None,
        prefetch: int | None = None,
        output: Output | None = None,
        device: Any = None,
        reduced_decode: bool = False,
        cache: int | None = None,
        seek_memory: int = DEFAULT_SEEK_MEMORY,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        read_timeout: float | None = DEFAULT_READ_TIMEOUT,
        map_batch: Callable[[Batch], Any] | None = None,
        **unknown: object,
    ) -> None:
        refuse_unknown("Loader", unknown, inspect.signature(Loader).parameters, DATALOADER_HINTS)
        if not isinstance(source, Source):
            raise ConfigError(
                f"source must be one of safeio's sources, not {type(source).__name__}",
                hint="wrap a path in safeio.RecordSource, FolderSource or HDF5Source, a table in "
                "TableSource, and a dataset in DatasetSource",
            )
        if not (map_batch is None or callable(map_batch)):
            raise ConfigError(
                f"map_batch must be a function of a batch, not {quoted(map_batch)}",
                hint="for plain containers, pass tuple or safeio.Batch.as_dict",
            )
        self.source = source
        self._map_batch = map_batch
        if folder := checked_cache_dir(cache_dir, cache_dir_size):
            self._cache_dir = folder.path, folder.size
        self._image_options: dict[str, Any] = {
            "transforms": transforms,
            "roles": roles,
            "channels": channels,
            "keep_depth": keep_depth,
            "pad_to": pad_to,
            "truncated": truncated,
            "exif": exif,
            "dtype": dtype,
            "layout": layout,
            "reduced_decode": reduced_decode,
            "cache": cache,
            "seek_memory": seek_memory,
        }
        self._engine_options: dict[str, Any] = {
            "batch_size": batch_size,
            "threads": threads,
            "prefetch": prefetch,
            "on_error": on_error,
            "max_errors": max_errors,
            "read_timeout": read_timeout,
            "output": output,
            "device": device,
        }
        checked = None if sampler is None else checked_sampler(sampler)
        self._delivery = self._open(checked)
        self.batch_size = self._engine.batch_size
        if expect is not None:
            path = source._native.locate(0)["path"] if len(source) else None
            check_expected(expect, self._delivery.shapes, path)
        schedule = make_schedule(
            source,
            self.batch_size,
            shuffle=shuffle,
            seed=seed,
            sampler=checked,
            shard=shard,
            last_batch=last_batch,
        )
        self._follow(schedule)
        self._settle()

    def __len__(self) -> int:
        """The number of batches in an epoch, whatever is skipped, and the same for all shards."""
        return len(self._schedule)

    def __iter__(self) -> Iterator[Any]:
        with self._epochs.lock():
            self._settle()
            if self._schedule.unsettled:
                joining.check_alone(self._schedule, self.epoch)
            batches = self._epochs.begin()
        if self._map_batch is not None:
            batches.translate = functools.partial(mapped, self._map_batch)
        return batches

    def __repr__(self) -> str:
        schedule = self._schedule
        rank, world_size = schedule.current_shard
        parts = [
            f"{type(self.source).__name__} of {counted(len(self.source), 'sample')}",
            f"{counted(len(self), 'batch', 'batches')} of {self.batch_size}",
            *["shuffled"] * schedule.shuffle,
            *[f"rank {rank} of {world_size}"] * (world_size > 1),
        ]
        return f"<{type(self).__name__}: {', '.join(parts)}>"

    @derived
    def dataset(self) -> Source:
        """The source, by the name that trainers know."""
        return self.source

    @derived
    def sampler(self) -> LoaderSampler:
        """The next epoch's positions, with the `set_epoch` that trainers call."""
        return sampler_of(self)

    @property
    def epoch(self) -> int:
        """The epoch that the next `iter(loader)` runs."""
        return self._epochs.next_epoch

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next `iter(loader)` runs, and tell the sampler.

        Choosing the epoch of a loaded state keeps the place in it.
        """
        epoch = whole_number("epoch", epoch)
        with self._epochs.lock():
            if self._schedule.sampler is not None:
                self._schedule.sampler.set_epoch(epoch)
            self._epochs.set(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was handed out, as a small JSON-safe dictionary."""
        return save_state(self._schedule, self._epochs.place, self.epoch, self._engine)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next `iter(loader)` go on from a saved place.

        Other data, or settings that would put other samples in a batch, are a `ConfigError`. With
        another world size, the rest of the epoch is dealt among the new ranks.
        """
        with self._epochs.lock():
            joining.take_shard(self._schedule, self._epochs)
            self._epochs.resume(*load_state(state, self._schedule, self._engine))

    @property
    def errors(self) -> list[DataError]:
        """Each skipped record once, as its exception."""
        return self._engine.errors

    @property
    def stats(self) -> Stats:
        """How long the consumer has waited, and where the workers' time went."""
        return self._engine.stats

    def close(self) -> None:
        """End the workers of all live iterators, and free the memory that a GPU has pinned."""
        self._epochs.close()
        self._delivery.close()

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts where this loader would, with no errors, statistics or cached images."""
        made_anew = ("_delivery", "_schedule", "_epochs")
        attributes = {name: value for name, value in vars(self).items() if name not in made_anew}
        return pickling.pack(attributes, self._schedule, self._epochs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        form = pickling.upgraded(state)
        vars(self).update(form["attributes"])
        schedule = pickling.unpack_schedule(form)
        self._delivery = self._open(schedule.sampler)
        self._follow(schedule)
        pickling.unpack_epochs(form, self._epochs)

    @property
    def _engine(self) -> Engine:
        return self._delivery.engine

    def _follow(self, schedule: Schedule) -> None:
        self._schedule = schedule
        in_step = schedule.shard is not None
        self._epochs = Epochs(schedule.epoch, self._delivery.run, in_step=in_step)
        self._share_cpus()

    def _settle(self) -> None:
        with self._epochs.lock():
            if self._schedule.unsettled:
                joining.settle(self._schedule, self._epochs)
                self._share_cpus()

    def _share_cpus(self) -> None:
        if self._engine_options["threads"] is None and self._schedule.ranks_here > 1:
            self._engine.threads = default_threads(self._schedule.ranks_here)

    def _open(self, sampler: Sampler | None) -> Delivery:
        if folder := self._cache_dir and CacheDir(*self._cache_dir):
            self.source._use_cache(folder)
        count_samples(self.source, self._engine_options.get("read_timeout", DEFAULT_READ_TIMEOUT))
        recipe = make_recipe(self.source, **self._image_options)
        view = self._image_options["layout"] == "channels_last"
        first = None if sampler is None else sampler.first_positions(len(self.source))
        return Delivery(
            self.source,
            recipe,
            channels_first_view=view,
            first_positions=first,
            cache_dir=folder,
            **self._engine_options,
        )
