"""What sources and loaders hand out."""

from __future__ import annotations

import copy
import dataclasses
import functools
import reprlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio._outputs.csr import CSR
from safeio._outputs.tensors import as_tensor


def _is_text(value: Any) -> bool:
    """Whether it is a field of strings, and not one of views."""
    return isinstance(value, list) and all(isinstance(row, str | bytes) for row in value[:1])


class _Fields:
    """Values that unpack in order, and that can be had by name or by number."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    @property
    def fields(self) -> tuple[str, ...]:
        """The names, in order."""
        return tuple(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values.values())

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __getitem__(self, field: str | int | slice) -> Any:
        if not isinstance(field, str):
            return tuple(self)[field]
        if field not in self._values:
            raise KeyError(f"no field {field!r}; there are {', '.join(map(repr, self._values))}")
        return self._values[field]

    def __repr__(self) -> str:
        def describe(value: Any) -> str:
            if _is_text(value):
                return reprlib.repr(value)
            if isinstance(value, list):
                return f"[{', '.join(map(describe, value))}]"
            shape = tuple(getattr(value, "shape", ()))
            return f"{getattr(value, 'dtype', '')}{list(shape)}" if shape else str(value)

        parts = ", ".join(f"{name}={describe(value)}" for name, value in self._values.items())
        return f"{type(self).__name__}({parts})"


class Sample(_Fields):
    """One sample of a source. It unpacks into its fields, and gives them by name.

    Attributes:
        key: The record's own id, or its position where the format has no ids.
    """

    def __init__(self, values: dict[str, Any], key: int | str) -> None:
        super().__init__(values)
        self.key = key


Sequence.register(Sample)  # So that torch's default_collate stacks samples field by field.


# Lightning and FSDP cast the tensors inside a dataclass, and leave the rest of it as it is.
@dataclasses.dataclass(init=False, repr=False, eq=False)
class Batch(_Fields):
    """A batch. It unpacks into its fields, gives them by name, and owns their memory.

    Under `Views`, a field that has a role is a list with an array for each view. A field of
    strings is a list of them, whatever the output and the device.

    Attributes:
        index: Each row's position in the source.
        key: Each row's own id: an int64 array, or a list where the ids are names.
        pad: How many trailing rows are only filler.
        lengths: For each field of varying length, each row's length before zeros were added.
    """

    values: dict[str, Any]
    index: NDArray[np.int64]
    key: NDArray[np.int64] | list[str]
    pad: int
    lengths: dict[str, Any]

    def __init__(
        self,
        values: dict[str, Any],
        index: NDArray[np.int64],
        key: NDArray[np.int64] | list[str],
        pad: int,
        lengths: dict[str, Any],
    ) -> None:
        super().__init__(values)
        self.index = index
        self.key = key
        self.pad = pad
        self.lengths = lengths

    @property
    def sizes(self) -> Any:
        """With `pad_to`, each row's own (height, width), as int64 of (B, 2). Otherwise None."""
        for lengths in self.lengths.values():
            if (lengths[0] if isinstance(lengths, list) else lengths).ndim == 2:
                return lengths
        return None

    def as_dict(self) -> dict[str, Any]:
        """The fields alone, in order, as a plain dict."""
        return dict(self._values)

    def pin_memory(self) -> Batch:
        """A copy with torch tensors in pinned memory, as `DataLoader(pin_memory=True)` asks for."""
        return self._converted(lambda name, array: as_tensor(name, array).pin_memory())

    def to(self, device: Any, non_blocking: bool = False) -> Batch:
        """The batch as torch tensors on `device`, as trainers ask for. `lengths` stay behind."""

        def move(name: str, array: Any) -> Any:
            return as_tensor(name, array).to(device=device, non_blocking=non_blocking)

        return self._converted(move, lengths=False)

    def _converted(self, convert: Callable[[str, Any], Any], *, lengths: bool = True) -> Batch:
        """The same batch with `convert(name, array)` in place of each array of each field."""

        def one(name: str, value: Any) -> Any:
            if _is_text(value):
                return value
            if isinstance(value, list):
                return [convert(name, view) for view in value]
            if isinstance(value, CSR):
                return value._converted(functools.partial(convert, name))
            return convert(name, value)

        def each(arrays: dict[str, Any]) -> dict[str, Any]:
            return {name: one(name, value) for name, value in arrays.items()}

        batch = copy.copy(self)
        batch._values = each(self._values)
        if lengths:
            batch.lengths = each(self.lengths)
        return batch


# A dataclass's fields must be named as its arguments are, but pickles hold this one as `_values`.
Batch.values = property(  # type: ignore[assignment]
    lambda batch: batch._values, lambda batch, values: setattr(batch, "_values", values)
)
