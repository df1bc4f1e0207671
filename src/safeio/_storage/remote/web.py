"""HTTP, through the session of fsspec's file system, whose own calls hide a reply's headers."""

from __future__ import annotations

import contextlib
import html
import re
import urllib.parse
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import yarl
from fsspec.implementations.http import HTTPFileSystem

from safeio._storage.remote.loop import event_loop, run
from safeio._storage.remote.store import Changed, Identity, Listing, Refusal, Store, Try
from safeio._storage.urls import Address

_RANGE = re.compile(r"bytes[ =](\d+)-\d+/(\d+)")
_LINK = re.compile(r"""(?i)<a\s(?:[^<>]{0,500}\s)?href=(?:"([^"]*)"|'([^']*)')""")
_LARGEST_PAGE = 1 << 28


class WebStore(Store):
    def __init__(self, options: dict[str, Any]) -> None:
        own = {"asynchronous": True, "loop": event_loop(), "skip_instance_cache": True}
        self._system = HTTPFileSystem(**{**options, **own})
        self._arguments = {
            "timeout": aiohttp.ClientTimeout(total=None),
            "read_bufsize": 4 << 20,
            **self._system.kwargs,
        }
        self._headers = {**self._arguments.pop("headers", {}), "Accept-Encoding": "identity"}

    def open(self, address: Address, count: int, attempt: Try) -> Identity:
        return run(self._open(address, count, attempt), attempt)

    def read(self, address: Address, known: Identity, start: int, stop: int, attempt: Try) -> None:
        run(self._read(address, known, start, stop, attempt), attempt)

    def list(self, address: Address, attempt: Try) -> Listing:
        folder = address._replace(place=address.place.rstrip("/") + "/")
        return run(self._list(folder, attempt), attempt)

    def passes(self, failure: Exception) -> bool:
        broken = aiohttp.ClientConnectionError, aiohttp.ClientPayloadError
        return isinstance(failure, broken) and not isinstance(failure, aiohttp.ClientSSLError)

    async def _open(self, address: Address, count: int, attempt: Try) -> Identity:
        async with self._get(address, {"Range": f"bytes=0-{count - 1}"}, allowed=416) as reply:
            if _is_page(reply) and reply.url.path.endswith("/"):
                raise IsADirectoryError
            version, conditions = _version(reply)
            if reply.history:  # The first server may know the object by another version.
                conditions = {}
            if reply.status == 416:
                return Identity(0, version, conditions)
            if span := _span(reply):
                if span[0] != 0:
                    raise Refusal(502, "with another range than was asked for")
                await _drain(reply.content, attempt)
                return Identity(span[1], version, conditions)
            # It ignores ranges; or it hides the size, and is asked for the whole.
            if reply.status != 206:
                size = None if _is_encoded(reply) else reply.content_length
                if size is not None and size > count:
                    attempt.take(await reply.content.readexactly(count))
                else:
                    await _drain(reply.content, attempt)
                return Identity(size or attempt.received, version, conditions, ranged=False)
        async with self._get(address, {}) as reply:
            await _drain(reply.content, attempt)
            return Identity(attempt.received, _version(reply)[0], {}, ranged=False)

    async def _read(
        self, address: Address, known: Identity, start: int, stop: int, attempt: Try
    ) -> None:
        wanted = {"Range": f"bytes={start}-{stop - 1}"} if known.ranged else {}
        async with self._get(address, known.conditions | wanted) as reply:
            plain = reply.status != 206 and not _is_encoded(reply)
            first, size = _span(reply) or (0, reply.content_length if plain else None)
            if _version(reply)[0] != known.version or size not in (None, known.size):
                raise Changed
            if first != start or (reply.status != 206 and stop != known.size):
                raise Refusal(502, "with another range than was asked for")
            await _drain(reply.content, attempt)

    async def _list(self, address: Address, attempt: Try) -> Listing:
        found = Listing([], [])
        async with self._get(address, {}) as reply:
            page = bytearray()
            while _is_page(reply) and len(page) < _LARGEST_PAGE:
                if not (data := await reply.content.readany()):
                    break
                page += data
                attempt.take(data)
        base = str(reply.url.with_query(None))
        links = (html.unescape(a or b) for a, b in _LINK.findall(page.decode(errors="replace")))
        for link in {urllib.parse.urljoin(base, link) for link in links}:
            name = re.split("[?#]", link)[0].removeprefix(base)
            if link.startswith(base) and name and "/" not in name[:-1]:
                (found.folders if name.endswith("/") else found.files).append(_decoded(name))
        return Listing(list(set(found.folders)), list(set(found.files)))

    @contextlib.asynccontextmanager
    async def _get(
        self, address: Address, headers: dict[str, str], allowed: int = 0
    ) -> AsyncIterator[Any]:
        url = self._system.encode_url(address.url.replace("#", "%23"))
        if address.access.query:  # A signature covers it as it is spelt.
            url = yarl.URL(f"{url}?{address.access.query}", encoded=True)
        session = await self._system.set_session()
        async with session.get(url, headers=self._headers | headers, **self._arguments) as reply:
            if reply.status not in (200, 203, 206, allowed):
                wait = reply.headers.get("Retry-After", "")
                raise Refusal(reply.status, reply.reason or "", float(wait.isdecimal() and wait))
            yield reply


async def _drain(content: Any, attempt: Try) -> None:
    """Hands on an aiohttp stream's pieces as they come, since joining them would be a copy."""
    async for data, _ in content.iter_chunks():
        attempt.take(data)


def _span(reply: Any) -> tuple[int, int] | None:
    """Where a partial reply starts, and the size of the whole."""
    told = _RANGE.fullmatch(reply.headers.get("Content-Range", ""))
    usable = reply.status == 206 and not _is_encoded(reply)
    return (int(told[1]), int(told[2])) if told and usable else None


def _version(reply: Any) -> tuple[str, dict[str, str]]:
    tag, date = reply.headers.get("ETag", ""), reply.headers.get("Last-Modified", "")
    if tag and not tag.startswith("W/"):
        return tag, {"If-Match": tag}
    return date or tag, {"If-Unmodified-Since": date} if date else {}


def _is_encoded(reply: Any) -> bool:
    return reply.headers.get("Content-Encoding", "identity") not in ("identity", "")


def _is_page(reply: Any) -> bool:
    return bool(reply.content_type == "text/html")


def _decoded(link: str) -> str:
    """A name as the disk has it, unless it would then be taken for an escape or a query."""
    name = urllib.parse.unquote(link.rstrip("/"))
    return link.rstrip("/") if re.search(r"%[0-9A-Fa-f]{2}|[?/\ufffd]", name) else name
