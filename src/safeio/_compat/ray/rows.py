"""Batches as Arrow tables. A row has nothing that depends on the others of its batch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from ray.data.extensions import ArrowTensorArray, ArrowVariableShapedTensorArray

from safeio._loading.loader import Loader
from safeio._outputs.batch import Batch
from safeio._outputs.csr import CSR
from safeio.errors import ConfigError

_KEY = "key"


def check_fields(loader: Loader) -> None:
    recipe = loader._engine.recipe
    if recipe is not None and recipe.mixing is not None:
        raise ConfigError(
            "MixUp and CutMix make a row depend on its batch, so safeio.ray.read takes neither",
            hint="mix in the dataset's map_batches",
        )
    if "bfloat16" in str(loader._image_options["dtype"]):
        raise ConfigError("Arrow has no bfloat16", hint='pass dtype="float16" or "float32"')
    if _KEY in loader.source.fields:
        raise ConfigError(
            f"the column {_KEY!r} is for each row's own id, but a field has that name",
            hint="give the field another name, with fields=",
        )


def to_table(batch: Batch, rows: int) -> Any:
    """Of the first `rows`."""
    columns = {name: _column(values, lengths, rows) for name, values, lengths in _arrays(batch)}
    return pa.table({**columns, _KEY: _column(batch.key, None, rows)})


def _arrays(batch: Batch) -> Iterator[tuple[str, Any, Any]]:
    """Each view of a field is a column of its own."""
    for name, values in batch.as_dict().items():
        lengths = batch.lengths.get(name)
        if isinstance(values, CSR):
            raise ConfigError(
                f"the field {name!r} is a sparse matrix, which has no form in Ray",
                hint="open the source so that it is dense",
            )
        if isinstance(values, list) and isinstance(values[0], np.ndarray):
            for view, array in enumerate(values):
                own = lengths[view] if isinstance(lengths, list) else lengths
                yield f"{name}_{view}", array, own
        else:
            yield name, values, lengths


def _column(values: Any, lengths: Any, rows: int) -> Any:
    values = values[:rows]
    if isinstance(values, list):  # Arrow's strings are UTF-8, which a file's name need not be.
        raw = (text.encode("utf-8", "surrogateescape") for text in values)
        return pa.array([text.decode("utf-8", "backslashreplace") for text in raw], pa.string())
    if lengths is not None:
        own = [row[:length] for row, length in zip(values, lengths.tolist(), strict=False)]
        return ArrowVariableShapedTensorArray.from_numpy(own)
    if values.ndim == 1:
        return pa.array(values)
    return ArrowTensorArray.from_numpy(np.ascontiguousarray(values))
