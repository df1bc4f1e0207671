"""S3, through the client of s3fs, whose own `cat_file` checks no version."""

from __future__ import annotations

from typing import Any

import botocore.exceptions
import s3fs

from safeio._storage.remote.loop import event_loop, run
from safeio._storage.remote.store import (
    Changed,
    Identity,
    Listing,
    Refusal,
    Store,
    Try,
    listing_of,
)
from safeio._storage.urls import Address

_CONFIG = {"max_pool_connections": 128, "retries": {"total_max_attempts": 1}}
_PIECE = 1 << 20


class S3Store(Store):
    def __init__(self, options: dict[str, Any]) -> None:
        own = {
            "asynchronous": True,
            "loop": event_loop(),
            "skip_instance_cache": True,
            "use_listings_cache": False,
            "config_kwargs": _CONFIG | (options.get("config_kwargs") or {}),
        }
        self._system = s3fs.S3FileSystem(**{**options, **own})
        self._system.retries = 1  # Nested retries would outlast read_timeout.

    def open(self, address: Address, count: int, attempt: Try) -> Identity:
        if not address.place.partition("/")[2] or address.place.endswith("/"):
            raise FileNotFoundError  # It may be a folder, which only a listing shows.
        return run(self._open(address, count, attempt), attempt)

    def read(self, address: Address, known: Identity, start: int, stop: int, attempt: Try) -> None:
        run(self._read(address, known, start, stop, attempt), attempt)

    def list(self, address: Address, attempt: Try) -> Listing:
        attempt.patience *= 20  # A long listing takes many requests, which show no progress.
        entries = run(self._refusing(self._system._ls(address.place, detail=True)), attempt)
        return listing_of(entries, address.place)

    def passes(self, failure: Exception) -> bool:
        errors = botocore.exceptions
        broken = errors.ConnectionError, errors.IncompleteReadError, *s3fs.core.S3_RETRYABLE_ERRORS
        return isinstance(failure, broken) and not isinstance(failure, errors.SSLError)

    async def _open(self, address: Address, count: int, attempt: Try) -> Identity:
        try:
            reply = await self._get(address, Range=f"bytes=0-{count - 1}")
        except Refusal as refusal:
            if refusal.status != 416:
                raise
            return Identity(0, "", {})
        await _take_body(reply, attempt)
        tag = reply.get("ETag", "")
        return Identity(_size(reply), tag, {"IfMatch": tag} if tag else {})

    async def _read(
        self, address: Address, known: Identity, start: int, stop: int, attempt: Try
    ) -> None:
        reply = await self._get(address, Range=f"bytes={start}-{stop - 1}", **known.conditions)
        if (reply.get("ETag", ""), _size(reply)) != (known.version, known.size):
            reply["Body"].close()
            raise Changed
        await _take_body(reply, attempt)

    async def _get(self, address: Address, **arguments: str) -> Any:
        bucket, key, _ = self._system.split_path(address.place)
        if (query := address.access.query).startswith("versionId="):
            arguments["VersionId"] = query.removeprefix("versionId=")
        elif query:
            key += f"?{query}"
        system = self._system
        request = system._call_s3(
            "get_object", Bucket=bucket, Key=key, **system.req_kw, **arguments
        )
        return await self._refusing(request)

    @staticmethod
    async def _refusing(request: Any) -> Any:
        """s3fs turns a status into an OSError, from which it cannot be told."""
        try:
            return await request
        except OSError as error:
            reply = getattr(error.__cause__, "response", None) or {}
            if not (status := reply.get("ResponseMetadata", {}).get("HTTPStatusCode")):
                raise
            code = reply.get("Error", {}).get("Code", "")
            raise Refusal(408 if code == "RequestTimeout" else status, code) from None


def _size(reply: Any) -> int:
    return int(reply.get("ContentRange", "").rpartition("/")[2] or reply["ContentLength"])


async def _take_body(reply: Any, attempt: Try) -> None:
    body = reply["Body"]
    try:
        while data := await body.read(_PIECE):
            attempt.take(data)
    finally:
        body.close()
