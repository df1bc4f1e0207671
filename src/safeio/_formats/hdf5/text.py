"""Turns the bytes that the core delivers for fields of strings into strings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


class Texts:
    """`shapes` has, for each such field, the shape of one sample's strings."""

    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        self.shapes = shapes

    def finish_sample(self, values: dict[str, Any]) -> dict[str, Any]:
        return values | {
            name: _strings(values[name].tobytes(), shape) for name, shape in self.shapes.items()
        }

    def finish_batch(self, values: dict[str, Any], lengths: dict[str, Any]) -> None:
        for name, shape in self.shapes.items():
            rows = zip(values[name], lengths.pop(name).tolist(), strict=True)
            values[name] = [_strings(row[:length].tobytes(), shape) for row, length in rows]


def _strings(stored: bytes, shape: Sequence[int]) -> Any:
    text = stored.decode(errors="surrogateescape")
    if not shape:
        return text
    strings = text.split("\0")[:-1]
    return np.array(strings, object).reshape(shape).tolist() if strings else []
