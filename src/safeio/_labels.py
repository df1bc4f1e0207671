"""The label options that image sources share."""

from __future__ import annotations

from typing import Any, Literal

from safeio import _core
from safeio._arguments import dtype_name, one_of, whole_number

LabelWidth = int | Literal["varying"] | None


def label_options(dtype: Any, width: LabelWidth) -> _core.LabelOptions:
    if dtype is not None:
        dtype = dtype_name("label_dtype", dtype, ("int32", "int64", "float32", "float64"))
    if isinstance(width, str):
        one_of("label_width", width, ("varying",))
        return _core.LabelOptions(dtype, -1)
    if width is not None:
        width = whole_number("label_width", width, least=1, most=2**27)
    return _core.LabelOptions(dtype, width)
