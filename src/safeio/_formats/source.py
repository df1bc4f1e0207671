"""What all sources have in common."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._base.stored import check_version
from safeio._outputs.batch import Batch, Sample
from safeio.errors import DataError

Shape = tuple[int | None, ...]

_PICKLE_VERSION = 1


class Blocks(NamedTuple):
    """Runs of neighbouring samples that are read as one, and so are shuffled together.

    Attributes:
        starts: Each block's first position, rising from 0.
        window: How many samples fit in memory at once. No block has more.
    """

    starts: NDArray[np.int64]
    window: int


class Source:
    """Random access to samples: the base of `RecordSource` and the others, not for subclassing.

    A source has `len()` and `source[i]`, pickles, and is safe across threads and fork.
    """

    def __init__(self, native: _core.Source, limits: Limits | None, **arguments: Any) -> None:
        """`arguments`, with `limits`, must open the same source again from any directory."""
        self._native = native
        self._limits = native_limits(limits)
        self._arguments = {**arguments, "limits": limits}
        self._stored = native.fields
        self._names = [field.name for field in self._stored]
        self._notices = Notices()
        self._notices.give(native.notices)

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of a sample's fields, in order."""
        return tuple(self._shapes(self._stored))

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, index: SupportsIndex) -> Sample:
        """One sample. An encoded image comes decoded and upright, as RGB uint8 of (H, W, 3)."""
        return self._sample(index)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _PICKLE_VERSION, "arguments": self._arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version("the pickled source", state["version"], _PICKLE_VERSION)
        type(self).__init__(self, **state["arguments"])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} samples: {', '.join(self.fields)}>"

    def _sample(self, index: SupportsIndex, *, channels: int = 3, exif: bool = True) -> Sample:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"position {position} is outside a source of {len(self):,} samples")
        position %= len(self)
        arrays, number, notices = self._native.read(position)
        if self._stored[0].encoded_image:
            try:
                arrays[0], more = _core.decode(arrays[0], channels, exif, False, self._limits)
            except DataError as error:
                vars(error).update(self._native.locate(position))
                raise
            notices += more
        self._notices.give(notices)
        values = dict(zip(self._names, (array[()] for array in arrays), strict=True))
        key = self._keys(np.array([position]), np.array([number]))[0]
        return Sample(self._finish_sample(values), key if isinstance(key, str) else int(key))

    def _read_batch(self, positions: NDArray[np.int64], threads: int) -> Batch:
        """The samples at `positions`, as they are stored. A bad one raises."""
        count = len(positions)
        pipeline = _core.Pipeline(self._native, None, count, 1)
        order: dict[str, Any] = {"own_rows": count, "batches": 1, "full": False, "first_place": 0}
        run = _core.Run(
            pipeline, positions=positions, **order, seed=0, epoch=0, first_batch=0, threads=threads
        )
        try:
            arrays, lengths, index, ids, pad, errors, notices = run.next()
        except DataError:
            # The engine's words are for a loader. The row itself says just what is wrong.
            self._native.read(int(positions[0]))
            raise
        finally:
            run.stop()
        if errors:
            raise errors[0]
        self._notices.give(notices)
        return self._batch(arrays, lengths, index, ids, pad)

    def _batch(
        self,
        arrays: list[Any],
        lengths: list[Any],
        index: NDArray[np.int64],
        ids: NDArray[np.int64],
        pad: int,
    ) -> Batch:
        """The batch that users see, given each native field's array and lengths."""
        values = dict(zip(self._names, arrays, strict=True))
        varying = {n: v for n, v in zip(self._names, lengths, strict=True) if v is not None}
        self._finish_batch(values, varying)
        return Batch(values, index, self._keys(index, ids), pad, varying)

    # The rest are for sources to override.

    def _shapes(self, fields: list[_core.Field]) -> dict[str, Shape]:
        """The names and sample shapes that users see, given the native ones."""
        return {f.name: tuple(None if side < 0 else side for side in f.shape) for f in fields}

    def _blocks(self) -> Blocks | None:
        """None if the samples cost the same in any order."""
        return None

    def _keys(
        self, index: NDArray[np.int64], ids: NDArray[np.int64]
    ) -> NDArray[np.int64] | list[str]:
        """The keys of the samples at `index`, whose native ids are `ids`."""
        return ids

    def _finish_sample(self, values: dict[str, Any]) -> dict[str, Any]:
        """Turn a sample's native fields into those that users see."""
        return values

    def _finish_batch(self, values: dict[str, Any], lengths: dict[str, Any]) -> None:
        """Turn a batch's native fields and lengths into those that users see, in place."""
