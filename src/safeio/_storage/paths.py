"""Users' paths, and the error for a system call that fails on one."""

from __future__ import annotations

import os
from typing import Any

from safeio._base.arguments import path_text
from safeio._storage.missing import missing_file
from safeio.errors import StorageError


def existing_path(name: str, value: Any) -> str:
    """The absolute form of a path, or a `MissingFileError`."""
    text = path_text(name, value)
    try:
        os.stat(text)
    except (FileNotFoundError, NotADirectoryError):
        raise missing_file(text) from None
    except OSError:
        pass  # Opening it says why it is out of reach.
    # Not abspath, which would take "link/.." for the link's own folder.
    return os.path.join(os.getcwd(), text) if ".." in text.split(os.sep) else os.path.abspath(text)


def storage_error(action: str, path: str, error: OSError) -> StorageError:
    """Reads "cannot <action>: <the system's reason>", and keeps the error's number."""
    return StorageError(f"cannot {action}: {error.strerror}", path=path, errno=error.errno)
