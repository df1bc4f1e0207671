"""Builds the Python exception for an error of the native core."""

from __future__ import annotations

from typing import Any

from safeio import errors
from safeio._storage.missing import missing_file


def build(class_name: str, cause: str, fields: dict[str, Any]) -> errors.SafeIOError:
    number = fields.pop("errno", None)
    kind: type[errors.SafeIOError] = getattr(errors, class_name)
    if kind is errors.MissingFileError and number is not None:
        path = fields.pop("path")
        fields.pop("hint", None)
        return missing_file(path, **fields)
    if kind is errors.StorageError:
        return errors.StorageError(
            cause, hint=fields.get("hint"), path=fields["path"], errno=number
        )
    if issubclass(kind, errors.DataError):
        return kind(cause, **fields)
    if kind is errors.SafeIOError:
        return kind(cause, hint="this is a bug in safeio, not in your data")
    return kind(cause, hint=fields.get("hint"))
