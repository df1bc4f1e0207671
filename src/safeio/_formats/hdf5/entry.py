"""HDF5 files, for the tools."""

from __future__ import annotations

import os
import re

from safeio import _core
from safeio._formats.description import Description, Remark, size_fact
from safeio._formats.entry import Format, Target
from safeio._formats.folder.class_folders import has_image_name, visible_entries
from safeio._formats.hdf5.chunking import chunking_advice, dataset_table
from safeio._formats.hdf5.files import EXTENSIONS, find_listed, hdf5_files, named_cells
from safeio._formats.hdf5.headers import describe_file
from safeio._formats.hdf5.reading import Reading
from safeio._formats.hdf5.source import HDF5Source
from safeio._formats.probe import Probe
from safeio._formats.source import Source
from safeio._formats.table_kind import table_kind
from safeio._storage.files import getsize, isfile
from safeio._storage.urls import StorageOptions
from safeio.errors import DataError, SchemaError

_PATIENCE = 2.0  # Seconds for each thread, for ten files, and for 10 MB.


class HDF5(Format):
    name = phrase = "HDF5"
    source = HDF5Source
    help_phrase = "HDF5 or a list of it"
    extensions = EXTENSIONS

    def has_signature(self, file: Probe) -> bool:
        return _core.hdf5.is_hdf5(os.fsencode(file.path))

    def has_syntax(self, file: Probe) -> bool:
        """Of Caffe's list. The lines of Kaldi's scp may end in .mat too."""
        return not table_kind(file) and any(_names_hdf5(line, file.path) for line in file.lines[:8])

    def fills(self, folder: str) -> bool:
        folders, files = visible_entries(folder)
        if not any(name.lower().endswith(EXTENSIONS) for name in files):
            return False
        inner = (visible_entries(os.path.join(folder, name))[1] for name in folders)
        return not any(has_image_name(name) for names in inner for name in names)

    def patience(self, target: Target, threads: int) -> float:
        """A filter plugin may loop for ever on a damaged chunk."""
        try:
            files = hdf5_files("path", target.arguments["path"], None, _options(target))
        except DataError:  # Opening it says so.
            files = []
        return _PATIENCE * (10 + threads + sum(0.1 + getsize(f) / 1e7 for f in files))

    def introduce(self, target: Target, found: Description) -> Source | None:
        """Lists the datasets even if they make up no source as they stand, which is no fault."""
        files = hdf5_files("path", target.path, None, _options(target))
        found.facts.append(size_fact(files))
        datasets = describe_file(files[0])
        if len(files) > 1:
            at = os.path.basename(files[0])
            found.facts.append(("datasets", f"as in the first file, {at}"))
        found.tables.append(dataset_table(datasets))
        source = None
        try:
            source = target.open()
        except SchemaError as error:
            if len(files) > 1 or "fields" in target.arguments:
                found.problems.append(error)
            else:
                found.remarks.append((Remark.NOTE, error.cause))
                found.remarks += [(Remark.HINT, error.hint)] if error.hint else []
        axes = _sample_axes(source) if isinstance(source, HDF5Source) else {}
        by_rows = [] if isinstance(source, HDF5Source) and not source._datasets else datasets
        advice = (chunking_advice(dataset, axes.get(dataset.name, 0)) for dataset in by_rows)
        found.remarks += [(Remark.ADVICE, text) for text in advice if text]
        return source


def _options(target: Target) -> StorageOptions:
    options: StorageOptions = target.arguments.get("storage_options")
    return options


def _sample_axes(source: HDF5Source) -> dict[str, int]:
    """By the dataset's name, as they are stored."""
    given = source._arguments
    chosen = Reading(source._datasets, given["order"], given["sample_axis"])
    return {infos[0].name: chosen.axes(name)[0] for name, infos in source._datasets.items()}


def _names_hdf5(line: str, list_path: str) -> bool:
    # Beside an image's name, such a cell is that image's annotation.
    cells = [] if any(map(has_image_name, re.split(r'[",;\s]+', line))) else named_cells(line)
    if any(name.strip("\"'").lower().endswith(EXTENSIONS) for name in (line, *cells)):
        return True
    named = find_listed(line, list_path)
    return isfile(named) and _core.hdf5.is_hdf5(os.fsencode(named))


ENTRIES = [HDF5()]
