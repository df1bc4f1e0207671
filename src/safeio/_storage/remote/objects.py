"""An object behind a URL, pinned to the size and the version that it had on opening."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
import weakref
from collections.abc import Callable
from typing import IO, Any

from safeio._base.locks import ProcessLock
from safeio._storage.remote.requests import changed, request
from safeio._storage.remote.store import Identity, Listing, Refusal, Store, Try
from safeio._storage.urls import address_of

HEAD_BYTES = 4096

# The parts of a query that differ each time that a URL is signed.
_SIGNING = re.compile(
    r"(?i)(x-(amz|goog|oss)-.*|signature|expires|policy|key-pair-id|.*accesskeyid|googleaccessid"
    r"|(access_)?token|sig|s[etprvs]|s[pi][rp]|srt|sk(oid|tid|[tesv]))=.*"
)

_open: weakref.WeakValueDictionary[str, RemoteObject | Absent] = weakref.WeakValueDictionary()


class Absent:
    """Stands for an object that was looked for a moment ago, and is not there."""


class RemoteObject:
    """It is safe across threads and fork.

    Attributes:
        head: Its first bytes, which came with the opening.
    """

    def __init__(self, name: str, count: int = HEAD_BYTES, timeout: float | None = None) -> None:
        self._address = address = address_of(name)
        self._copy: IO[bytes] | None = None  # Of an object whose server ignores ranges.
        self._copying = ProcessLock()

        def call(store: Store, patience: float) -> tuple[Identity, IO[bytes]]:
            body = tempfile.SpooledTemporaryFile(count)  # noqa: SIM115
            return store.open(address, count, Try(patience, body.write)), body

        self._known, body = request("open the file", address, timeout, call)
        self.size, self.version = self._known.size, self._known.version
        if body.tell() > count and body.tell() == self.size:
            self._keep_copy(body)
        body.seek(0)
        self.head = body.read(min(count, self.size))
        if body is not self._copy:
            body.close()

    @property
    def cache_key(self) -> bytes:
        """Names these very bytes in any process, and tells nothing. Empty without a version."""
        scheme, place, access = self._address
        query = [part for part in access.query.split("&") if not _SIGNING.fullmatch(part)]
        told = ascii((scheme, place, query, _endpoint(access.options), self.size, self.version))
        return hashlib.sha256(told.encode()).digest()[:16] if self.version else b""

    def read_into(self, offset: int, into: Any, timeout: float | None = None) -> None:
        """Fills a buffer from `offset` on. The range lies within `size`."""
        # Once the view is released, a request that was given up can no longer write to it.
        with memoryview(into) as view:
            done = min(max(len(self.head) - offset, 0), len(view))
            view[:done] = memoryview(self.head)[offset : offset + done]
            if done == len(view):
                return
            if not self._known.ranged:
                os.preadv(self._whole(timeout).fileno(), [view], offset)
                return

            def put(at: int, data: bytes) -> None:
                view[at - offset : at - offset + len(data)] = data

            self._fetch(offset + done, offset + len(view), put, timeout)

    def _fetch(
        self, start: int, stop: int, put: Callable[[int, bytes], Any], timeout: float | None
    ) -> None:
        def call(store: Store, patience: float) -> None:
            at = start

            def write(data: bytes) -> None:
                nonlocal at
                if at + len(data) > stop:
                    raise Refusal(502, "with more bytes than were asked for")
                put(at, data)
                at += len(data)

            store.read(self._address, self._known, start, stop, Try(patience, write))
            if at != stop:
                raise ConnectionError(f"a request for {stop - start:,} bytes gave {at - start:,}")

        try:
            return request("read the file", self._address, timeout, call)
        except (FileNotFoundError, IsADirectoryError):
            pass  # It was there on opening, so its loss is no fault of one record.
        raise changed(self._address.url)

    def _whole(self, timeout: float | None) -> IO[bytes]:
        with self._copying():
            if self._copy is None:
                copy = tempfile.TemporaryFile()  # noqa: SIM115
                try:
                    self._fetch(0, self.size, lambda at, data: _write_at(copy, at, data), timeout)
                except BaseException:
                    copy.close()
                    raise
                self._keep_copy(copy)
            assert self._copy is not None
            return self._copy

    def _keep_copy(self, copy: IO[bytes]) -> None:
        copy.flush()
        self._copy = copy
        weakref.finalize(self, copy.close).atexit = False


def _write_at(file: IO[bytes], at: int, data: bytes) -> None:
    file.seek(at)
    file.write(data)


def _endpoint(options: dict[str, Any]) -> list[Any]:
    """What tells stores apart that have a bucket of one name."""
    told = options | (options.get("client_kwargs") or {})
    named = [told.get(key) for key in ("endpoint_url", "endpoint", "account_name", "params")]
    return [*named, os.environ.get("AWS_ENDPOINT_URL")]


def open_object(name: str, *, anew: bool = False, count: int = HEAD_BYTES) -> RemoteObject:
    """While someone holds what this gives, others who ask for the name get the same, for free."""
    found = None if anew else _held(name)
    if found is None:
        found = _open[str(name)] = RemoteObject(name, count)
    return found


def hold(name: str, count: int) -> object:
    """As `open_object`, but while the result is held, even the object's absence is known."""
    try:
        return open_object(name, anew=True, count=count)
    except (FileNotFoundError, IsADirectoryError):
        return _open.setdefault(str(name), Absent())


def _held(name: str) -> RemoteObject | None:
    if isinstance(found := _open.get(name), Absent):
        raise FileNotFoundError
    return found


def open_for_core(name: str, count: int, timeout: float | None) -> RemoteObject:
    """With a `count`, the object is one sample's, and is read as it is now."""
    found = None if count else _held(name)
    return found or RemoteObject(name, count or HEAD_BYTES, timeout)


def list_folder(name: str) -> Listing:
    address = address_of(name)
    found = request("list the folder", address, None, lambda s, wait: s.list(address, Try(wait)))
    return Listing(sorted(found.folders), sorted(found.files))
