"""A source and a loader as datasets for torch's DataLoader."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, SupportsIndex

from torch.utils import data as _data
from torch.utils.data._utils.collate import default_collate_fn_map as _collators

from safeio._base.arguments import flag, one_of
from safeio._base.stored import check_version
from safeio._base.wording import quoted
from safeio._compat.torch.board import Board, upgraded_memory
from safeio._compat.torch.passes import WholePass, WorkerPass
from safeio._compat.torch.worker_errors import errors_kept_whole
from safeio._formats.source import Source
from safeio._loading.iterator import EpochIterator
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
                    f"{name} must be a Python callable, not {quoted(function)}",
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
    It yields what the loader's `map_batch` returns, and torchdata's StatefulDataLoader resumes it.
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
        self._board = Board(loader)

    def __len__(self) -> int:
        self._settle()
        return len(self.loader)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. It reaches persistent workers too."""
        self._settle()
        self.loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[Any]:
        worker = _data.get_worker_info()
        with errors_kept_whole():
            if worker is not None:
                return self._part_of(worker)
            batches = iter(self.loader)
        if isinstance(batches, EpochIterator):
            return WholePass(self.loader, batches)
        return map(_as_tensors, batches)  # A subclass has an iterator of its own.

    def __getstate__(self) -> dict[str, Any]:
        board = self._board
        board.prepare()
        return {
            "version": _PICKLE_VERSION,
            "attributes": {name: value for name, value in vars(self).items() if name != "_board"},
            "memory": board.memory,
            "threads": board.threads,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_epochs" in state:  # As 0.1.0 pickled it.
            attributes, threads = dict(state), None
            memory = upgraded_memory(attributes.pop("_epochs")._memory, state["loader"])
        else:
            check_version("the pickled dataset", state["version"], _PICKLE_VERSION)
            attributes, memory, threads = state["attributes"], state["memory"], state["threads"]
        self.__dict__.update(attributes)
        self._board = Board(self.loader, memory, threads)

    def _settle(self) -> None:
        """Workers cannot reach the other ranks, and nothing else is called before they start."""
        if _data.get_worker_info() is None:
            self.loader._settle()

    def _part_of(self, worker: Any) -> Iterator[Any]:
        loader = self.loader
        if loader._delivery.link is not None:
            raise ConfigError(
                "a loader with a GPU as its device cannot run in a DataLoader's worker",
                hint="iterate over the loader itself, or pass num_workers=0",
            )
        if loader._engine_options["threads"] is None:
            loader._engine.threads = max(self._board.threads // worker.num_workers, 1)
        return WorkerPass(loader, self._board, worker)


def _as_tensors(batch: Any) -> Any:
    return batch._converted(as_tensor) if isinstance(batch, Batch) else batch


def _collate_batches(batches: list[Batch], **_: object) -> Batch:
    """A DataLoader's default batch_size of 1 hands a batch on as it is."""
    if len(batches) > 1:
        raise ConfigError(
            "these are batches already, so they cannot be batched again",
            hint="pass batch_size=None to the DataLoader, and the batch size to safeio.Loader",
        )
    return batches[0]._converted(as_tensor)


_collators[Batch] = _collate_batches
