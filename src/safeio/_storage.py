"""The error for a failed system call."""

from __future__ import annotations

from safeio.errors import StorageError


def storage_error(action: str, path: str, error: OSError) -> StorageError:
    """Reads "cannot <action>: <the system's reason>", and keeps the error's number."""
    return StorageError(f"cannot {action}: {error.strerror}", path=path, errno=error.errno)
