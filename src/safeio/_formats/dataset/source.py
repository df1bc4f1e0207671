"""Any object with `__len__` and `__getitem__` as a source."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import whole_number
from safeio._base.cpus import default_threads
from safeio._base.limits import Limits, native_limits
from safeio._formats.dataset.items import Gate, Supply, by_field, forms_of
from safeio._formats.forms import Form, Kind
from safeio._formats.source import Source
from safeio.errors import ConfigError

_PROBES, _MOST_PROBES = 8, 64
_BUSY_THREADS, _MOST_THREADS = 8, 64


class DatasetSource(Source):
    """A dataset of your own. Its `__getitem__` runs on I/O threads, and all the rest natively.

    An item is a dict, or a tuple (`data`, `label`), of encoded bytes, PIL images, arrays, numbers
    and strings. Encoded bytes are by far the fastest. A few items are read now, for the fields.

    Args:
        dataset: Anything with `__len__` and `__getitem__`.
        threads: How many calls may run at once. Pass 1 if the dataset is not safe across threads.
            By default there are more, the longer a call waits.
        shapes: For arrays whose size varies though the first few agree: the field's shape, with
            None for such a side, as in {"boxes": (None, 4)}.
        limits: Ceilings on what the input may claim.

    Attributes:
        dataset: As it was given.
        classes: The dataset's own `classes`, if it has any.
    """

    _runs_python = True

    def __init__(
        self,
        dataset: Any,
        *,
        threads: int | None = None,
        shapes: Mapping[str, Sequence[int | None]] | None = None,
        limits: Limits | None = None,
    ) -> None:
        _require_dataset(dataset)
        if threads is not None:
            threads = whole_number("threads", threads, 1, 1024)
        if shapes is not None and not isinstance(shapes, Mapping):
            raise ConfigError(f"shapes must map fields to shapes, not {shapes!r}")
        self.dataset, self._size, self._gate = dataset, len(dataset), Gate(threads)
        own = getattr(dataset, "classes", ())
        self.classes = list(map(str, own)) if isinstance(own, list | tuple | np.ndarray) else []
        self._limits = native_limits(limits)
        items, self._threads = self._probe()
        self._threads = threads or self._threads
        self._forms = forms_of(items, shapes or {})
        self._text = tuple(name for name, form in self._forms.items() if form.kind is Kind.TEXT)
        native = self._open(self._forms)
        super().__init__(native, limits, dataset=dataset, threads=threads, shapes=shapes)

    def _probe(self) -> tuple[list[dict[str, Any]], int]:
        """Some items from all over, and how many threads would keep the processors busy."""
        items, waits = [], []
        spread = np.linspace(0, self._size - 1, min(self._size, _MOST_PROBES)).astype(int).tolist()
        step = max(len(spread) // _PROBES, 1)
        for position in (at for start in range(step) for at in spread[start::step]):
            wall, busy = time.perf_counter(), time.thread_time()
            try:
                items.append(by_field(self.dataset[position]))
            except Exception:
                continue  # The loader says so, when it gets there.
            # Waits that are shorter than native work on a sample need no more threads.
            waits.append((time.perf_counter() - wall) / max(time.thread_time() - busy, 2e-4))
            if len(items) == _PROBES:
                break
        if not items:
            self._open({"data": Form(Kind.FILE)}, 1).read(0)
            raise ConfigError("the dataset's items cannot be read, but for a second try")
        threads = min(default_threads(), _BUSY_THREADS) * max(statistics.median(waits), 1)
        return items, int(np.clip(round(threads), 2, _MOST_THREADS))

    def _open(self, forms: dict[str, Form], threads: int | None = None) -> _core.Source:
        return _core.memory.dataset(
            Supply(self.dataset, forms, self._gate),
            os.fsencode(f"{type(self.dataset).__name__}.__getitem__"),
            self._size,
            [form.native(name, first=not i) for i, (name, form) in enumerate(forms.items())],
            threads or self._threads,
            self._limits,
        )

    def _native_for(self, pixels: Collection[int]) -> _core.Source:
        paths = {self._names[field] for field in pixels}.intersection(self._text)
        return (
            self._open(self._forms | dict.fromkeys(paths, Form(Kind.FILE)))
            if paths
            else self._native
        )

    def _all_labels(self) -> NDArray[Any]:
        """torchvision's datasets list their labels, which spares reading every item."""
        for name in ("targets", "labels"):
            listed = getattr(self.dataset, name, None)
            if listed is not None and hasattr(listed, "__len__") and len(listed) == len(self):
                return np.asarray(listed)
        return super()._all_labels()

    def _origin(self) -> str:
        return f"a {type(self.dataset).__name__}"


def _require_dataset(dataset: Any) -> None:
    kind = type(dataset)
    if isinstance(dataset, str | bytes | os.PathLike) or hasattr(dataset, "columns"):
        hint = "safeio.TableSource reads tables, and safeio.FolderSource folders"
    elif isinstance(dataset, Mapping) and 0 not in dataset:
        hint = "safeio.TableSource reads a dict of columns; of a dict of splits, pass one"
    elif not (hasattr(kind, "__len__") and hasattr(kind, "__getitem__")):
        hint = "a stream cannot be shuffled or resumed: make a list of it"
    elif len(dataset) == 0:
        raise ConfigError(f"the {kind.__name__} is empty, so its fields cannot be told")
    else:
        return
    raise ConfigError(
        f"dataset must have __len__ and a __getitem__ for positions, which {kind.__name__} has not",
        hint=hint,
    )
