"""Finds a file as Windows and macOS would, whatever its letter case and its accents' encoding."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable


class Spellings:
    """It lists each folder once."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, list[str]]] = {}

    def find(self, root: str, name: str) -> str | None:
        """`name`, a path from `root`, as the disk spells it. None if no file or several fit."""
        folder, parts = "/" if name.startswith("/") else root, []
        for part in name.split("/"):
            fitting = (
                [part] if part in ("", ".", "..") else self._entries(folder).get(_folded(part), [])
            )
            if part not in fitting and len(fitting) != 1:
                return None
            parts.append(part if part in fitting else fitting[0])
            folder = os.path.join(folder, parts[-1])
        return "/".join(parts)

    def _entries(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._folders:
            entries = self._folders[folder] = {}
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            for name in names:
                entries.setdefault(_folded(name), []).append(name)
        return self._folders[folder]


def case_notices(list_path: str, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """A notice if some name in a list differs from the one that was found for it in letter case."""
    for listed, found in pairs:
        if unicodedata.normalize("NFD", listed) != unicodedata.normalize("NFD", found):
            told = f"in {list_path}, some names differ from their files' in letter case"
            return [("case", f"{told}: {listed!r} is read from {found!r}")]
    return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).lower()
