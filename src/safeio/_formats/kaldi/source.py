"""Matrices, vectors and nnet3 examples in Kaldi's tables."""

from __future__ import annotations

import enum
import os
import re

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, flag, path_text
from safeio._base.limits import Limits, native_limits
from safeio._formats.probe import Probe
from safeio._formats.source import Shape, Source
from safeio._formats.table_kind import TableKind, table_kind
from safeio._storage.paths import existing_path, root_folder
from safeio._storage.terms import Fetching
from safeio._storage.urls import StorageOptions, Url, is_url, lent_access
from safeio.errors import ConfigError, FormatError

_OPTION = "(?:n?[sop]|n?cs|bg|[tb])"
SPECIFIER = re.compile(rf"(?:{_OPTION},)*(ark|scp)(?:,{_OPTION})*:(.+)", re.DOTALL)
_TEXT_ENTRY = re.compile(rb"\s*[^\0- ]+[ \t]+(\S+)")
_TEXT_ARK = re.compile(rb"\s*[^\0- ]+[ \t]+-?\d+\s")


class Holding(enum.Enum):
    """What a table's entries are."""

    ARRAYS = "arrays"
    EXAMPLES = "examples"
    CHAIN_EXAMPLES = "chain examples"


class KaldiSource(Source):
    """A Kaldi ark or scp, binary or text. It never runs a command that an scp names.

    The field is `data` for matrices and vectors, and the inputs' names for nnet3 and chain
    examples. A sample's `key` is its key in the table.

    Args:
        path: The file or its URL, or a read specifier such as "scp:feats.scp".
        root: Where an scp's relative paths start: by default the working directory, as in Kaldi.
            A file that is not there is looked for beside the scp.
        outputs: Whether the targets of plain nnet3 examples are fields too, as dense matrices.
        storage_options: For a URL: the arguments of fsspec's file system, such as credentials.
        cache_dir, cache_dir_size: As for `Loader`, but also for what opening a URL fetches.
        limits: Ceilings on what the input may claim.
    """

    def __init__(
        self,
        path: Path,
        *,
        root: Path | None = None,
        outputs: bool = False,
        storage_options: StorageOptions = None,
        cache_dir: Path | None = None,
        cache_dir_size: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        fetching = Fetching(storage_options, cache_dir, cache_dir_size)
        kind, file = _resolve(path_text("path", path), storage_options)
        root = root_folder("root", os.curdir if root is None else root, storage_options)
        self._file = file  # If it is a URL, this keeps it pinned.
        path = Url(f"{kind.value}:{file}") if is_url(file) else f"{kind.value}:{file}"
        with fetching.opening([path]):
            self._table = _core.tables.KaldiSource(
                os.fsencode(file),
                kind is TableKind.SCP,
                os.fsencode(root),
                flag("outputs", outputs),
                native_limits(limits),
                lent_access(storage_options, file, root),
            )
        self._terms = fetching.terms
        self._holding = Holding(self._table.kind)
        super().__init__(
            self._table, limits, path=path, root=root, outputs=outputs, **fetching.arguments
        )

    def _shapes(self, fields: list[_core.Field]) -> dict[str, Shape]:
        shapes = super()._shapes(fields).items()
        return {
            name: (rows, *shape[1:])
            for (name, shape), rows in zip(shapes, self._table.constant_rows, strict=True)
        }

    def _is_remote(self) -> bool:
        """An scp on disk may name remote arks."""
        ends = (self._table.locate(position)["path"] for position in (0, len(self) - 1))
        return any(map(is_url, ends))

    def _keys(self, index: NDArray[np.int64], ids: NDArray[np.int64]) -> list[str]:
        return self._table.keys(index.tolist())


def _resolve(text: str, storage_options: StorageOptions) -> tuple[TableKind, str]:
    """The kind and the absolute path of the table that `text` names."""
    specifier = None if os.path.exists(text) else SPECIFIER.fullmatch(text)
    name = specifier[2] if specifier else text
    if (name.rstrip().endswith("|") or name == "-") and not os.path.exists(name):
        raise ConfigError(
            f"{name!r} is a command or a pipe, and safeio reads only files",
            hint="let Kaldi write an ark first: copy-feats 'ark:COMMAND |' ark:out.ark",
        )
    file = existing_path("path", name, storage_options)
    return TableKind(specifier[1]) if specifier else _kind(file), file


def _kind(file: str) -> TableKind:
    found = Probe(file)
    kind, start = table_kind(found), found.text
    if kind is TableKind.CTF:
        raise FormatError("this is in CNTK's text format", path=file, hint="use safeio.CTFSource")
    if kind is not None:
        return kind
    if start.startswith((b"\0B", b"<Nnet3>", b"<TransitionModel>")) or start.lstrip()[:1] == b"[":
        raise FormatError(
            "this is a single Kaldi object, such as a model or a matrix, and not a table",
            path=file,
            hint="to read a matrix, list it in an scp: 'key path'",
        )
    if found.content != _core.Content.UNKNOWN:
        raise FormatError(f"expected a Kaldi ark or scp, but found {found}", path=file)
    entry = _TEXT_ENTRY.match(start) if found.is_plain_text else None
    if file.lower().endswith(".scp") or (entry and re.search(rb"/|\.[a-z]", entry[1])):
        return TableKind.SCP
    # A damaged or cut-off ark is left to its reader, which says where the trouble is.
    if not start or b" \0" in start or ".ark" in file.lower() or _TEXT_ARK.match(start):
        return TableKind.ARK
    raise FormatError(
        f"expected a Kaldi ark or scp, but found {found}",
        path=file,
        offset=0,
        hint="if it is one, put 'ark:' or 'scp:' before the path",
    )
