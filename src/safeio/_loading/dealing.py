"""What is left of an epoch when the number of ranks changes in the middle of it.

Every rank has taken as many rows from the front of its share. What they have left, joined in the
order of the ranks, is cut into the shares of the next world, and that can happen again. So a list
of `Deals` tells any share, with no record of the positions.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from safeio._loading.order import Deals

MOST_DEALS = 1000


def samples_left(samples: int, batch_size: int, deals: Deals) -> int:
    """No deal has reached the end of its epoch, so all its batches were full."""
    return samples - batch_size * sum(world_size * batches for world_size, batches in deals)


def places_left(
    start: int, stop: int, samples: int, batch_size: int, deals: Deals
) -> NDArray[np.int64]:
    """Where a stretch of what is left lies in the joined shares of the first world. They rise."""
    places, left = np.arange(start, stop), samples_left(samples, batch_size, deals)
    for world_size, batches in reversed(deals):
        places += (owners(places, left, world_size) + 1) * (batches * batch_size)
        left += world_size * batches * batch_size
    return places


def owners(places: NDArray[np.int64], samples: int, world_size: int) -> NDArray[np.int64]:
    """The rank whose `shard_bounds` hold each place."""
    base, extra = divmod(samples, world_size)
    in_a_longer_share = places < extra * (base + 1)
    return np.where(in_a_longer_share, places // (base + 1), (places - extra) // max(base, 1))
