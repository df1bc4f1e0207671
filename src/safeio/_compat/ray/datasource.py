"""The read tasks. Ray may change `ReadTask` and `BlockMetadata` in any minor version."""

from __future__ import annotations

import dataclasses
import functools
import io
import itertools
import math
import pickle
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import ray
from ray.cloudpickle import CloudPickler
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata

from safeio._compat.ray.rows import check_fields, to_table
from safeio._formats.source import Source
from safeio._loading.distributed import torch_seed
from safeio._loading.loader import Loader
from safeio._loading.order import share_order
from safeio.errors import ConfigError

_LARGEST_INLINE = 100_000  # Bytes that each task may carry itself.


class SafeioDatasource(Datasource):  # type: ignore[misc]
    def __init__(self, source: Source, batch_size: int, options: dict[str, Any]) -> None:
        super().__init__()
        seed = options.get("seed")
        options = {**options, "seed": torch_seed() if seed is None else seed, "shard": (0, 1)}
        with Loader(source, batch_size, **options) as loader:  # Bad arguments are refused here.
            check_fields(loader)
            fields = loader._engine.pipeline.fields
        self._rows, self._skips = len(source), options.get("on_error") == "skip"
        self._row_bytes = None
        if not any(-1 in f.shape for f in fields if f.name not in source._text):
            self._row_bytes = 8 + sum(abs(math.prod(f.shape)) * f.dtype.itemsize for f in fields)
        self._block_starts = blocks.starts if (blocks := source._blocks()) else None
        self._job = _Job.of(source, loader.batch_size, options)

    def get_name(self) -> str:
        return "Safeio"

    def estimate_inmemory_data_size(self) -> int | None:
        return self._row_bytes and self._row_bytes * self._rows

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[Any]:
        self._job, tasks = self._job.shared(), []
        for start, stop in itertools.pairwise(self._cuts(parallelism)):
            rows = stop - start
            if per_task_row_limit is not None:
                rows = min(rows, per_task_row_limit)
            metadata = BlockMetadata(
                num_rows=None if self._skips else rows,
                size_bytes=self._row_bytes and self._row_bytes * rows,
                exec_stats=None,
                input_files=None,
            )
            read = functools.partial(
                self._job.tables, start, stop if self._skips else start + rows, rows
            )
            tasks.append(ReadTask(read, metadata))
        return tasks

    def _cuts(self, parallelism: int) -> list[int]:
        """Where there are blocks enough, no two tasks read the same one."""
        count, starts = max(min(parallelism, self._rows), 1), self._block_starts
        cuts = np.arange(count) * self._rows // count
        if starts is not None and len(starts) >= count:
            cuts = starts[np.arange(count) * len(starts) // count]
        return sorted({*cuts.tolist(), self._rows})


@dataclasses.dataclass(frozen=True)
class _Job:
    """What all tasks have in common. A process opens it once, however many of them it runs.

    Attributes:
        packed: The pickled source and options, or a reference to them in Ray's object store.
    """

    name: str
    batch_size: int
    packed: Any = dataclasses.field(compare=False)

    @classmethod
    def of(cls, source: Source, batch_size: int, options: dict[str, Any]) -> _Job:
        try:
            _WithIndexes(file := io.BytesIO()).dump((source, options))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise ConfigError(
                f"the source and the transforms must pickle to reach Ray's workers: {error}",
                hint="open files and locks in __getitem__ or in the function, not before",
            ) from error
        return cls(uuid.uuid4().hex, batch_size, file.getvalue())

    def shared(self) -> _Job:
        """A large one goes to each machine once, and not with each task."""
        is_large = isinstance(self.packed, bytes) and len(self.packed) > _LARGEST_INLINE
        if is_large and ray.is_initialized():
            return dataclasses.replace(self, packed=ray.put(self.packed))
        return self

    def tables(self, start: int, stop: int, most: int) -> Iterator[Any]:
        """At most so many rows. Their random choices are those of their places in a whole epoch."""
        source, options = _opened(self)
        size, seed = self.batch_size, options["seed"]
        batches = -(-(stop - start) // size)
        order = share_order(np.arange(start, stop), start, batches, size, "partial", seed, 0)
        with Loader(source, size, **options) as loader:
            for batch in loader._delivery.run(order):
                if rows := min(len(batch.index) - batch.pad, most):
                    yield to_table(batch, rows)
                if (most := most - rows) == 0:
                    return


@functools.lru_cache(maxsize=1)
def _opened(job: _Job) -> Any:
    return pickle.loads(job.packed if isinstance(job.packed, bytes) else ray.get(job.packed))


class _WithIndexes(CloudPickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        reduced = obj._reduce_with_index() if isinstance(obj, Source) else None
        return reduced or super().reducer_override(obj)
