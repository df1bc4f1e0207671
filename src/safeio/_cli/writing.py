"""The commands that write records or indexes: pack, repair and index."""

from __future__ import annotations

import enum
import os
from typing import Annotated

import typer

from safeio._base.wording import counted, size_text
from safeio._cli import options
from safeio._cli.console import progress_bars, say, show_problems
from safeio._formats.writable import Outcome
from safeio._storage.paths import located
from safeio._tools import pack as packing
from safeio._tools import repair as repairing
from safeio._tools.report import with_short_paths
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
    storage: options.StorageOptions = None,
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
            storage_options=options.parse_storage(storage),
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
    storage: options.StorageOptions = None,
    force: options.Force = False,
    threads: options.Threads = None,
    everything: options.ListAll = False,
) -> None:
    """Copy every record that decodes in full to a new file with a new index.

    Keys and bytes stay as they are, and the input is never changed.
    """
    records = located("the input", records, options.parse_storage(storage))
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
    records: Annotated[
        str,
        typer.Argument(
            metavar="PATH",
            help="A .rec; or tar or TFRecord shards, as a file, a folder or a pattern.",
            show_default=False,
        ),
    ],
    more: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", show_default=False)
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="For several shards, a folder. By default each .idx goes beside its file.",
        ),
    ] = None,
    storage: options.StorageOptions = None,
    force: options.Force = False,
    everything: options.ListAll = False,
) -> None:
    """Build the .idx of a .rec or of each shard, without decoding the images."""
    access = options.parse_storage(storage)
    paths = [located("the input", path, access) for path in (records, *(more or ()))]
    if more and output is not None and not os.path.isdir(output):
        raise ConfigError("with several paths, --output must be a folder")
    with progress_bars("Indexing", counts=False):
        outcomes = [repairing.rebuild_index(path, output, force=force) for path in paths]
    problems = [problem for outcome in outcomes for problem in outcome.problems]
    show_problems(problems, everything)
    if files := [file for outcome in outcomes for file in outcome.files]:
        count = counted(sum(outcome.records for outcome in outcomes), "record")
        others = f" and {counted(len(files) - 1, 'more file')}" if len(files) > 1 else ""
        say(with_short_paths(f"Indexed {count} in {files[0]}{others}"), "good")
    if problems:
        say(next(outcome.remark for outcome in outcomes if outcome.problems), "bad")
        raise typer.Exit(1)


def announce(outcome: Outcome, remark: str) -> None:
    records, *others = outcome.files
    wrote = f"Wrote {counted(outcome.records, 'record')} to {records}"
    size = size_text(os.path.getsize(records))
    say(with_short_paths(f"{wrote} ({size}), with {' and '.join(others)}{remark}"), "good")
