"""The exceptions and the warning of safeio. They pickle with all their fields."""

from __future__ import annotations

import errno as _errno
import re as _re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

__all__ = [
    "ConfigError",
    "DataError",
    "DataWarning",
    "DecodeError",
    "FormatError",
    "HDF5Error",
    "HDF5Frame",
    "LimitError",
    "MissingFileError",
    "OpenCVError",
    "SafeIOError",
    "SchemaError",
    "StorageError",
]

_LONGEST = 700  # Of a cause, a place or a hint, which may quote whatever a user has passed.


class DataWarning(UserWarning):
    """The data loads, but not quite as it is stored."""


class SafeIOError(RuntimeError):
    """The base of all our exceptions. Its message gives the cause, then where, then what to do.

    Attributes:
        cause: The root cause alone.
        hint: What to do about it, or None.
    """

    def __init__(self, cause: str = "", *, hint: str | None = None) -> None:
        cause = shortened(cause, _LONGEST) if isinstance(cause, str) else cause
        RuntimeError.__init__(self, cause)
        self.cause = cause
        self.hint = without_secrets(hint)

    def _place(self) -> list[str]:
        return []

    def __str__(self) -> str:
        lines = [printable(self.cause, keep="\n")]
        lines += [shortened(line, _LONGEST) for line in self._place()]
        if self.hint:
            lines.append(f"hint: {shortened(printable(self.hint), _LONGEST)}")
        return "\n  ".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        state = dict(self.__dict__)
        if isinstance(self, OSError):
            state.update(errno=self.errno, strerror=self.strerror, filename=self.filename)
        return type(self), (self.cause,), state


class ConfigError(SafeIOError, ValueError):
    """A bad argument."""


class StorageError(SafeIOError, OSError):
    """The disk or the network failed, not the data. It is never skipped.

    Attributes:
        path: The file, or None.
        errno: The system's error number, or None.
    """

    def __init__(
        self,
        cause: str = "",
        *,
        hint: str | None = None,
        path: str | None = None,
        errno: int | None = None,
    ) -> None:
        super().__init__(cause, hint=hint)
        self.path = self.filename = without_secrets(path)
        self.errno = errno
        self.strerror = self.cause

    def _place(self) -> list[str]:
        return [f"in {printable(self.path)}"] if self.path else []


class DataError(SafeIOError):
    """Something is wrong with the data. Attributes that don't apply are None.

    Attributes:
        path: The file.
        record: The sample's position in its source.
        key: The record's own id.
        offset: The record's byte offset in the file.
        lineno: The line, from 1.
        colno: The column, from 1.
        dataset: The HDF5 dataset, stream or field.
        excerpt: The lines of input that the message shows.
    """

    def __init__(
        self,
        cause: str = "",
        *,
        hint: str | None = None,
        path: str | None = None,
        record: int | None = None,
        key: int | str | None = None,
        offset: int | None = None,
        lineno: int | None = None,
        colno: int | None = None,
        dataset: str | None = None,
        excerpt: str | None = None,
    ) -> None:
        super().__init__(cause, hint=hint)
        self.path = without_secrets(path)
        self.record = record
        self.key = without_secrets(key)
        self.offset = offset
        self.lineno = lineno
        self.colno = colno
        self.dataset = dataset
        self.excerpt = without_secrets(excerpt)

    def _place(self) -> list[str]:
        def present(*parts: tuple[str, object]) -> str:
            return ", ".join(form.format(value) for form, value in parts if value is not None)

        place = present(
            ("{}", self.path),
            ("{!r}", self.dataset),
            ("line {}", self.lineno),
            ("column {}", self.colno),
            ("record {}", self.record),
        )
        if detail := present(("key {}", self.key), ("byte {:,}", self.offset)):
            place = f"{place} ({detail})" if place else detail
        lines = [f"in {place}"] if place else []
        if self.excerpt:
            lines += [f"  {line}" for line in self.excerpt.split("\n")]
        return [printable(line) for line in lines]


class MissingFileError(DataError, FileNotFoundError):
    """A path doesn't exist.

    Attributes:
        suggestions: Existing paths with similar names, the likeliest first.
    """

    def __init__(self, cause: str = "", *, suggestions: Iterable[str] = (), **where: Any) -> None:
        super().__init__(cause, **where)
        self.suggestions = list(map(without_secrets, suggestions))
        self.errno = _errno.ENOENT
        self.strerror = self.cause
        self.filename = self.path


class FormatError(DataError):
    """Broken framing, or a broken index, list or text."""


class DecodeError(DataError):
    """Not an image, or a damaged one."""


class SchemaError(DataError):
    """A missing field, or a shape or type that doesn't fit."""


class LimitError(DataError):
    """Input past a stated limit. The hint names the option that raises it."""


class OpenCVError(DataError):
    """OpenCV refused a call. `code`, `err`, `file`, `func`, `line`, `msg` and `what` are those of
    its cv::Exception."""

    def __init__(
        self,
        cause: str = "",
        *,
        code: int | None = None,
        err: str | None = None,
        file: str | None = None,
        func: str | None = None,
        line: int | None = None,
        msg: str | None = None,
        what: str | None = None,
        **where: Any,
    ) -> None:
        super().__init__(cause, **where)
        self.code = code
        self.err = err
        self.file = file
        self.func = func
        self.line = line
        self.msg = msg
        self.what = what


class HDF5Frame(NamedTuple):
    """One frame of HDF5's error stack."""

    file: str
    line: int
    func: str
    major: str
    minor: str
    description: str


class HDF5Error(DataError):
    """A structure of an HDF5 file is damaged or cannot be read.

    Attributes:
        stack: The check that failed, in the form of a frame of the HDF5 library.
    """

    def __init__(
        self, cause: str = "", *, stack: Iterable[Sequence[Any]] = (), **where: Any
    ) -> None:
        super().__init__(cause, **where)
        self.stack = [HDF5Frame(*frame) for frame in stack]


def shortened(text: str, most: int) -> str:
    """At most so many characters: the middle goes, since both ends tell more."""
    text = without_secrets(text)  # Half a URL would not be known for one.
    if len(text) <= most:
        return text
    return f"{text[: most * 2 // 3]} ... {text[most * 2 // 3 + 5 - most :]}"


_T = TypeVar("_T")
_URL = _re.compile(r"(?:\+[0-9a-f]{10})?://([^\s/?]*@)?([^\s?]*)(\?[^\s'\"]*[^\s'\",;:.)])?")
_QUERY = _re.compile(r"(?<=\S)\?[\w%.-]+=[^\s'\",]*")  # Of a URL with a space in it.


def without_secrets(text: _T) -> _T:
    """Takes the password and the query out of any URL, and the tag that `_storage.urls` adds."""

    def cleaned(url: _re.Match[str]) -> str:
        user, place, query = url[1] or "", url[2], url[3] or ""
        on_web = (
            url.string[max(url.start() - 5, 0) : url.start()].lower().endswith(("http", "https"))
        )
        user = "" if on_web or ":" in user else user
        return f"://{user}{place}{'' if on_web or '=' in query else query}"

    if isinstance(text, str) and "://" in text:
        return _QUERY.sub("", _URL.sub(cleaned, str(text)))  # type: ignore[return-value]
    return text


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters and undecodable bytes, apart from those in `keep`. URLs lose
    their secrets."""
    text = without_secrets(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else _escape(c) for c in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # A byte that os.fsdecode could not decode.
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")


# Tracebacks then show the names that users import.
for _name in set(__all__) - {"HDF5Frame"}:
    globals()[_name].__module__ = "safeio"
