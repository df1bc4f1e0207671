"""Which names are near misses of another: by case, extension, typing, words or numbers."""

from __future__ import annotations

import bisect
import collections
import difflib
import functools
import heapq
import os
import re
from collections.abc import Iterable

KINDRED_EXTENSIONS = (
    (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    (".h5", ".hdf5", ".hdf", ".mat"),
    (".txt", ".lst", ".list", ".csv", ".tsv"),
)

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"[0-9]{1,30}")
_LONGEST = 255
_ALL_UP_TO = 40  # Among more names than this, only those that the index picks are compared.
_PICKS = 3

_Parts = tuple[tuple[str, ...], tuple[int, ...]]


class NameIndex:
    """Names, sorted in several ways so that a search compares only a few of them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def near(self, wanted: str) -> list[str]:
        """The near misses, the likeliest first."""
        wanted = wanted[:_LONGEST]
        names = self._names if len(self._names) <= _ALL_UP_TO else self._picks(wanted)
        costs = sorted((_cost(wanted, name), name) for name in names if name != wanted)
        words, numbers = _parts(wanted)
        most = max(1.6, (len(words) + len(numbers)) / 2)
        return [name for cost, name in costs if cost <= most]

    def _picks(self, wanted: str) -> set[str]:
        forwards, backwards, by_parts, by_token = self._tables
        words, numbers = parts = _parts(wanted)
        picks = set()
        for table, key in (forwards, wanted.lower()), (backwards, wanted.lower()[::-1]):
            at = bisect.bisect(table, (key, ""))
            picks |= {name for _, name in table[max(at - _PICKS, 0) : at + _PICKS]}
        at = bisect.bisect(by_parts, (parts, ""))
        picks |= {name for _, name in by_parts[max(at - _PICKS, 0) : at + _PICKS]}
        votes: collections.Counter[str] = collections.Counter()
        tokens: list[str | int] = [*words, *numbers]
        sharing = [by_token.get(token, []) for token in dict.fromkeys(tokens)]
        for names in heapq.nsmallest(8, sharing, key=len):
            if len(names) <= 1000:  # A token that most names have tells nothing.
                votes.update(names)
        return picks | {name for name, _ in votes.most_common(2 * _PICKS)}

    @functools.cached_property
    def _tables(
        self,
    ) -> tuple[
        list[tuple[str, str]],
        list[tuple[str, str]],
        list[tuple[_Parts, str]],
        dict[str | int, list[str]],
    ]:
        by_parts = sorted((_parts(name), name) for name in self._names)
        by_token: dict[str | int, list[str]] = {}
        for (words, numbers), name in by_parts:
            tokens: set[str | int] = {*words, *numbers}
            for token in tokens:
                by_token.setdefault(token, []).append(name)
        forwards = sorted((name.lower(), name) for name in self._names)
        return forwards, sorted((key[::-1], name) for key, name in forwards), by_parts, by_token


def by_nearness(wanted: str, names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The near misses among `names`, the likeliest first, and the others as they came."""
    names = list(names)
    near = NameIndex(names).near(wanted)
    return near, [name for name in names if name not in near]


def _parts(name: str) -> _Parts:
    """A name's words, sorted, and its numbers."""
    name = name[:_LONGEST].lower()
    return tuple(sorted(_WORD.findall(name))), tuple(map(int, _NUMBER.findall(name)))


def _cost(wanted: str, name: str) -> float:
    """About how many slips turn `name` into `wanted`."""
    wanted, name = wanted.lower(), name[:_LONGEST].lower()
    if wanted.strip() == name.strip():
        return 0
    (stem, extension), (other_stem, other_extension) = map(os.path.splitext, (wanted, name))
    if stem == name or other_stem == wanted:
        return 0.5
    kindred = any({extension, other_extension} <= set(kin) for kin in KINDRED_EXTENSIONS)
    if extension == other_extension or kindred:
        extension_cost = 0.4 * (extension != other_extension)
    else:
        extension_cost = 0.6 if _likeness(extension, other_extension) >= 0.75 else 1.5
    if stem == other_stem:
        return extension_cost
    return 0.1 + extension_cost + _stem_cost(stem, other_stem)


def _stem_cost(wanted: str, name: str) -> float:
    (words, numbers), (other_words, other_numbers) = _parts(wanted), _parts(name)
    lost, added = list(words), []
    for word in other_words:
        lost.remove(word) if word in lost else added.append(word)
    lost_numbers = [number for number in numbers if number not in other_numbers]
    added_numbers = [number for number in other_numbers if number not in numbers]
    shared = len(words) - len(lost) + len(numbers) - len(lost_numbers)

    cost: float = abs(len(lost_numbers) - len(added_numbers))
    for one, other in zip(lost_numbers[::-1], added_numbers[::-1], strict=False):
        cost += 1 + 0.4 * abs(one - other) / (abs(one - other) + one + 1)
    if not lost and not added:
        return cost
    # Misspelt words, or words that were run together or split.
    likeness = _likeness("".join(lost), "".join(added)) if lost and added else 0
    if likeness >= 0.7:
        return cost + 0.3 + 2 * (1 - likeness)
    if "".join(_WORD.findall(wanted)) == "".join(_WORD.findall(name)):
        return cost + 0.3
    return cost + len(lost) + len(added) + (0 if shared else 10)


def _likeness(one: str, other: str) -> float:
    matcher = difflib.SequenceMatcher(None, one[:40], other[:40])
    return matcher.ratio() if matcher.quick_ratio() >= 0.7 else 0
