"""The commands that write records or indexes: pack, repair and index."""

from __future__ import annotations

import enum
import os
from typing import Annotated

import typer

from safeio._base.wording import counted, size_text
from safeio._cli import options
from safeio._cli.console import progress_bars, say, show_problems
from safeio._tools import pack as packing
from safeio._tools import repair as repairing
from safeio._tools.output import Outcome
from safeio._tools.report import shortened
from safeio.errors import ConfigError

_Records = Annotated[str, typer.Argument(metavar="IN.rec", show_default=False)]
_Output = Annotated[
    str, typer.Argument(metavar="OUT.rec", help="Its .idx goes beside it.", show_default=False)
]


class Encoding(str, enum.Enum):
    jpg = "jpg"
    png = "png"


def pack(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A folder with one folder for each class, a .lst file, or a CNTK map file.",
            show_default=False,
        ),
    ],
    output: _Output,
    root: options.Root = None,
    resize: Annotated[
        int | None,
        typer.Option(min=1, max=32768, metavar="N", help="Make each image's shorter side N."),
    ] = None,
    encoding: Annotated[
        Encoding | None, typer.Option(help="Encode every image afresh. With --resize, jpg.")
    ] = None,
    quality: Annotated[
        int | None,
        typer.Option(min=1, max=100, metavar="Q", help="Encode JPEGs at Q. With --resize, 95."),
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Leave out bad images, in place of failing.")
    ] = False,
    force: options.Force = False,
    threads: options.Threads = None,
    everything: options.ListAll = False,
) -> None:
    """Pack class folders or a list into a .rec, checking every image.

    Files keep their bytes unless you ask to resize or to encode.
    """
    conversion = None
    if encoding is Encoding.png:
        if quality is not None:
            raise ConfigError("--quality is for JPEG; PNG loses nothing")
        conversion = packing.Conversion(resize=resize or 0, png=True, quality=3)
    elif resize or encoding or quality:
        conversion = packing.Conversion(resize=resize or 0, quality=quality or 95)
    with progress_bars("Packing") as (progress,):
        outcome = packing.pack(
            source,
            output,
            root=root,
            conversion=conversion,
            on_bad="skip" if skip_bad else "fail",
            force=force,
            threads=threads,
            progress=progress,
        )
    show_problems(outcome.problems, everything)
    bad = counted(len(outcome.problems), "bad image")
    if not outcome.files:
        remedy = "no good one" if skip_bad else "mend or remove them, or pass --skip-bad"
        say(f"Nothing was written: {bad}; {remedy}.", "bad")
        raise typer.Exit(1)
    announce(outcome, f"; skipped {bad}" if outcome.problems else "")


def repair(
    records: _Records,
    output: _Output,
    force: options.Force = False,
    threads: options.Threads = None,
    everything: options.ListAll = False,
) -> None:
    """Copy every record that decodes in full to a new file with a new index.

    Keys and bytes stay as they are, and the input is never changed.
    """
    with progress_bars("Checking", "Copying") as (checking, copying):
        outcome = repairing.repair(
            records, output, force=force, threads=threads, checking=checking, copying=copying
        )
    show_problems(outcome.problems, everything)
    if not outcome.files:
        say("Nothing was written: no record holds a good image.", "bad")
        raise typer.Exit(1)
    announce(outcome, f"; dropped {len(outcome.problems):,}")


def index(
    records: _Records,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, IN.idx."),
    ] = None,
    force: options.Force = False,
    everything: options.ListAll = False,
) -> None:
    """Build the .idx of a .rec, without decoding its images."""
    with progress_bars("Indexing", counts=False):
        outcome = repairing.rebuild_index(records, output, force=force)
    show_problems(outcome.problems, everything)
    if outcome.files:
        say(
            shortened(f"Indexed {counted(outcome.records, 'record')} in {outcome.files[0]}"), "good"
        )
    if outcome.problems:
        say("The file is damaged; `safeio repair` makes a sound copy.", "bad")
        raise typer.Exit(1)


def announce(outcome: Outcome, remark: str) -> None:
    records, *others = outcome.files
    wrote = f"Wrote {counted(outcome.records, 'record')} to {records}"
    size = size_text(os.path.getsize(records))
    say(shortened(f"{wrote} ({size}), with {' and '.join(others)}{remark}"), "good")
