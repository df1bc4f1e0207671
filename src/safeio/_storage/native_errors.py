"""Builds the Python exception for an error of the native core."""

from __future__ import annotations

import weakref
from typing import Any

from safeio import _core, errors
from safeio._storage.missing import missing_file

_faults: weakref.WeakKeyDictionary[BaseException, _core.Fault] = weakref.WeakKeyDictionary()


def fault_of(error: BaseException) -> _core.Fault:
    """The cause that the core gave for an error raised in this process, as code may test it."""
    return _faults.get(error, _core.Fault.OTHER)


def build(
    class_name: str, fault: _core.Fault, cause: str, fields: dict[str, Any]
) -> errors.SafeIOError:
    error = _exception(class_name, cause, fields)
    if fault != _core.Fault.OTHER:
        _faults[error] = fault
    return error


def _exception(class_name: str, cause: str, fields: dict[str, Any]) -> errors.SafeIOError:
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
