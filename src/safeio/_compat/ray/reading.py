"""The arguments of `safeio.ray.read`. Ray is imported only once it is called."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

from safeio._base.arguments import whole_number
from safeio._base.optional import import_extra
from safeio._base.wording import quoted
from safeio._formats.source import Source
from safeio.errors import ConfigError

_ALL_ROWS = "leave it out: Ray deals the rows among its tasks, and each comes once"
_ARROW = "leave it out: rows come as Arrow tables, which the dataset's map_batches converts"
_REFUSED = {
    "shuffle": "call the dataset's random_shuffle",
    "sampler": "pass source.subset(positions)",
    "shard": _ALL_ROWS,
    "last_batch": _ALL_ROWS,
    "output": _ARROW,
    "device": _ARROW,
    "map_batch": _ARROW,
    "pad_to": "pass batch_size=1, with which each image keeps its own size",
}


def read(
    source: Source,
    batch_size: int,
    *,
    num_cpus: float | None = None,
    concurrency: int | None = None,
    override_num_blocks: int | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **loader_options: Any,
) -> Any:
    """A `ray.data.Dataset` with a row for each sample: its fields, and its `key`.

    A row has the bytes that an unshuffled `Loader` gives it in epoch 0, however many tasks there
    are and however often one is tried.

    Args:
        source: Every machine must reach its files by the same paths or URLs.
        batch_size: How many rows a task makes at once.
        num_cpus: What each task reserves, and its number of threads. By default `threads`, or 1.
        concurrency, override_num_blocks, ray_remote_args: As for `ray.data.read_datasource`.
        loader_options: Those of `Loader` that say what a row holds, such as `transforms`.
    """
    for name in loader_options.keys() & _REFUSED:
        if (value := loader_options.pop(name)) is not None and value is not False:
            raise ConfigError(f"safeio.ray.read takes no {name}", hint=_REFUSED[name])
    remote = dict(ray_remote_args or {})
    reserved = remote.pop("num_cpus", None)
    num_cpus = reserved if num_cpus is None else num_cpus
    if not (
        num_cpus is None or (isinstance(num_cpus, numbers.Real) and 0 <= float(num_cpus) < math.inf)
    ):
        raise ConfigError(f"num_cpus must be a number of at least 0, not {quoted(num_cpus)}")
    threads = loader_options.get("threads")
    if threads is None:
        threads = max(math.ceil(num_cpus or 1), 1)
    threads = whole_number("threads", threads, 1)

    data = import_extra("ray.data", "ray", "safeio.ray.read")
    from safeio._compat.ray.datasource import SafeioDatasource

    return data.read_datasource(
        SafeioDatasource(source, batch_size, {**loader_options, "threads": threads}),
        num_cpus=threads if num_cpus is None else num_cpus,
        concurrency=concurrency,
        override_num_blocks=override_num_blocks,
        ray_remote_args=remote or None,
    )
