"""The header of an image record: a count of labels, a label, two ids, and then those labels."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.notices import warn
from safeio._outputs.mxnet_arrays import to_numpy
from safeio.errors import FormatError

_HEADER = struct.Struct("<IfQQ")
_ID2 = slice(16, 24)


class Checksum(int):
    """An id2 that was found to be its record's checksum. Packing it again makes a new one."""


def with_checksum(record: bytes) -> bytes:
    """`record`, with its checksum for id2."""
    checksum = _core.recordio.checksum(record).to_bytes(8, "little")
    return b"".join([record[: _ID2.start], checksum, memoryview(record)[_ID2.stop :]])


def make_header(label: Any, first_id: int, second_id: int) -> bytes:
    """`label` is a number, or an array. What doesn't fit raises as NumPy and `struct` do."""
    given = to_numpy(label).astype(np.float64)
    if given.size == 0:
        raise ValueError("there is no label")
    with np.errstate(over="ignore"):
        stored = given.astype("<f4")
    if given.ndim == 0 and not isinstance(label, np.ndarray):
        start = _HEADER.pack(0, label, first_id, second_id)
    else:
        start = _HEADER.pack(stored.size, 0, first_id, second_id) + stored.tobytes()
    if ((stored != given) & (given == np.trunc(given))).any():
        warn(
            "a whole-number label above 2^24 (16,777,216) changes when it is stored as float32; "
            "keep such numbers in the header's id or id2"
        )
    return start


def read_header(record: bytes) -> tuple[tuple[int, Any, int, int], int]:
    """The count, the label or labels and the ids; and where the header ends."""
    if len(record) < _HEADER.size:
        raise FormatError(
            f"the record has {len(record)} bytes, too few for an image record's header"
        )
    flag, label, first_id, second_id = _HEADER.unpack_from(record)
    end = _HEADER.size + 4 * flag
    if end > len(record):
        raise FormatError(
            f"the record's header claims {flag:,} labels, more than its {len(record):,} bytes hold"
        )
    if flag:
        label = np.frombuffer(record, "<f4", flag, _HEADER.size).copy()
    if second_id >> 40 and second_id == _core.recordio.checksum(record):
        second_id = Checksum(second_id)
    return (flag, label, first_id, second_id), end
