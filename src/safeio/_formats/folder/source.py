"""Images that are stored one to a file."""

from __future__ import annotations

import functools
import operator
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, as_list, class_names
from safeio._base.limits import Limits, native_limits
from safeio._formats.folder.class_folders import Listing, scan_folder
from safeio._formats.folder.lists import open_list
from safeio._formats.labels import LabelledSource, LabelWidth, label_options
from safeio._storage import files
from safeio._storage.paths import existing_path, root_folder
from safeio._storage.urls import StorageOptions, is_url, lent_access, path_from, shown
from safeio.errors import ConfigError, StorageError


class FolderSource(LabelledSource):
    """Image files with their labels. The fields are `data` and `label`.

    A folder of images with no class folders has only `data`, and its keys are the files' names.

    Args:
        path: A folder with one folder for each class, a folder of images, a .lst file, or a CNTK
            map file. It may be a URL, and so may the root and the paths in a list.
        root: The folder from which a list's relative paths start. By default it is the list's
            own folder or the working directory, whichever holds the images.
        classes: The class folders' names in the order of their labels, or another source's
            `class_to_idx`. The folder may lack some. By default they are its folders, sorted.
        extensions: Those of the files in a folder that are images, in any case.
        label_dtype: int32, int64, float32 or float64. By default a single label is int64, and
            several are float32.
        label_width: Labels an image, or "varying". By default it is told from the list.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        limits: Ceilings on what the input may claim.

    Attributes:
        classes: The classes' names, in the order of their labels. Empty for a list.
        class_to_idx: The label of each class.
    """

    _inherited: Listing | None = None  # From a pickle, in place of a look at the folder.

    def __init__(
        self,
        path: Path,
        root: Path | None = None,
        *,
        classes: Iterable[str] | Mapping[str, int] | None = None,
        extensions: str | Iterable[str] | None = None,
        label_dtype: Any = None,
        label_width: LabelWidth = None,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
    ) -> None:
        options = label_options(label_dtype, label_width)
        path = existing_path("path", path, storage_options)
        if classes is None and isinstance(root, list | tuple | dict):
            classes, root = root, None
        of_folder: dict[str, Any] = {}
        if classes is not None:
            of_folder["classes"] = class_names(classes)
        if extensions is not None:
            of_folder["extensions"] = _endings(extensions)
        notices: list[tuple[str, str]] = []
        self.classes: list[str] = []
        self._runs, access = None, b""
        if not files.isdir(path):
            if of_folder:
                raise ConfigError(
                    f"{next(iter(of_folder))} goes with a folder, but path is a file",
                    hint="safeio.TableSource reads a table whose labels are names",
                )
            root = None if root is None else root_folder("root", root, storage_options)
            access = lent_access(storage_options, path, root or "")
            self._images, root, notices = open_list(path, root, label_width, limits, access)
            self._root = root = root_folder("root", root)
        elif root is None:
            if (listing := vars(self).pop("_inherited", None)) is None:
                listing, notices = scan_folder(
                    path, of_folder.get("classes"), of_folder.get("extensions")
                )
            self.classes, names, self._runs = listing
            self._images, self._root = _core.folder.ImageList(names, self._runs), path
        else:
            raise ConfigError("root goes with a list file, but path is a folder")
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        super().__init__(
            _core.folder.FolderSource(
                self._images, os.fsencode(self._root), options, native_limits(limits), access
            ),
            limits,
            path=path,
            root=root,
            label_dtype=label_dtype,
            label_width=label_width,
            **of_folder,
            **({} if storage_options is None else {"storage_options": storage_options}),
        )
        self._notices.give(notices)

    def __getstate__(self) -> dict[str, Any]:
        """A folder may gain or lose files before a worker unpickles this, so its listing goes
        along. A list is read again, and must be the same."""
        if self._arguments["root"] is not None:
            return {**super().__getstate__(), "checksum": self._images.checksum()}
        return {**super().__getstate__(), "listing": (self.classes, self._deflated, self._runs)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        arguments = state["arguments"]
        if "listing" in state:
            classes, names, runs = state["listing"]
            self._inherited = Listing(classes, zlib.decompress(names), runs)
        super().__setstate__(state)
        if "checksum" in state and state["checksum"] != self._images.checksum():
            raise StorageError(
                "the list has changed since this source was opened, so its samples are others",
                path=arguments["path"],
                hint="open a new FolderSource, and leave the list alone while it is in use",
            )

    def path(self, index: SupportsIndex) -> str:
        """A sample's absolute path, or its URL. A damaged line of a list raises its error."""
        position = range(len(self))[operator.index(index)]
        if not (name := self._images.name(position)):
            self._native.read(position)
        return shown(path_from(self._root, name))

    @functools.cached_property
    def _linenos(self) -> NDArray[np.int64]:
        return self._images.linenos  # A new copy each time.

    @functools.cached_property
    def _deflated(self) -> bytes:
        return zlib.compress(self._images.names(), 1)

    def _is_remote(self) -> bool:
        """A list on a disk may name URLs."""
        ends = map(self._images.name, (0, len(self) - 1) if len(self) else ())
        return is_url(self._root) or any(map(is_url, ends))

    def _keys(
        self, index: NDArray[np.int64], ids: NDArray[np.int64]
    ) -> NDArray[np.int64] | list[str]:
        return [self._images.key(i) for i in index] if self._images.has_named_keys else ids


def _endings(extensions: Any) -> tuple[str, ...]:
    given = as_list(extensions)
    if not given or not all(isinstance(each, str) and each.strip("*.") for each in given):
        raise ConfigError(f"extensions must be such as ['.jpg', '.png'], not {extensions!r}")
    return tuple("." + each.lstrip("*.").lower() for each in given)
