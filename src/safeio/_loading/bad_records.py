"""What becomes of bad records: raised one by one, or skipped up to a limit."""

from __future__ import annotations

import logging
from typing import Literal

import numpy as np

from safeio._base.arguments import one_of, whole_number
from safeio._formats.source import position_of
from safeio.errors import ConfigError, DataError, LimitError

OnError = Literal["raise", "skip"]

_log = logging.getLogger("safeio")


class BadRecords:
    """The policy of one loader, with the records that it has skipped."""

    def __init__(self, on_error: OnError, max_errors: float | None, samples: int) -> None:
        self._skip = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        if max_errors is None:
            self._most = max(100, samples // 100)
        elif isinstance(max_errors, float | np.floating):
            if not 0 <= max_errors <= 1:
                raise ConfigError(
                    f"max_errors must be a count, or a fraction from 0 to 1, not {max_errors!r}"
                )
            self._most = int(max_errors * samples + 1e-9)
        else:
            self._most = whole_number("max_errors", max_errors)
        self.skipped: dict[int | None, DataError] = {}

    def settle(self, errors: list[DataError]) -> None:
        """Deal with a batch's errors, and take each from the list once it is dealt with.

        If it raises, the rest wait for the next call. The error that passes the limit stays, so
        every later call raises too.
        """
        while errors:
            error, position = errors[0], position_of(errors[0])
            if not self._skip:
                error.hint = error.hint or (
                    'pass on_error="skip" to go on without it, or run `safeio check` on the data '
                    "to list every bad record"
                )
                errors[:] = [other for other in errors if position_of(other) != position]
                raise error
            if position not in self.skipped:
                if len(self.skipped) >= self._most:
                    raise self._too_many(error) from error
                self.skipped[position] = error
                _log.warning("skipped a bad record: %s", error)
            del errors[0]

    def _too_many(self, last: DataError) -> LimitError:
        return LimitError(
            f"more than {self._most:,} records are bad; the latest: {last.cause}",
            path=last.path,
            record=last.record,
            key=last.key,
            offset=last.offset,
            hint="run `safeio check` on the data to list them all, or raise max_errors",
        )
