"""The error for a path that doesn't exist, with the names that may have been meant."""

from __future__ import annotations

import difflib
import os
from typing import Any

from safeio.errors import MissingFileError


def missing_file(path: str, **where: Any) -> MissingFileError:
    """The error for `path`, as the user gave it. `where` takes other fields of a `DataError`."""
    absolute = os.path.abspath(path)
    folder, name = os.path.split(absolute)
    siblings = os.listdir(folder) if os.path.isdir(folder) else []
    suggestions = [os.path.join(folder, near) for near in difflib.get_close_matches(name, siblings)]
    cause = "no such file or folder"
    if not os.path.isabs(path):
        cause += f": {path} (the working directory is {os.getcwd()})"
    hint = f"did you mean {suggestions[0]}?" if suggestions else None
    return MissingFileError(cause, path=absolute, suggestions=suggestions, hint=hint, **where)
