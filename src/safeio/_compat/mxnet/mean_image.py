"""Mean images, in the format of MXNet's `nd.save`."""

from __future__ import annotations

import io
import logging
import math
import os
import struct
import uuid
from typing import Any

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._formats.source import Source
from safeio._loading.engine import Engine
from safeio._loading.order import shard_order
from safeio._storage.drafts import Draft
from safeio._storage.paths import storage_error
from safeio.errors import FormatError, SchemaError
from safeio.transforms._recipe import Recipe

_LIST_MAGIC = 0x112
_ARRAY_V1, _ARRAY_V2, _ARRAY_V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_NAME = b"mean_img"
_HINT = "delete it, and it is computed again"


def read(path: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """The one float32 array of the file, which must have `shape`."""
    path, size = os.path.abspath(path), 4 * math.prod(shape)
    try:
        with open(path, "rb") as file:
            content = file.read(size + 4096)
    except OSError as error:
        raise storage_error("read the mean image", path, error) from None
    stream = io.BytesIO(content)
    stored_shape = _read_header(stream)
    if stored_shape is None:
        cause = "this is no mean image of MXNet's, which is one float32 array; it has "
        raise FormatError(cause + _core.describe(content[:256]), path=path, hint=_HINT)
    if stored_shape != shape:
        cause = f"the mean image has the shape {stored_shape}, but data_shape is {shape}"
        raise SchemaError(cause, path=path, hint=_HINT)
    values = stream.read(size)
    if len(values) < size:
        cause = f"the mean image is cut short: it has {len(values):,} of {size:,} bytes"
        raise FormatError(cause, path=path, hint=_HINT)
    image = np.frombuffer(values, "<f4").reshape(shape)
    if not np.isfinite(image).all():
        raise FormatError("the mean image holds NaN or infinity", path=path, hint=_HINT)
    return image


def _read_header(stream: io.BytesIO) -> tuple[int, ...] | None:
    def take(form: str) -> tuple[int, ...]:
        return struct.unpack(f"<{form}", stream.read(struct.calcsize(f"<{form}")))

    try:
        magic, _, arrays, version = take("QQQI")
        dense = version not in (_ARRAY_V2, _ARRAY_V3) or take("i") == (0,)
        # The oldest files have the rank where the version is now, and 32-bit sides.
        versioned = _ARRAY_V1 <= version <= _ARRAY_V3
        rank = take("I")[0] if versioned else version
        if (magic, arrays) != (_LIST_MAGIC, 1) or not dense or rank > 32:
            return None
        shape = take(f"{rank}{'q' if versioned else 'I'}")
        *_, dtype = take("iii")
    except struct.error:
        return None
    return shape if dtype == 0 else None


def create(path: str, source: Source, pixels: Recipe, **options: Any) -> NDArray[np.float32]:
    """Average the whole source's uint8 images, and save that. `options` are the engine's."""
    # The ranks of one job may all do this at once. They write the same bytes.
    draft = Draft(path, tag=f".{uuid.uuid4().hex[:8]}")
    try:
        logging.getLogger("safeio").info("computing the mean image %s", draft.final)
        image = _average(Engine(source, pixels, batch_size=32, **options))
        header = struct.pack(
            "<QQQIiI3qiii", _LIST_MAGIC, 0, 1, _ARRAY_V2, 0, 3, *image.shape, 1, 0, 0
        )
        draft.write(header + image.tobytes() + struct.pack("<QQ", 1, len(_NAME)) + _NAME)
        draft.sync()
        draft.publish()
    finally:
        draft.discard()
    return image


def _average(engine: Engine) -> NDArray[np.float32]:
    everything = np.arange(len(engine.source))
    total, count = np.zeros(engine.pipeline.fields[0].shape, np.float64), 0
    for batch in engine.run(shard_order(everything, (0, 1), engine.batch_size, "partial", 0, 0)):
        images = batch[0][: len(batch.index) - batch.pad]
        total += images.sum(axis=0, dtype=np.uint16)
        count += len(images)
    return (total / count).astype(np.float32)
