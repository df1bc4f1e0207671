"""Writes files so that they appear whole or not at all, and harm no others."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence

from safeio._storage.missing import missing_file
from safeio._storage.paths import storage_error
from safeio._storage.urls import is_url
from safeio.errors import ConfigError, StorageError


@contextlib.contextmanager
def _storage_errors(path: str) -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        raise storage_error("write the file", path, error) from None


class Draft:
    """A file under a hidden name beside `path`, until `publish`. A device or pipe is used as it is.

    It has no buffer, so a forked child has nothing to flush into it.
    """

    def __init__(self, path: str, tag: str = "") -> None:
        self.final = os.path.realpath(path)
        folder, name = os.path.split(self.final)
        if not os.path.isdir(folder):
            raise missing_file(os.path.dirname(path) or folder)
        self._direct = os.path.exists(path) and not os.path.isfile(path)
        self.path = path if self._direct else os.path.join(folder, f".{name}{tag}.partial")
        with _storage_errors(self.final):
            if not self._direct:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(self.path)
            self.file = open(self.path, "wb" if self._direct else "xb", buffering=0)  # noqa: SIM115

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        with _storage_errors(self.final):
            while rest:
                rest = rest[self.file.write(rest) :]

    def cut(self, size: int) -> None:
        if not self._direct:
            with _storage_errors(self.final):
                self.file.seek(size)
                self.file.truncate()

    @property
    def superseded(self) -> bool:
        """Whether a later writer has taken the hidden name."""
        try:
            return not os.path.samestat(os.stat(self.path), os.fstat(self.file.fileno()))
        except FileNotFoundError:
            return True

    def sync(self) -> None:
        if self.superseded:
            raise StorageError("another writer has taken over the file", path=self.final)
        if not self._direct:
            with _storage_errors(self.final):
                os.fsync(self.file.fileno())

    def remove_old(self) -> None:
        if not self._direct:
            with _storage_errors(self.final), contextlib.suppress(FileNotFoundError):
                os.unlink(self.final)

    def publish(self) -> None:
        with _storage_errors(self.final):
            if not self._direct:
                os.replace(self.path, self.final)
            self.file.close()

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            if not (self.file.closed or self._direct or self.superseded):
                os.unlink(self.path)
        self.file.close()


def require_writable(outputs: Iterable[str], inputs: Sequence[str], force: bool) -> None:
    """Raises unless each of `outputs` is new, or may be replaced."""
    for path in outputs:
        if is_url(path):
            raise ConfigError(
                f"{path} is a URL, and safeio writes only to disks",
                hint="give a local path, and upload the result",
            )
        if not os.path.exists(path):
            continue
        if any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
            raise ConfigError(
                f"{path} is part of the input, which is never changed",
                hint="give the output another name",
            )
        if not os.path.isfile(path):
            raise ConfigError(f"{path} is not a file", hint="name a file, such as train.rec")
        if not force:
            raise ConfigError(f"{path} already exists", hint="pass --force to replace it")


def write_whole(path: str, data: bytes) -> None:
    """Writes a file that has its name only once it has all its bytes."""
    draft = Draft(path)
    try:
        draft.write(data)
        draft.sync()
        draft.publish()
    finally:
        draft.discard()
