"""Gathers the commands, and turns exceptions into messages and exit codes."""

from __future__ import annotations

import io
import os
import platform
import re
import signal
import sys
import warnings
from typing import Annotated

import numpy as np
import typer

from safeio import _core
from safeio._base.version import __version__
from safeio._cli import console, demo, im2rec, looking, writing
from safeio._storage.urls import is_url, shown
from safeio.errors import ConfigError, MissingFileError, SafeIOError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 if all is well, 1 if the data has problems, 2 for wrong usage.",
)
app.command()(demo.demo)
app.command()(writing.pack)
app.command()(looking.info)
app.command()(looking.preview)
app.command()(looking.check)
app.command()(writing.repair)
app.command()(writing.index)
app.command()(looking.bench)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(im2rec.im2rec)


def _show_version(wanted: bool) -> None:
    if not wanted:
        return
    console.say(f"safeio {__version__}", "heading")
    rows = [("Python", platform.python_version()), ("NumPy", np.__version__)]
    rows += _core.tools.library_versions()
    rows.append(("vector instructions", f"{_core.instruction_sets()[0]} ({platform.machine()})"))
    console.show_table(rows, indent=2)
    raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the versions of safeio and its libraries, and its vector instructions.",
        ),
    ] = False,
) -> None:
    """Pack, look at, check and repair a data set before it costs a night's training."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = console.show_warning
    # Leaving by an exception removes unfinished output.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, it is not.
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        app(prog_name="safeio")
    except (SafeIOError, OSError) as error:
        console.show_error(error)
        sys.exit(2 if _is_wrong_usage(error) else 1)
    except MemoryError:
        console.say("error: out of memory; try fewer --threads", "problem", error=True)
        sys.exit(1)


def _is_wrong_usage(error: Exception) -> bool:
    """A missing file is the data's fault, unless the command line names it or a path in it."""
    if isinstance(error, MissingFileError):
        if is_url(error.path):
            return any(shown(given).endswith(error.path or "") for given in sys.argv[1:])
        bare = (re.sub(r"^(--[\w-]+=|-o|[a-z,]+:)", "", given) for given in sys.argv[1:])
        paths = [os.path.join(os.path.abspath(given), "") for given in (*sys.argv[1:], *bare)]
        missing = os.path.join(error.path or "", "")
        return not os.path.exists(missing[:-1]) and any(p.startswith(missing) for p in paths)
    return isinstance(error, ConfigError)
