"""Users' paths, and the error for a system call that fails on one."""

from __future__ import annotations

import contextlib
import os
import urllib.parse
from collections.abc import Iterable
from typing import Any

from safeio._base.arguments import path_text
from safeio._base.near_names import near_names
from safeio._storage import files
from safeio._storage.missing import missing_file
from safeio._storage.remote.objects import HEAD_BYTES
from safeio._storage.urls import StorageOptions, Url, is_url, locate
from safeio.errors import ConfigError, LimitError, MissingFileError, StorageError


def located(name: str, value: Any, storage_options: StorageOptions = None) -> str:
    """A path as it is, or the name for a URL. Neither need exist."""
    text = path_text(name, value)
    if text.startswith("file://"):
        return urllib.parse.unquote(text.removeprefix("file://").removeprefix("localhost"))
    return locate(text, storage_options) if is_url(text) else text


def existing_paths(
    name: str,
    values: Iterable[Any],
    storage_options: StorageOptions = None,
    count: int = HEAD_BYTES,
) -> list[str]:
    """As `existing_path`, with the URLs opened all at once. Each brings `count` bytes."""
    texts = [located(name, value, storage_options) for value in values]
    return files.each(
        lambda text: (
            _existing_url(text, count) if isinstance(text, Url) else existing_path(name, text)
        ),
        texts,
    )


def existing_path(name: str, value: Any, storage_options: StorageOptions = None) -> str:
    """The absolute form of a path, or a `MissingFileError`.

    Of a URL it gives the name, pinned. Keep that very object in a source's arguments.
    """
    text = located(name, value, storage_options)
    if isinstance(text, Url):
        return _existing_url(text)
    try:
        os.stat(text)
    except (FileNotFoundError, NotADirectoryError):
        raise missing_file(text) from None
    except OSError:
        pass  # Opening it says why it is out of reach.
    # Not abspath, which would take "link/.." for the link's own folder.
    return os.path.join(os.getcwd(), text) if ".." in text.split(os.sep) else os.path.abspath(text)


def root_folder(name: str, value: Any, storage_options: StorageOptions = None) -> str:
    """A folder from which listed paths start. A URL is taken on trust: few servers list folders."""
    text = located(name, value, storage_options)
    if is_url(text):
        return _as_folder(text)
    if not os.path.isdir(folder := existing_path(name, text)):
        raise ConfigError(f"{name} must be a folder, but {folder} is a file")
    return folder


def _existing_url(url: Url, count: int = HEAD_BYTES) -> Url:
    try:
        return files.pin(url, anew=True, count=count)
    except IsADirectoryError:
        is_folder = True
    except FileNotFoundError:
        is_folder = False
        with contextlib.suppress(OSError):
            is_folder = any(files.entries(url))
    if not is_folder:
        raise _missing_url(url)
    return _as_folder(url)


def _as_folder(url: str) -> Url:
    folder = Url(url.rstrip("/"))
    folder.pinned = files.FOLDER
    return folder


def _missing_url(url: str) -> MissingFileError:
    folder, _, name = url.rstrip("/").rpartition("/")
    near = []
    if is_url(folder):
        with contextlib.suppress(OSError):
            near = [f"{folder}/{other}" for other in near_names(name, files.listdir(folder))]
    hint = f"did you mean {near[0]}?" if near else None
    return MissingFileError("no such file or folder", path=url, suggestions=near[:5], hint=hint)


def storage_error(action: str, path: str, error: OSError) -> StorageError:
    """Reads "cannot <action>: <the system's reason>", and keeps the error's number."""
    if isinstance(error, StorageError):
        return error
    return StorageError(f"cannot {action}: {error.strerror}", path=path, errno=error.errno)


def read_file(path: str, most: int) -> bytes:
    """All of a file that has up to `most` bytes, which is the limit `record_bytes`."""
    try:
        with files.open(path) as file:
            size = files.getsize(path)
            content = file.read(min(size or most, most) + 1) if size <= most else None
    except OSError as error:
        raise storage_error("read the file", path, error) from None
    if content is None or len(content) > most:
        hint = "pass limits=safeio.Limits(record_bytes=...) to allow it"
        raise LimitError(f"the file is past the limit of {most:,} bytes", path=path, hint=hint)
    return content
