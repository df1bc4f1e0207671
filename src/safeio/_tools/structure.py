"""The checks that concern a data set as a whole, not one sample."""

from __future__ import annotations

import bisect
import hashlib
import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from safeio._base.notices import warn
from safeio._formats.contents import Contents
from safeio._formats.entry import Keys, Target
from safeio._formats.survey import Samples
from safeio._tools.collecting import collected_warnings
from safeio.errors import DataError, FormatError


def audit_contents(data: Contents, model: str | None) -> Iterator[DataError]:
    target = data.target
    if model is not None:
        yield from target.format.check_model(data.source, model)
    if target.labels_loosened and any(f.name == "label" and -1 in f.shape for f in data.stored):
        warn("the samples differ in their number of labels, so batches of labels are padded")
    if not len(data):
        yield FormatError("it holds no samples", path=target.path)


def key_codes(data: Contents, samples: Samples) -> NDArray[np.int64]:
    """A number for each sample's key, which is the same only for the same key."""
    keys = data.keys(samples)
    if not isinstance(keys, list):
        return keys
    digests = (hashlib.blake2b(os.fsencode(key), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), np.int64)


def repeated_keys(
    target: Target, positions: list[NDArray[np.int64]], codes: list[NDArray[np.int64]]
) -> Iterator[DataError]:
    """An error for each sample whose key an earlier one has, in its set or in its file."""
    places, keys = np.concatenate(positions), np.concatenate(codes)
    if len(np.unique(keys)) == len(keys):
        return
    with collected_warnings([]):
        locate = Contents(target).locate
    start = 0
    while start < len(places):
        stop, path = len(places), locate(places[start])["path"]
        if target.format.keys is Keys.FILE:
            stop = bisect.bisect(places, False, start, key=lambda at: locate(at)["path"] != path)
        here, own = places[start:stop], keys[start:stop]
        start = stop
        if len(own) > 1 and not own.any():  # As in MXNet's own examples of `pack`.
            warn(f"every record of {path} has the id 0, so `batch.key` cannot tell them apart")
            continue
        _, firsts, groups = np.unique(own, return_index=True, return_inverse=True)
        for repeat in np.flatnonzero(firsts[groups] != np.arange(len(own))):
            where = locate(here[repeat])
            yield FormatError(
                f"duplicate id {where['key']!r}: record {here[firsts[groups[repeat]]]} has it too",
                hint="if the sample is in twice, leave one out; if not, give it an id of its own",
                **where,
            )
