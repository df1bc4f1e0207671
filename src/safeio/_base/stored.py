"""What all our stored forms have in common."""

from __future__ import annotations

from safeio._base.wording import quoted
from safeio.errors import ConfigError


def check_version(what: str, version: object, newest: int) -> None:
    """Every version from 1 to `newest` is readable."""
    if version not in range(1, newest + 1):
        raise ConfigError(
            f"{what} has version {quoted(version)}, but this safeio reads up to version {newest}",
            hint="upgrade safeio to the release that saved it",
        )
