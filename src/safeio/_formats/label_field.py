"""Finds the field that holds the labels, and reads it from a source that does not list them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio.errors import SchemaError

_SCAN_STEP = 256  # Samples between chances for Ctrl-C.


def label_among(fields: Iterable[str]) -> str | None:
    by_name = {field.lower(): field for field in reversed(list(fields))}
    return by_name.get("label") or by_name.get("labels")


def decoded(text: NDArray[np.uint8]) -> str:
    """The string that a field of text holds."""
    return text.tobytes().decode("utf-8", "surrogateescape")


def read_labels(
    source: _core.Source, names: Collection[str], text: Collection[str]
) -> NDArray[Any]:
    """Every sample's label, or -1 for a bad sample. `text` names the fields of strings."""
    name = label_among(names)
    number, field = next((e for e in enumerate(source.fields) if e[1].name == name), (0, None))
    if field is None or (name not in text and -1 in field.shape):
        raise SchemaError(
            f"the source has no field 'label' of a fixed size; it has {', '.join(names)}",
            hint="name it so with fields=, or choose the positions yourself and call subset",
        )
    dtype = object if name in text else np.result_type(field.dtype, np.int8)
    labels = np.full((len(source), *([] if name in text else field.shape)), -1, dtype)
    inspector = _core.tools.Inspector(source, False)
    for start in range(0, len(source), _SCAN_STEP):
        found = inspector.inspect(np.arange(start, min(start + _SCAN_STEP, len(source))))
        data, sizes = found["columns"][number]
        values = np.frombuffer(data, field.dtype)
        if name in text:
            labels[found["positions"]] = list(map(decoded, np.split(values, sizes.cumsum())[:-1]))
        else:
            labels[found["positions"]] = values.reshape(-1, *field.shape)
    return labels.astype(str) if name in text else labels
