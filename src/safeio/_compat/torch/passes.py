"""The iterators of an `IterableDataset`, with the states that torchdata saves of them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from safeio._compat.torch.board import Board
from safeio._compat.torch.worker_errors import errors_kept_whole
from safeio._compat.torch.worker_passes import WorkerPasses
from safeio._loading.iterator import EpochIterator, Place, mapped
from safeio._loading.loader import Loader
from safeio._loading.order import Epoch, shard_bounds
from safeio._loading.state import load_state, save_state
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor
from safeio.errors import ConfigError

_PEEK = 3  # What a DataLoader asks of a worker by default, to give one batch.


class _Pass(Iterator[Any]):
    """One epoch, or a part of one. Not a generator, which an error would end."""

    _batches: EpochIterator

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __next__(self) -> Any:
        with errors_kept_whole():
            return self._batches.take(self._translate)

    def state_dict(self) -> dict[str, Any]:
        """It stays in its epoch when that is over, since torchdata starts the next one itself."""
        loader = self._loader
        return save_state(loader._schedule, self._batches.place, loader.epoch, loader._engine)

    def _translate(self, batch: Batch) -> Any:
        return mapped(self._loader._map_batch, batch._converted(as_tensor))


class WholePass(_Pass):
    """In the loader's own process."""

    def __init__(self, loader: Loader, batches: EpochIterator) -> None:
        super().__init__(loader)
        self._batches = batches

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        epochs = self._loader._epochs
        self._loader.load_state_dict(state)
        self._batches.close()
        place = epochs.resumed
        self._batches = epochs.begin_at(place) if place and place.at_end else epochs.begin()


class WorkerPass(_Pass):
    """One worker's stretch of an epoch's batches.

    A worker may last for just one pass, so it finds its epoch by the passes that were counted since
    the loader in the main process last moved.
    """

    def __init__(self, loader: Loader, board: Board, worker: Any) -> None:
        super().__init__(loader)
        start = board.catch_up()
        passes = WorkerPasses(board, start, worker)
        self._board, self._part = board, [worker.id, worker.num_workers]
        in_step = loader._schedule.shard is not None
        done = self._done = passes.finished() if in_step else passes.join()
        number = (start.epoch + done) % 2**64
        first, earlier = (0, ()) if done else (start.batch, board.deals(start))
        resumed = loader._epochs.resumed_in(number)
        if resumed and first and resumed.epoch.earlier == earlier:
            epoch = resumed.epoch
        else:
            epoch = loader._schedule.epoch(number, earlier, in_worker=True)
        begin, end = shard_bounds(epoch.order.batches - first, worker.id, worker.num_workers)

        def report(place: Place, exhausted: bool) -> None:
            # Lightning never asks past the last batch, but a peek reads ahead by a few.
            if in_step and (exhausted or (place.at_end and end - begin > _PEEK)):
                passes.finish(done)

        self._report = report  # Not a method, or a dropped pass would keep its threads.
        self._run(epoch, first + begin, first + end)

    def state_dict(self) -> dict[str, Any]:
        stop = self._batches.place.epoch.order.batches
        return {"loader": super().state_dict(), "stop": stop, "worker": self._part}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        loader = self._loader
        with errors_kept_whole():
            if state.get("worker") != self._part:
                raise ConfigError(
                    "the state was saved with another number of workers",
                    hint="use the same num_workers",
                )
            number, place = load_state(
                state["loader"], loader._schedule, loader._engine, in_worker=True
            )
        assert place is not None  # A pass always saves one.
        loader._epochs.resumed = None
        self._board.go_on_from(number, self._done)
        self._run(place.epoch, place.batch, min(state["stop"], place.epoch.order.batches))
        self._report(self._batches.place, self._batches.place.at_end)

    def _run(self, epoch: Epoch, first: int, stop: int) -> None:
        part = dataclasses.replace(epoch, order=dataclasses.replace(epoch.order, batches=stop))
        self._batches = self._loader._epochs.begin_at(Place(part, first), self._report)
