"""A source and a loader as datasets for torch's DataLoader."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, Literal, SupportsIndex

from torch.utils import data as _data
from torch.utils.data._utils.collate import default_collate_fn_map as _collators

from safeio._base.arguments import flag, one_of
from safeio._base.cpus import default_threads
from safeio._base.stored import check_version
from safeio._compat.torch.worker_errors import errors_kept_whole
from safeio._compat.torch.worker_passes import Board, WorkerPasses, upgraded_memory
from safeio._formats.source import Source
from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor
from safeio.errors import ConfigError

_PICKLE_VERSION = 1


class Dataset(_data.Dataset):  # type: ignore[misc]
    """A map-style dataset over any source, for transforms that are written in Python.

    An item is a tuple of the source's fields. A bad record raises.

    Args:
        transform: Applied to the first field.
        target_transform: Applied to the second field.
        image: What an image is before the transform: "numpy" of (H, W, C), "torch" of (C, H, W),
            or "pil". By default "pil" for a transform of torchvision's, as from its ImageFolder,
            and otherwise "numpy".
        channels, exif: As for `Loader`.
    """

    def __init__(
        self,
        source: Source,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        *,
        image: Literal["numpy", "torch", "pil"] | None = None,
        channels: int = 3,
        exif: bool = True,
    ) -> None:
        if not isinstance(source, Source):
            raise ConfigError(
                f"source must be one of safeio's sources, not {type(source).__name__}",
                hint="for a Loader, use safeio.torch.IterableDataset",
            )
        for name, function in (("transform", transform), ("target_transform", target_transform)):
            native = type(function).__module__.startswith("safeio.")
            if native or not (function is None or callable(function)):
                raise ConfigError(
                    f"{name} must be a Python callable, not {function!r}",
                    hint="safeio.transforms run in safeio.Loader; here, use torchvision's",
                )
        if target_transform is not None and len(source.fields) < 2:
            raise ConfigError(f"target_transform needs a second field, but {source!r} has one")
        encoded = source._stored[0].encoded_image
        if image is None:
            image = "pil" if encoded and _takes_pil(transform) else "numpy"
        self._image = one_of("image", image, ("numpy", "torch", "pil"))
        if image != "numpy" and not encoded:
            raise ConfigError(
                f'image="{image}" is for encoded images, but {source.fields[0]!r} holds arrays',
                hint="convert them in the transform",
            )
        self.source = source
        self.transform = transform
        self.target_transform = target_transform
        self._channels = one_of("channels", channels, (1, 3, 4))
        self._exif = flag("exif", exif)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: SupportsIndex) -> tuple[Any, ...]:
        with errors_kept_whole():
            values = list(self.source._sample(index, channels=self._channels, exif=self._exif))
        if self._image == "torch":
            values[0] = as_tensor("data", values[0]).permute(2, 0, 1)
        elif self._image == "pil":
            from PIL import Image

            values[0] = Image.fromarray(values[0][..., 0] if self._channels == 1 else values[0])
        for field, function in enumerate((self.transform, self.target_transform)):
            if function is not None:
                values[field] = function(values[field])
        return tuple(values)


def _takes_pil(transform: Any) -> bool:
    """torchvision's geometric transforms refuse a NumPy array, or pass it on untouched."""
    first = next(iter(getattr(transform, "transforms", ())), transform)
    theirs = type(transform).__module__.startswith("torchvision.")
    return theirs and type(first).__name__ != "ToPILImage"


class IterableDataset(_data.IterableDataset):  # type: ignore[misc]
    """A loader's batches, as tensors, for `DataLoader(dataset, batch_size=None)`.

    Worker processes share the batches of an epoch among them, and each pass is the next epoch.
    """

    def __init__(self, loader: Loader) -> None:
        if not isinstance(loader, Loader):
            raise ConfigError(
                f"loader must be a safeio.Loader, not {type(loader).__name__}",
                hint="for a source, use safeio.torch.Dataset",
            )
        if loader._delivery.output == "mxnet":
            raise ConfigError('a torch dataset cannot take a loader with output="mxnet"')
        self.loader = loader
        self._board = Board(loader._schedule, loader._epochs)

    def __len__(self) -> int:
        return len(self.loader)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. It reaches persistent workers too."""
        self.loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[Batch]:
        worker = _data.get_worker_info()
        with errors_kept_whole():
            return _Tensors(iter(self.loader) if worker is None else self._part_of(worker))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name != "_board"}
        return {"version": _PICKLE_VERSION, "attributes": attributes, "memory": self._board.memory}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_epochs" in state:  # As 0.1.0 pickled it.
            attributes = dict(state)
            memory = upgraded_memory(attributes.pop("_epochs")._memory)
        else:
            check_version("the pickled dataset", state["version"], _PICKLE_VERSION)
            attributes, memory = state["attributes"], state["memory"]
        self.__dict__.update(attributes)
        self._board = Board(self.loader._schedule, self.loader._epochs, memory)

    def _part_of(self, worker: Any) -> Iterator[Batch]:
        loader = self.loader
        if loader._delivery.link is not None:
            raise ConfigError(
                "a loader with a GPU as its device cannot run in a DataLoader's worker",
                hint="iterate over the loader itself, or pass num_workers=0",
            )
        if loader._engine_options["threads"] is None:
            loader._engine.threads = max(default_threads() // worker.num_workers, 1)
        start = self._board.catch_up()
        return loader._epochs.begin_part(
            start.epoch,
            start.batch,
            (worker.id, worker.num_workers),
            WorkerPasses(self._board, start, worker),
            functools.partial(loader._schedule.epoch, in_worker=True),
        )


class _Tensors(Iterator[Batch]):
    """Not a generator, which an error would end."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self._batches = batches

    def __next__(self) -> Batch:
        with errors_kept_whole():
            return next(self._batches)._converted(as_tensor)


def _collate_batches(batches: list[Batch], **_: object) -> Batch:
    """A DataLoader's default batch_size of 1 hands a batch on as it is."""
    if len(batches) > 1:
        raise ConfigError(
            "these are batches already, so they cannot be batched again",
            hint="pass batch_size=None to the DataLoader, and the batch size to safeio.Loader",
        )
    return batches[0]._converted(as_tensor)


_collators[Batch] = _collate_batches
