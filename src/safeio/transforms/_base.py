"""The base of all transforms."""

from __future__ import annotations

from collections.abc import Sequence

from safeio import _core


class Transform:
    """A description of a step. The loader runs it natively."""

    def _step(self) -> _core.Step:
        raise NotImplementedError


Transforms = Sequence[Transform]
