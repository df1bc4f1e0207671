"""`safeio demo`."""

from __future__ import annotations

import os
import shlex
import tempfile
from typing import Annotated

import typer

from safeio._base.wording import counted
from safeio._cli.console import progress_bars, say, show_error
from safeio._formats.contents import Contents
from safeio._formats.registry import target_of
from safeio._loading.loader import Loader
from safeio._tools import demo as made
from safeio._tools.bench import bench
from safeio._tools.recipes import parse_recipe
from safeio.errors import DataError

_IMAGENET = 1_281_167  # Training images.


def demo(
    keep: Annotated[
        str | None,
        typer.Option(metavar="FILE.rec", help="Keep the set, to try the other commands on it."),
    ] = None,
) -> None:
    """Make a small set with a few bad records, show the error, and load it with skipping."""
    with tempfile.TemporaryDirectory(prefix="safeio-") as scratch:
        _run(keep or os.path.join(scratch, "demo.rec"))
    say()
    if keep:
        check = shlex.join(["safeio", "check", os.fspath(keep)])
        say(f"Next: `{check}`, and then `safeio preview` and `safeio repair`.")
    else:
        say("Next: `safeio pack FOLDER train.rec`, or `safeio check` on data that you have.")


def _run(path: str) -> None:
    say(
        f"1. Packing {made.RECORDS} generated JPEGs of {made.WIDTH}x{made.HEIGHT}, "
        f"{made.PLANTED} of them spoilt",
        "heading",
    )
    with progress_bars("Packing") as (progress,):
        made.make_demo_set(path, progress)
    say(f"{path}, {os.path.getsize(path) / 1e6:.0f} MB")
    data, transforms = Contents(target_of(path, {"label_dtype": None})), parse_recipe("train")

    say()
    say("2. By default, a bad record is an exception that says why and where", "heading")
    try:
        with Loader(data.source, 32, transforms=transforms) as loader:
            for _ in loader:
                pass
    except DataError as error:
        show_error(error, f"safeio.{type(error).__name__}", to_stderr=False)

    say()
    say('3. With on_error="skip", training goes on: random crop, flip and normalise', "heading")
    with progress_bars("Loading", counts=False) as (progress,):
        timing = bench(
            data, transforms, batch_size=32, seconds=2, whole_epoch=True, progress=progress
        )
    for skipped in sorted(timing.problems, key=lambda problem: problem.record or 0):
        say(f"skipped record {skipped.record}: {skipped.cause}", "warning")
    say(f"each batch: {timing.batch}")

    say()
    say(f"4. The speed of that, on {counted(timing.threads, 'thread')}", "heading")
    for epochs, rate in ("first epoch", timing.first_epoch), ("later ones", timing.later_epochs):
        if rate:
            minutes = _IMAGENET / rate / 60
            say(f"{epochs}: {rate:,.0f} images/s, or ImageNet's count in {minutes:.1f} min", "good")
