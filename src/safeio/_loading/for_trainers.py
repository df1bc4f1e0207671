"""What trainers and their users look for on a torch DataLoader."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from safeio._base.arguments import whole_number
from safeio._base.notices import warn
from safeio._base.wording import counted
from safeio._loading.epochs import Epochs
from safeio._loading.order import shard_bounds
from safeio._loading.schedule import Schedule

_T = TypeVar("_T")

_NO_PROCESSES = "leave it out: the work is done by `threads`, in this process"
DATALOADER_HINTS = {
    "dataset": "pass a `source` as the first argument; safeio.DatasetSource wraps a dataset",
    "num_workers": "pass `threads`, or leave it to the default",
    "prefetch_factor": "pass `prefetch`, the number of batches made ahead",
    "pin_memory": 'pass device="cuda", which pins batches and copies them',
    "pin_memory_device": 'pass device="cuda:N", which pins batches and copies them',
    "drop_last": 'pass last_batch="drop"',
    "collate_fn": "pass `map_batch`, which gets each batch once its samples are stacked",
    "batch_sampler": "pass its `sampler` and `batch_size`",
    "generator": "pass `seed`",
    "timeout": "pass `read_timeout`, in seconds",
    "worker_init_fn": "leave it out: `seed` settles every random choice",
    "persistent_workers": _NO_PROCESSES,
    "multiprocessing_context": _NO_PROCESSES,
    "in_order": "leave it out: batches always come in order",
}


class derived(Generic[_T]):
    """A property that an attribute of the same name hides, since programs set their own."""

    def __init__(self, get: Callable[[Any], _T]) -> None:
        self._get = get
        self.__doc__ = get.__doc__

    def __get__(self, instance: Any, kind: Any = None) -> _T:
        return self if instance is None else self._get(instance)  # type: ignore[return-value]


class LoaderSampler:
    """The positions of a loader's next epoch. Other attributes are those of the user's sampler."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._schedule: Schedule = loader._schedule
        self._epochs: Epochs = loader._epochs

    def set_epoch(self, epoch: int) -> None:
        """As the loader's, but it also reaches the latest iterator, if that has given no batch.

        Lightning makes its first iterators before it says which epoch they are for.
        """
        epoch = whole_number("epoch", epoch)
        with self._epochs.lock():
            left = self._epochs.running
            if left and left.epoch.earlier and not left.at_end and left.epoch.number < epoch:
                unseen = left.epoch.order.batches - left.batch
                warn(
                    f"epoch {left.epoch.number} was resumed on another number of ranks, and ends "
                    f"{counted(unseen, 'batch', 'batches')} early: a trainer that "
                    "counts batches itself must be told how many are left (see docs/trainers.md)"
                )
            self._restore(self._epochs.take_back())
            self._loader.set_epoch(epoch)
            self._epochs.redirect_latest()

    def __len__(self) -> int:
        schedule = self._schedule
        start, stop = shard_bounds(schedule.samples, *schedule.current_shard)
        return min(stop - start, len(schedule) * schedule.batch_size)

    def __iter__(self) -> Iterator[int]:
        with self._epochs.lock():
            self._loader._settle()
            epoch = self._schedule.epoch(self._epochs.next_epoch)
            self._restore(epoch.sampler)
        return map(int, epoch.order.positions)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._schedule.sampler is None:
            raise AttributeError(f"the loader's sampler has no attribute {name!r}")
        return getattr(self._schedule.sampler.given, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._loader, "sampler")

    def __repr__(self) -> str:
        return f"<the sampler of {self._loader!r}>"

    def _restore(self, snapshot: dict[str, Any]) -> None:
        if self._schedule.sampler is not None:
            self._schedule.sampler.restore(snapshot)


def sampler_of(loader: Any) -> LoaderSampler:
    """With any sampler but a `SequentialSampler`, Lightning's `overfit_batches` tries to make the
    loader anew as a DataLoader, and fails."""
    torch_data = sys.modules.get("torch.utils.data")
    return (_also_a(torch_data.SequentialSampler) if torch_data else LoaderSampler)(loader)


@functools.cache
def _also_a(base: type) -> type[LoaderSampler]:
    return type(LoaderSampler.__name__, (LoaderSampler, base), {"__module__": __name__})
