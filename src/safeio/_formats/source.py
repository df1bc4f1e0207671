"""What all sources have in common, and the views that any of them gives."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import as_list, flag, one_of
from safeio._base.limits import Limits, native_limits
from safeio._base.notices import Notices
from safeio._base.stored import check_version
from safeio._base.wording import counted
from safeio._formats.label_field import decoded, read_labels
from safeio._formats.positions import Blocks as Blocks
from safeio._formats.positions import Positions, chosen, held_count, held_out
from safeio._outputs.batch import Batch, Sample
from safeio._storage.cache import CacheDir
from safeio._storage.terms import Terms, fetched_cache
from safeio._storage.urls import is_url
from safeio.errors import DataError, printable

Shape = tuple[int | None, ...]

_PICKLE_VERSION = 1
_view_positions: weakref.WeakKeyDictionary[DataError, int] = weakref.WeakKeyDictionary()


def position_of(error: DataError) -> int | None:
    """A bad sample's position in the source that was read. Under a view, that is not its record."""
    return _view_positions.get(error, error.record)


class Source:
    """Random access to samples: the base of `RecordSource` and the others, not for subclassing.

    A source has `len()` and `source[i]`, pickles, and is safe across threads and fork.
    """

    _text: tuple[str, ...] = ()  # The fields whose bytes are delivered as strings.
    _runs_python = False  # If so, a sample may differ from read to read, and it may not pickle.
    _parts: Sequence[Source] = ()  # The sources that it is a view of.
    _terms = Terms()  # With the cache that it or a loader of it was given.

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

    def subset(self, positions: Any) -> SubsetSource:
        """A view of the samples at `positions`: whole numbers in any order, a slice or a mask."""
        return SubsetSource(self, positions)

    def split(
        self, fraction: float, *, stratify: bool = False, seed: int = 0
    ) -> tuple[SubsetSource, SubsetSource]:
        """Two views: the rest, and then a random `fraction` of the samples. Both keep their order.

        With `stratify`, each label is split in that proportion. A seed always gives the same split.
        """
        count = held_count(fraction, len(self))
        labels = self._all_labels() if flag("stratify", stratify) else None
        held = held_out(len(self), count, labels, seed)
        return self.subset(~held), self.subset(held)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _PICKLE_VERSION, "arguments": self._arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version("the pickled source", state["version"], _PICKLE_VERSION)
        type(self).__init__(self, **state["arguments"])

    def __repr__(self) -> str:
        parts = [", ".join(self.fields)]
        if classes := getattr(self, "classes", ()):
            parts.append(counted(len(classes), "class", "classes"))
        if origin := self._origin():
            parts.append(f"from {origin}")
        what = f"{type(self).__name__} of {counted(len(self), 'sample')}"
        return printable(f"<{what}: {'; '.join(parts)}>")

    def _sample(self, index: SupportsIndex, *, channels: int = 3, exif: bool = True) -> Sample:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"position {position} is outside a source of {len(self):,} samples")
        position %= len(self)
        try:
            arrays, number, notices = self._read_stored(position)
        except DataError as error:
            self._trace([error])
            raise
        if self._stored[0].encoded_image:
            try:
                self._fit_to_image(position, arrays, exif)
                arrays[0], more = _core.decode(arrays[0], channels, exif, False, self._limits)
            except DataError as error:
                vars(error).update(self._native.locate(position))
                self._trace([error])
                raise
            notices += more
        self._notices.give(notices)
        values: dict[str, Any] = dict(zip(self._names, (a[()] for a in arrays), strict=True))
        values.update({name: decoded(values[name]) for name in self._text})
        key = self._keys(np.array([position]), np.array([number]))[0]
        return Sample(self._finish_sample(values), key if isinstance(key, str) else int(key))

    def _read_stored(self, position: int) -> tuple[list[Any], int, list[tuple[str, str]]]:
        if self._terms.cache is None:
            return self._native.read(position)
        with self._terms.applied():
            return self._native.read(position)

    def _read_batch(self, positions: NDArray[np.int64], threads: int) -> Batch:
        """The samples at `positions`, as they are stored. A bad one raises."""
        count = len(positions)
        pipeline = _core.Pipeline(self._native, None, count, 1)
        order: dict[str, Any] = {"own_rows": count, "batches": 1, "full": False, "first_place": 0}
        order |= {"seed": 0, "epoch": 0, "first_batch": 0}
        with Terms(None, self._terms.cache, self._gathers()).applied():
            run = _core.Run(pipeline, positions=positions, **order, threads=threads)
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
        for name in self._text:
            if name in varying:  # Otherwise it has a role, and its paths have become pixels.
                rows = zip(values[name], varying.pop(name).tolist(), strict=True)
                values[name] = [decoded(row[:length]) for row, length in rows]
        self._finish_batch(values, varying)
        return Batch(values, index, self._keys(index, ids), pad, varying)

    def _trace(self, errors: Iterable[DataError]) -> None:
        """Makes a view's errors name the underlying records. `position_of` knows the positions."""
        for error in errors if self._parts else ():
            if error.record is not None and error not in _view_positions:
                _view_positions[error] = error.record
                error.record = self._record(error.record)

    # The rest are for sources to override.

    def _record(self, position: int) -> int:
        return position

    def _reduce_with_index(self) -> tuple[Any, ...] | None:
        """As `__reduce__`, for a copy that need not index the data again. Only this release opens
        it. None if the usual pickle serves."""
        return None

    def _marks(self, position: int) -> list[NDArray[Any]]:
        """What a saved state knows a sample by."""
        return self._native.read(position)[0]

    def _native_for(self, pixels: Collection[int]) -> _core.Source:
        """What a loader reads if the fields with these numbers are to be images or masks."""
        return self._native

    def _use_cache(self, folder: CacheDir) -> None:
        """A loader names its `cache_dir`, before it asks anything else of the source."""
        for part in self._parts:
            part._use_cache(folder)
        if self._is_remote():
            self._terms = Terms(cache=fetched_cache(folder, self._files()))

    def _files(self) -> list[str]:
        return as_list(self._arguments.get("path", ()))

    def _is_remote(self) -> bool:
        return any(map(is_url, self._files()))

    def _gathers(self) -> bool:
        """Whether its ranges are to be fetched in large requests, and shuffled by blocks."""
        return self._is_remote()

    def _origin(self) -> str:
        """Where the samples come from, in a few words."""
        first, *others = self._files() or [""]
        return f"{first} and {counted(len(others), 'more file')}" if others else str(first)

    def _all_labels(self) -> NDArray[Any]:
        """Every sample's label, or -1 for a bad sample. Unless it lists them, it reads them all."""
        if hasattr(self, "labels"):
            listed: NDArray[Any] = self.labels("skip")
            return listed
        return read_labels(self._native, self.fields, self._text)

    def _roles(self) -> dict[str, str]:
        """The roles that fields have unless a loader says otherwise."""
        return {}

    def _fit_to_image(self, position: int, arrays: list[Any], exif: bool) -> None:
        """Puts a sample's targets in the pixels of its image, in place, as a loader does."""

    def _shapes(self, fields: list[_core.Field]) -> dict[str, Shape]:
        """The names and sample shapes that users see, given the native ones."""
        shapes = {f.name: tuple(None if side < 0 else side for side in f.shape) for f in fields}
        return shapes | dict.fromkeys(self._text, ())

    def _blocks(self) -> Blocks | None:
        """None if the samples cost the same in any order."""
        return None

    def _mixes_first(self) -> bool:
        """Whether a user's seed is promised an order that mixes the blocks of all ranks."""
        return False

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


