"""Transforms that the output pass carries out."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from safeio.transforms._base import Transform


@dataclasses.dataclass
class Normalize(Transform):
    mean: Sequence[float]
    std: Sequence[float]
