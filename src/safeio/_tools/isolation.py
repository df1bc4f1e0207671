"""Runs a generator in a process of its own, so that a native library's crash ends only that."""

from __future__ import annotations

import contextlib
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

from safeio.errors import DataError, SafeIOError

_T = TypeVar("_T")

# Not multiprocessing: its spawning runs the user's main script again, and forking is unsafe
# beside other threads.
_START = """import sys
sys.path[:] = sys.argv[2:]
from safeio._tools.isolation import serve
serve(int(sys.argv[1]))"""


class Crash(Exception):
    """The process was ended by a signal."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.strsignal(number))
        self.number = number
        self.stuck = number == signal.SIGVTALRM

    def as_problem(self, doing: str, **where: Any) -> DataError:
        if self.number == signal.SIGKILL:
            return DataError(
                f"the reader was killed while {doing}, most likely for its use of memory",
                hint="it may be malformed; if it is only large, try again with fewer threads",
                **where,
            )
        what = "got stuck in a loop" if self.stuck else f"crashed ({self})"
        return DataError(
            f"a native library {what} while {doing}",
            hint="it is malformed, and would stop a training run too: replace or remove it",
            **where,
        )


def isolated(
    function: Callable[..., Iterator[_T]], *arguments: Any, patience: float = 0
) -> Generator[_T, None, None]:
    """What `function(*arguments)` yields and raises, or a `Crash`. All of it must pickle.

    Unless it is 0, `patience` is the processor time after which a silent function counts as stuck.
    Waiting for a slow disk takes none.
    """
    job = pickle.dumps((function, arguments, patience))
    receiving, sending = os.pipe()
    with open(receiving, "rb") as results, tempfile.TemporaryFile() as log:
        try:
            child = subprocess.Popen(
                [sys.executable, "-c", _START, str(sending), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[sending],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # Its idle threads would spin.
            )
        finally:
            os.close(sending)
        try:
            assert child.stdin is not None
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.write(job)
            while True:
                try:
                    finished, value = pickle.load(results)
                except (EOFError, pickle.UnpicklingError):
                    break
                if not finished:
                    yield value
                elif value is None:
                    return
                else:
                    raise value
            status = child.wait()
        finally:
            child.kill()
            child.wait()
        if status == -signal.SIGINT:
            raise KeyboardInterrupt
        if status < 0 and status != -signal.SIGTERM:
            raise Crash(-status)
        log.seek(0)
        said = log.read()[-2000:].decode(errors="replace").strip()
        raise SafeIOError(f"the reading process ended early, with status {status}\n{said}".strip())


def serve(descriptor: int) -> None:
    """The child's side. If its parent has gone, its next message ends it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(descriptor, "wb") as results:

        def send(finished: bool, value: object) -> None:
            results.write(pickle.dumps((finished, value)))
            results.flush()

        try:
            function, arguments, patience = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_VIRTUAL, patience)
            for value in function(*arguments):
                send(False, value)
                signal.setitimer(signal.ITIMER_VIRTUAL, patience)
        except (SafeIOError, MemoryError) as error:
            send(True, error)
        except Exception:
            send(True, SafeIOError(traceback.format_exc(), hint="this is a bug in safeio"))
        else:
            send(True, None)
