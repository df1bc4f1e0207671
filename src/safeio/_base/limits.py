"""Ceilings on what input may claim."""

from __future__ import annotations

import dataclasses

from safeio import _core
from safeio._base.arguments import whole_number
from safeio._base.wording import quoted
from safeio.errors import ConfigError

_DEFAULTS = _core.Limits()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """Input past one of these is a `LimitError`, before it takes memory or time.

    Attributes:
        pixels: Width times height of an image, as stored or as a transform makes it.
        record_bytes: The size of one record, image file or sample.
        scans: Scans in a progressive JPEG.
        line_bytes: The length of a line in a list, an index or a text format.
        chunk_bytes: The size of an HDF5 chunk, a Parquet row group or a TIFF strip, once inflated.
        nesting: The depth of nested groups, links or network descriptors.
    """

    pixels: int = _DEFAULTS.pixels
    record_bytes: int = _DEFAULTS.record_bytes
    scans: int = _DEFAULTS.scans
    line_bytes: int = _DEFAULTS.line_bytes
    chunk_bytes: int = _DEFAULTS.chunk_bytes
    nesting: int = _DEFAULTS.nesting

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole_number(name, value, least=1)


def native_limits(limits: Limits | None) -> _core.Limits:
    if limits is None:
        return _DEFAULTS
    if not isinstance(limits, Limits):
        raise ConfigError(f"limits must be a safeio.Limits, not {quoted(limits)}")
    native = _core.Limits()
    for name, value in vars(limits).items():
        setattr(native, name, value)
    return native