class View(Source):
    """The samples of `parts` one after the other or, with `positions`, those that it picks."""

    def __init__(
        self, parts: Sequence[Source], positions: Positions | None, /, **arguments: Any
    ) -> None:
        self._parts, self._positions = parts, positions
        self._starts = np.cumsum([0, *map(len, parts)])
        self._text = parts[0]._text
        self._terms = next((part._terms for part in parts if part._terms.cache), Terms())
        self._runs_python = any(part._runs_python for part in parts)
        limits = Limits(
            **{name: max(getattr(part._limits, name) for part in parts) for name in vars(Limits())}
        )
        natives = [part._native for part in parts]
        super().__init__(_core.memory.view(natives, positions, native_limits(limits)), limits)
        self._arguments = arguments
        self.classes: list[str] = next(filter(None, (getattr(p, "classes", []) for p in parts)), [])
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def labels(self, on_error: Literal["raise", "skip"] = "raise") -> NDArray[Any]:
        """Every sample's label. With `on_error="skip"`, one that cannot be read is -1."""
        one_of("on_error", on_error, ("raise", "skip"))
        each = [part._all_labels() for part in self._parts]
        if each[0].ndim == 2:  # Labels of varying length are padded.
            width = max(labels.shape[1] for labels in each)
            each = [np.pad(labels, [(0, 0), (0, width - labels.shape[1])]) for labels in each]
        labels = np.concatenate(each)[slice(None) if self._positions is None else self._positions]
        if on_error == "raise" and len(labels):
            for position in np.flatnonzero((labels == -1).reshape(len(self), -1).all(axis=1)):
                try:
                    self._native.read(int(position))
                except DataError as error:
                    self._trace([error])
                    raise
        return labels

    def _find(self, index: Any) -> tuple[Any, Any]:
        """The parts that have the samples at `index`, and their positions in them."""
        joined = index if self._positions is None else self._positions[index]
        part = np.searchsorted(self._starts, joined, "right") - 1
        return part, joined - self._starts[part]

    def _record(self, position: int) -> int:
        part, inner = self._find(position)
        record: int = self._parts[part]._record(int(inner))
        return record

    def _marks(self, position: int) -> list[NDArray[Any]]:
        part, inner = self._find(position)
        marks: list[NDArray[Any]] = self._parts[part]._marks(int(inner))
        return marks

    def _native_for(self, pixels: Collection[int]) -> _core.Source:
        natives = [part._native_for(pixels) for part in self._parts]
        if all(native is part._native for native, part in zip(natives, self._parts, strict=True)):
            return self._native
        return _core.memory.view(natives, self._positions, self._limits)

    def _files(self) -> list[str]:
        return [file for part in self._parts for file in part._files()]

    def _is_remote(self) -> bool:
        return any(part._is_remote() for part in self._parts)

    def _gathers(self) -> bool:
        remote = [part._gathers() for part in self._parts if part._is_remote()]
        return bool(remote) and all(remote)

    def _shapes(self, fields: list[_core.Field]) -> dict[str, Shape]:
        return self._parts[0]._shapes(fields)

    def _keys(
        self, index: NDArray[np.int64], ids: NDArray[np.int64]
    ) -> NDArray[np.int64] | list[str]:
        part, inner = self._find(index)
        ids = ids ^ inner ^ index  # See view_source.h.
        if len(self._parts) == 1:
            return self._parts[0]._keys(inner, ids)
        keys = np.empty(len(index), object)
        for number in np.unique(part).tolist():
            own = part == number
            keys[own] = list(self._parts[number]._keys(inner[own], ids[own]))
        if self._has_named_keys:
            return list(map(str, keys))
        return np.array(keys.tolist(), np.int64 if keys.max(initial=0) < 2**63 else np.uint64)

    @functools.cached_property
    def _has_named_keys(self) -> bool:
        none = np.empty(0, np.int64)
        return any(isinstance(part._keys(none, none), list) for part in self._parts)

    def _roles(self) -> dict[str, str]:
        return {name: role for part in self._parts for name, role in part._roles().items()}

    def _fit_to_image(self, position: int, arrays: list[Any], exif: bool) -> None:
        part, inner = self._find(position)
        self._parts[part]._fit_to_image(int(inner), arrays, exif)

    def _finish_sample(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._parts[0]._finish_sample(values)

    def _finish_batch(self, values: dict[str, Any], lengths: dict[str, Any]) -> None:
        self._parts[0]._finish_batch(values, lengths)


class SubsetSource(View):
    """Some of a source's samples, from `subset` or `split`. Errors name the source's own records.

    Attributes:
        source: What it is a view of.
        positions: Each sample's position in that.
    """

    def __init__(self, source: Source, positions: Any) -> None:
        self.source, self.positions = source, chosen(positions, len(source))
        self.positions.flags.writeable = False
        super().__init__([source], self.positions, source=source, positions=self.positions)

    def _blocks(self) -> Blocks | None:
        blocks = self.source._blocks()
        return blocks and blocks.of_subset(self.positions, len(self.source))

    def _origin(self) -> str:
        return self.source._origin()
