"""The checks that concern a data set as a whole, not one sample."""

from __future__ import annotations

import bisect
import dataclasses
import hashlib
import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from safeio._base.arguments import as_list
from safeio._base.notices import warn
from safeio._formats.kaldi.nnet3 import check_model
from safeio._formats.kaldi.source import KaldiSource
from safeio._formats.recordio.source import RecordSource, find_index_files, find_record_files
from safeio._formats.source import Source
from safeio._tools.layout import Index, Layout
from safeio._tools.survey import Samples, collected_warnings
from safeio._tools.targets import Target
from safeio.errors import DataError, FormatError

KEYED_FORMATS = ("RecordIO", "Kaldi")
"""Those in which keys can repeat. Other sources refuse that themselves, or have no keys."""


def audit_indexes(target: Target, problems: list[DataError]) -> Target:
    """Compares each .idx with its file, line by line, where opening only samples a large one.

    Returns a target that does without the indexes if one is wrong, so that its records are still
    checked.
    """
    if target.format != "RecordIO":
        return target
    files = [
        file for entry in as_list(target.arguments["path"]) for file in find_record_files(entry)
    ]
    wrong, unlisted = [], list[DataError]()
    for file, path in zip(
        files, find_index_files(files, target.arguments.get("index")), strict=True
    ):
        if path is None:
            continue
        layout = Layout(file)
        try:
            RecordSource(file, path)
            index = Index(path)
            if mismatch := layout.mismatch(index):
                raise mismatch
        except DataError as error:
            wrong.append(error)
        else:
            unlisted += layout.damage(index)
            layout.compare_keys(index)
    problems += wrong or unlisted
    if wrong:
        return dataclasses.replace(target, arguments={**target.arguments, "index": False})
    return target


def audit_source(target: Target, source: Source, model: str | None) -> Iterator[DataError]:
    if model is not None and isinstance(source, KaldiSource):
        problems, warnings = check_model(source, model)
        yield from problems
        for message in warnings:
            warn(message)
    if source._stored[0].encoded_image and target.labels_loosened and -1 in source._stored[1].shape:
        warn("the samples differ in their number of labels, so batches of labels are padded")
    if not len(source):
        yield FormatError("it holds no samples", path=target.path)


def key_codes(source: Source, samples: Samples) -> NDArray[np.int64]:
    """A number for each sample's key, which is the same only for the same key."""
    keys = source._keys(samples.positions, samples.ids)
    if not isinstance(keys, list):
        return keys
    digests = (hashlib.blake2b(os.fsencode(key), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), np.int64)


def repeated_keys(
    target: Target, positions: list[NDArray[np.int64]], codes: list[NDArray[np.int64]]
) -> Iterator[DataError]:
    """An error for each sample whose key an earlier one has. Each .rec has ids of its own."""
    places, keys = np.concatenate(positions), np.concatenate(codes)
    if len(np.unique(keys)) == len(keys):
        return
    with collected_warnings([]):
        locate = target.open()._native.locate
    start = 0
    while start < len(places):
        stop, path = len(places), locate(places[start])["path"]
        if target.format == "RecordIO":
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
