"""URLs as the rest of safeio sees them: plain names, with nothing secret in them.

A URL's password and query, and its `storage_options`, are put aside under a random tag, which the
name carries in its scheme: "s3+0123456789://bucket/key". So every name that is made from it, such
as a sidecar's, has the same access, and two stores with one bucket name never mix. `shown` takes
the tag out again, as all messages do.
"""

from __future__ import annotations

import copy
import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from safeio.errors import ConfigError, without_secrets

StorageOptions = Mapping[str, Any] | None

shown = without_secrets

WEB = ("http", "https")
_PARTS = re.compile(r"(?s)([^/]*?)(?:\+([0-9a-f]{10}))?://([^/?#]*@)?(.*)")


class Access(NamedTuple):
    """What opens a URL besides its name. Equal options are one object."""

    options: dict[str, Any]
    user: str = ""  # With its "@".
    query: str = ""


class Address(NamedTuple):
    """All that a request needs. `place` is what follows the scheme and the user."""

    scheme: str
    place: str
    access: Access

    @property
    def url(self) -> str:
        """Without the query."""
        return f"{self.scheme}://{self.access.user}{self.place}"

    def __repr__(self) -> str:
        return f"<{self.scheme}://{self.place}>"


class Url(str):
    """A name whose access goes along in a pickle.

    Attributes:
        pinned: Keeps the object's size and version, from its opening, for as long as this lives.
    """

    pinned: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        tag = _split(self)[1]
        return _unpickle, (str(self), *((tag, *_accesses[tag]) if tag else ()))


_all_options: list[dict[str, Any]] = [{}]
_accesses: dict[str, Access] = {"": Access(_all_options[0])}
_tags: dict[tuple[int, str, str], str] = {(id(_all_options[0]), "", ""): ""}


def is_url(name: object) -> bool:
    """As the core tells it."""
    slash = name.find("/") if isinstance(name, str) else -1
    return slash > 1 and str(name)[slash - 1 : slash + 2] == "://"


def locate(url: str, storage_options: StorageOptions = None) -> Url:
    """The name for a URL. One that is such a name already keeps its access."""
    if isinstance(url, Url) and not (storage_options and not _split(url)[1]):
        return url
    scheme, place, access = address_of(url if _split(url)[1] else _unfragmented(url))
    if not access.options:
        access = access._replace(options=_interned(storage_options))
    tag = _tag_of(access)
    return Url(f"{scheme}{tag and '+'}{tag}://{place}")


def lent_access(storage_options: StorageOptions, *beside: str) -> bytes:
    """For the core, which gives the options to the URLs that a list or a table names.

    If the list or its root, `beside`, is a URL, they are that store's, and go to no other kind.
    """
    for name in filter(is_url, beside):
        scheme, _, access = address_of(name)
        if access.options:
            return f"{scheme}+{_tag_of(Access(access.options))}".encode()
    tag = _tag_of(Access(_interned(storage_options)))
    return f"{tag and '+'}{tag}".encode()


def path_from(root: str, name: str, access: bytes = b"") -> str:
    """A file that a list or a table names, as the core finds it."""
    if not is_url(name):
        return os.path.join(root, name)
    scheme, _, rest = name.partition("://")
    only, plus, tag = access.decode().partition("+")
    return f"{scheme}{plus}{tag}://{rest}" if only in ("", scheme) else name


def address_of(name: str) -> Address:
    scheme, tag, user, place = _split(name)
    if tag not in _accesses:
        raise ConfigError(
            f"the name {shown(name)} comes from another process, without its storage_options",
            hint="open the URL again, or pickle the source itself",
        )
    access = _accesses[tag]
    # Azure's "container@account" is no user, and a "?" may be part of a key or a pattern.
    on_web = scheme.lower().endswith(WEB)  # Kaldi's "ark:" may come first.
    if user and (on_web or ":" in user):
        access = access._replace(user=user)
    else:
        place = user + place
    path, _, query = place.partition("?")
    if query and ("=" in query or on_web):
        place, access = path, access._replace(query=query)
    host, slash, path = place.partition("/")
    if {".", ".."} & set(
        path.split("/")
    ):  # As in a list's "./cat.jpg"; a store takes them as keys.
        place = host + posixpath.normpath(slash + path)
    return Address(scheme, place, access)


def _split(name: str) -> tuple[str, str, str, str]:
    parts = _PARTS.fullmatch(name)
    assert parts is not None
    return parts[1], parts[2] or "", parts[3] or "", parts[4]


def _unfragmented(url: str) -> str:
    return url.partition("#")[0] if _split(url)[0].endswith(WEB) else url


def _interned(options: Any) -> dict[str, Any]:
    if options is None:
        return _all_options[0]
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise ConfigError(
            f"storage_options must be a dictionary, not {type(options).__name__}",
            hint='they go to fsspec, as in storage_options={"anon": True}',
        )
    options = _snapshot(dict(options))
    if options not in _all_options:
        _all_options.append(options)
    return _all_options[_all_options.index(options)]


def _snapshot(value: Any) -> Any:
    """Later changes to the user's dictionaries must not reach a source that is open."""
    if isinstance(value, dict):
        return {key: _snapshot(entry) for key, entry in value.items()}
    return copy.copy(value) if isinstance(value, list) else value


def _tag_of(access: Access) -> str:
    key = id(access.options), access.user, access.query
    if key not in _tags:
        _accesses[tag := os.urandom(5).hex()] = access
        _tags.setdefault(key, tag)
    return _tags[key]


def _unpickle(name: str, tag: str = "", options: Any = None, *secrets: str) -> Url:
    if tag not in _accesses:
        access = _accesses[tag] = Access(_interned(options), *secrets)
        _tags.setdefault((id(access.options), *access[1:]), tag)
    return Url(name)
