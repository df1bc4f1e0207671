"""Draws an epoch's positions from a user's sampler, in a way that can be repeated."""

from __future__ import annotations

import base64
import contextlib
import itertools
import operator
import random
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._base.locks import ProcessLock
from safeio._loading.distributed import own_shard
from safeio.errors import ConfigError

_BATCHES_HINT = "pass the sampler itself, not a BatchSampler or a mask"

_SURVEYED = 32

_global_generators_lock = ProcessLock()


def checked_sampler(sampler: Any) -> Sampler:
    try:
        len(sampler)
        usable = hasattr(sampler, "__iter__") and not isinstance(sampler, str | bytes)
    except (TypeError, NotImplementedError):
        usable = False
    if not usable:
        raise ConfigError(
            f"sampler must be an iterable with a len(), not {type(sampler).__name__}",
            hint="pass a list, an array, or one of torch's samplers",
        )
    return Sampler(sampler)


class Sampler:
    """Any sized iterable of positions."""

    def __init__(self, given: Any, rank: int = 0) -> None:
        self.given = given
        self._rank = rank

    def rank(self) -> int:
        """Which rank it draws for: 0 in a lone process. A copy in a spawned worker remembers.

        The sampler's own word counts, since the ranks that split one model need the same batches.
        """
        rank, world_size = own_shard()
        if world_size > 1:
            told = getattr(self.given, "rank", None)
            self._rank = told if isinstance(told, int) and 0 <= told < world_size else rank
        return self._rank

    def __len__(self) -> int:
        return len(self.given)

    def set_epoch(self, epoch: int) -> None:
        if hasattr(self.given, "set_epoch"):
            self.given.set_epoch(epoch)

    def draw(self, seed: int, *, reseed: bool = False) -> NDArray[np.int64]:
        """The global generators run from `seed` meanwhile, and are then put back as they were.

        `reseed` starts the sampler's own generator from `seed` too. It is for a copy in a worker
        process, which would otherwise draw the same in every epoch.
        """
        if reseed and self._generator is not None:
            self._generator.manual_seed(seed)
        with _global_generators_from(seed):
            drawn = self.given if hasattr(self.given, "__array__") else list(self.given)
        if isinstance(drawn, list) and drawn and np.ndim(drawn[0]) > 0:
            raise ConfigError("sampler must give single positions, not lists", hint=_BATCHES_HINT)
        positions = np.asarray(drawn)
        if positions.ndim != 1 or (positions.size > 0 and positions.dtype.kind not in "iu"):
            raise ConfigError(
                f"sampler must give whole-number positions, not {positions.dtype} of shape "
                f"{positions.shape}",
                hint=_BATCHES_HINT,
            )
        if len(positions) != len(self):
            raise ConfigError(
                f"sampler gave {len(positions):,} positions, but its len() is {len(self):,}"
            )
        return positions.astype(np.int64)

    def first_positions(self, samples: int) -> list[int] | None:
        """A few that it gives, if they can be known without a draw, which might use it up."""
        given, torch_data = self.given, sys.modules.get("torch.utils.data")
        if torch_data and type(given) is torch_data.SubsetRandomSampler:
            given = given.indices
        elif torch_data and type(given) is torch_data.WeightedRandomSampler:
            given = given.weights.nonzero()[:_SURVEYED, 0]
        if not (type(given) in (list, tuple, range, set, frozenset) or hasattr(given, "__array__")):
            return None
        try:
            first = [operator.index(position) for position in itertools.islice(given, _SURVEYED)]
        except TypeError:  # Bad positions are reported when they are drawn.
            return None
        return [position for position in first if 0 <= position < samples] or None

    def snapshot(self) -> dict[str, Any]:
        """What the next draw depends on, as far as torch's conventions tell. It is JSON-safe."""
        state: dict[str, Any] = {}
        epoch = getattr(self.given, "epoch", None)
        if isinstance(epoch, int | np.integer):
            state["epoch"] = int(epoch)
        if self._generator is not None:
            packed = zlib.compress(self._generator.get_state().numpy().tobytes())
            state["generator"] = base64.b64encode(packed).decode()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        try:
            if "epoch" in state:
                self.set_epoch(int(state["epoch"]))
            if "generator" in state and self._generator is not None:
                raw = np.frombuffer(zlib.decompress(base64.b64decode(state["generator"])), np.uint8)
                self._generator.set_state(sys.modules["torch"].from_numpy(raw.copy()))
        except (TypeError, ValueError, RuntimeError, zlib.error) as error:
            raise ConfigError(f"the state's entry 'sampler' is damaged: {error}") from None

    @property
    def _generator(self) -> Any:
        torch, generator = sys.modules.get("torch"), getattr(self.given, "generator", None)
        return generator if torch and isinstance(generator, torch.Generator) else None


@contextlib.contextmanager
def _global_generators_from(seed: int) -> Iterator[None]:
    with _global_generators_lock(), contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            generator = torch.default_generator  # Not torch.manual_seed, which seeds the GPUs too.
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield
