"""NumPy arrays as torch tensors on the same memory. torch is imported only when it is needed."""

from __future__ import annotations

from typing import Any

import numpy as np

from safeio._base.optional import import_extra
from safeio.errors import ConfigError


def import_torch(wanted_by: str) -> Any:
    return import_extra("torch", "torch", wanted_by)


def as_tensor(name: str, value: Any) -> Any:
    """The field `name` as a tensor, with no copy. What is not a NumPy array stays as it is."""
    if not isinstance(value, np.ndarray):
        return value
    torch = import_torch("a tensor")
    if value.dtype.type.__name__ == "bfloat16":
        return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16)
    try:
        return torch.from_numpy(value)
    except TypeError:
        raise ConfigError(
            f"{name!r} holds {value.dtype}, which torch {torch.__version__} has no type for",
            hint='leave the field out, or use output="numpy"',
        ) from None
