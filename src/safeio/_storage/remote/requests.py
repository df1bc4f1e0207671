"""Makes a request of the right store, tries it again, and says what went wrong."""

from __future__ import annotations

import errno
import importlib
import os
import random
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from safeio._base.locks import ProcessLock
from safeio._storage.remote.store import Changed, Refusal, Store
from safeio._storage.urls import WEB, Address, shown
from safeio.errors import ConfigError, SafeIOError, StorageError

TRIES = 8
FIRST_WAIT = 0.1  # Seconds. Each later one is twice as long.
LONGEST_SILENCE = 30.0

_T = TypeVar("_T")
_EXTRA = "pip install 'safeio-loader[remote]'"
_PACKAGES = {"gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs", "hf": "huggingface_hub"}
_stores: dict[tuple[int, str, int], Store] = {}
_lock = ProcessLock()
_jitter = random.SystemRandom()  # It leaves the user's seeded generator alone.


def request(
    action: str, address: Address, timeout: float | None, call: Callable[[Store, float], _T]
) -> _T:
    """Returns `call(store, patience)`. The tries and the waits between them fit in `timeout`.

    Raises FileNotFoundError, IsADirectoryError or one of ours. None is chained to the client's
    own, whose text may hold a secret.
    """
    limit = timeout or float("inf")
    deadline, unit = time.monotonic() + 0.9 * limit, min(FIRST_WAIT, limit / 2 ** (TRIES + 2))
    store, tries = _store_for(address), 0
    while True:
        tries += 1
        # Five tries fit even if each meets with silence. The sixth has all the time that is left.
        patience = limit / 10 if tries <= 5 else max(deadline - time.monotonic(), unit)
        try:
            return call(store, min(patience, LONGEST_SILENCE))
        except MemoryError:
            raise
        except Exception as caught:
            failure = caught
        wait = unit * 2 ** (tries - 1) * _jitter.uniform(0.5, 1)
        wait = max(wait, min(getattr(failure, "retry_after", 0), limit / 20, LONGEST_SILENCE))
        if not _passes(store, failure) or tries == TRIES or time.monotonic() + wait > deadline:
            raise _error(action, address, failure, tries)
        time.sleep(wait)


def _store_for(address: Address) -> Store:
    scheme, options = address.scheme.lower(), address.access.options
    kind = "web" if scheme in WEB else "s3" if scheme in ("s3", "s3a") else "other"
    key = os.getpid(), kind, id(options)
    with _lock():
        if key not in _stores:
            try:
                module = importlib.import_module(f"{__package__}.{kind}")
                made = getattr(module, f"{kind.title()}Store")(options)
            except Exception as caught:
                failure = caught
            else:
                _stores[key] = importlib.import_module(f"{__package__}.loop").never_freed(made)
            if key not in _stores:
                raise _error("open the store", address, failure, 1)
        return _stores[key]


def _status(failure: Exception) -> int:
    told = getattr(failure, "response", failure)
    numbers = (getattr(told, name, None) for name in ("status", "status_code", "code"))
    return next((number for number in numbers if isinstance(number, int)), 0)


def _passes(store: Store, failure: Exception) -> bool:
    if (status := _status(failure)) >= 300:
        return status in (408, 429) or status >= 500
    broken = isinstance(failure, TimeoutError | ConnectionError | EOFError)
    # Clients' own exceptions have no common base but their names.
    named = any(word in type(failure).__name__ for word in ("Timeout", "Disconnected", "Payload"))
    return broken or named or store.passes(failure)


def _error(action: str, address: Address, failure: Exception, tries: int) -> Exception:
    status, path = _status(failure), shown(address.url)
    if isinstance(failure, IsADirectoryError):
        return IsADirectoryError()
    if isinstance(failure, SafeIOError):
        return failure
    if isinstance(failure, FileNotFoundError | NotADirectoryError) or status in (404, 410):
        return FileNotFoundError()
    if isinstance(failure, Changed) or status in (412, 416):
        return changed(path)
    text = _hidden(str(failure), address)
    if isinstance(failure, ImportError):
        package = _PACKAGES.get(address.scheme)
        return ConfigError(
            f"reading {address.scheme}:// needs a package that cannot be imported: {text}",
            hint=f"{_EXTRA} {package}" if package else _EXTRA,
        )
    if not isinstance(failure, Refusal):
        text = f"{type(failure).__name__}: {text}".removesuffix(": ")
    if isinstance(failure, TypeError | ValueError) and not isinstance(failure, OSError):
        return ConfigError(f"cannot {action} at {path}: {text}", hint=_CHECK_OPTIONS)
    if status in (401, 403) or isinstance(failure, PermissionError) or "Credentials" in text:
        return StorageError(f"cannot {action}: {text}", path=path, errno=errno.EACCES, hint=_DENIED)
    return StorageError(
        f"cannot {action}: {text}" + (f" (tried {tries} times)" if tries > 1 else ""),
        path=path,
        errno=errno.ETIMEDOUT if isinstance(failure, TimeoutError) else errno.EIO,
        hint="check the network and the server, and go on" if tries > 1 else _CHECK_OPTIONS,
    )


_CHECK_OPTIONS = "check the URL and storage_options"
_DENIED = (
    "check the credentials in storage_options, and that a signed URL has not expired; a public "
    'bucket takes {"anon": True}'
)


def changed(path: str) -> StorageError:
    return StorageError(
        "the object was replaced or deleted after it was opened",
        path=path,
        hint="open it again once whatever writes to it has finished",
    )


def _hidden(text: str, address: Address) -> str:
    access = address.access
    secrets = [*_strings(access.options), access.user.rstrip("@"), access.query]
    for secret in sorted((s for s in secrets if len(s) > 3), key=len, reverse=True):
        text = text.replace(secret, "***")
    return shown(text)[:500]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, entry in value.items():
            if not any(word in str(key) for word in ("endpoint", "region")):
                yield from _strings(entry)
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from _strings(entry)
