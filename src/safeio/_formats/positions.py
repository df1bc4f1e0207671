"""The arithmetic of views: which positions they take, and what becomes of blocks."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import whole_number
from safeio.errors import ConfigError

Positions = NDArray[np.int64]


class Blocks(NamedTuple):
    """Runs of neighbouring samples that are read as one, and so are shuffled together.

    Attributes:
        starts: Each block's first position, rising from 0.
        window: How many samples fit in memory at once. No block has more.
    """

    starts: Positions
    window: int

    @classmethod
    def fitting(cls, starts: Positions, samples: int, window: int) -> Blocks:
        """With the window widened to the largest block."""
        return cls(starts, max(window, int(np.diff(starts, append=samples).max(initial=1))))

    def of_subset(self, positions: Positions, samples: int) -> Blocks | None:
        """A block takes all of its memory however few of its samples are wanted."""
        if len(positions) == 0:
            return None
        block = np.searchsorted(self.starts, positions, "right") - 1
        starts = np.flatnonzero(np.diff(block, prepend=-1))
        stored = int(np.diff(self.starts, append=samples)[block[starts]].sum())
        return self.fitting(starts, len(positions), self.window * len(positions) // stored)


def chosen(positions: Any, samples: int) -> Positions:
    """From whole numbers, of which negative ones count from the end; a slice; or a mask."""
    if isinstance(positions, slice):
        return np.arange(samples)[positions]
    ordered = hasattr(positions, "__getitem__") or not hasattr(positions, "__iter__")
    try:
        array = np.asarray(positions if ordered or isinstance(positions, set) else list(positions))
    except ValueError:
        array = np.asarray(None)
    if array.dtype == bool and array.shape == (samples,):
        return np.flatnonzero(array)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise ConfigError(
            f"positions must be a list of whole numbers, a slice, or a mask of {samples:,} truths, "
            f"not {positions!r:.80}"
        )
    for position in (int(array.min()), int(array.max())) if array.size > 0 else ():
        if not -samples <= position < samples:
            raise ConfigError(f"position {position} is outside a source of {samples:,} samples")
    return array.astype(np.int64) % max(samples, 1)


def held_count(fraction: Any, samples: int) -> int:
    """At least one sample stays on each side."""
    if not isinstance(fraction, numbers.Real) or not 0 < float(fraction) < 1:
        raise ConfigError(
            f"fraction must be above 0 and below 1, not {fraction!r}",
            hint="split(0.1) gives nine tenths, and then one tenth",
        )
    if samples < 2:
        raise ConfigError(f"a split takes at least 2 samples, but the source has {samples}")
    return min(max(round(float(fraction) * samples), 1), samples - 1)


def held_out(samples: int, count: int, labels: NDArray[Any] | None, seed: Any) -> NDArray[np.bool_]:
    """Marks `count` samples, in which each label has its share to within one.

    A seed must always give the same ones, or a validation set would leak into training.
    """
    random = np.random.RandomState(divmod(whole_number("seed", seed, 0, 2**64 - 1), 2**32))
    order, held = random.permutation(samples), np.zeros(samples, bool)
    if labels is None:
        held[order[:count]] = True
        return held
    _, classes, sizes = np.unique(_as_classes(labels), return_inverse=True, return_counts=True)
    shares, remainders = np.divmod(sizes * count, samples)
    lucky = np.lexsort((random.permutation(len(sizes)), -remainders))[: count - shares.sum()]
    shares[lucky] += 1
    order = order[np.argsort(classes[order], kind="stable")]
    ranks = np.arange(samples) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held[order[ranks < np.repeat(shares, sizes)]] = True
    return held


def _as_classes(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.size != len(labels):
        raise ConfigError(f"stratify takes one label a sample, but these have {labels[0].size}")
    if labels.dtype.kind == "f" and len(odd := labels[np.nan_to_num(labels) % 1 != 0]):
        raise ConfigError(f"stratify takes labels that are classes, but one is {odd[0]}")
    return labels.reshape(-1)
