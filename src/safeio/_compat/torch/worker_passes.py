"""Lets the worker processes of a torch DataLoader count their passes together, with no lock.

Each worker has a copy of the loader, which may be thrown away after every pass over the data. So
the passes are counted in shared memory, where a worker writes only one word of its own.
"""

from __future__ import annotations

from typing import Any

from safeio._compat.torch.board import MOST_WORKERS, Board, Start
from safeio.errors import ConfigError


class WorkerPasses:
    """One worker's count. Its word has a tag in the upper half, and a count in the lower.

    Args:
        worker: From torch's `get_worker_info`.
    """

    def __init__(self, board: Board, start: Start, worker: Any) -> None:
        if worker.num_workers > MOST_WORKERS:
            raise ConfigError(f"num_workers must be at most {MOST_WORKERS:,}")
        self._board = board
        self._change = start.change
        self._worker = worker

    def join(self) -> int:
        """Count this pass as begun, and say how many began before it."""
        board, own = self._board, self._worker.id
        board.joins += 1
        base_seed = self._worker.seed - own  # The same in all the workers of a pass.
        tag = (base_seed + board.joins) % (2**32 - 1) + 1
        seen = self._seen()
        # A program that seeds torch alike before each pass repeats the tag.
        used = seen[own][1] if seen[own][0] == tag else 0
        joined = [count for other, count in seen if other == tag and count > used]
        count = max(joined) if joined else max(count for _, count in seen) + 1
        board.rows[own] = tag * 2**32 + count
        return count - 1

    def finished(self) -> int:
        """How many passes all the workers have finished."""
        seen = self._seen()[: self._worker.num_workers]
        return min(count if tag == self._change else 0 for tag, count in seen)

    def finish(self, passes: int) -> None:
        """This worker has finished the pass that followed so many."""
        self._board.rows[self._worker.id] = self._change * 2**32 + passes + 1

    def _seen(self) -> list[tuple[int, int]]:
        return [divmod(word, 2**32) for word in self._board.rows.tolist()]
