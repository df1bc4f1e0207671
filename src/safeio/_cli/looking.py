"""The commands that only read the data: info, preview, check and bench."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from safeio._base.wording import counted
from safeio._cli import options
from safeio._cli.console import most_places, progress_bars, say, show, show_problems, show_table
from safeio._formats.contents import Contents
from safeio._formats.description import Remark
from safeio._formats.registry import source_options, target_of
from safeio._tools import bench as benching
from safeio._tools import check as checking
from safeio._tools import info as describing
from safeio._tools import preview as previewing
from safeio._tools.recipes import parse_recipe
from safeio._tools.report import report_lines, with_short_paths


def check(
    path: options.Data,
    classes: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Labels must be whole numbers from 0 to N - 1."),
    ] = None,
    label: options.Label = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="For Kaldi examples: the nnet3 config, nnet3-info output, .raw or .mdl to fit.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    root: options.Root = None,
    storage: options.StorageOptions = None,
    fields: options.Fields = None,
    order: options.Order = None,
    sample_axis: options.SampleAxis = None,
    streams: options.Streams = None,
    threads: options.Threads = None,
    everything: options.ListAll = False,
) -> None:
    """Decode everything in full, and list every problem with its place and a remedy."""
    with progress_bars("Checking") as (progress,):
        report = checking.check(
            path,
            classes=classes,
            label=label,
            model=model,
            threads=threads,
            progress=progress,
            **source_options(
                storage_options=options.parse_storage(storage),
                root=root,
                fields=fields,
                order=order,
                sample_axis=sample_axis,
                streams=streams,
            ),
        )
    if as_json:
        print(json.dumps(report.to_dict(), indent=1))
    else:
        show(report_lines(report, most_places(everything)))
    if not report.ok:
        raise typer.Exit(1)


def info(
    path: options.Data,
    everything: Annotated[
        bool, typer.Option("--all", help="Read every sample, and list every class.")
    ] = False,
    label: options.Label = None,
    root: options.Root = None,
    storage: options.StorageOptions = None,
    fields: options.Fields = None,
    order: options.Order = None,
    sample_axis: options.SampleAxis = None,
    streams: options.Streams = None,
    threads: options.Threads = None,
) -> None:
    """Show counts, formats, sizes and labels; for HDF5, each dataset's chunks and filters."""
    target = target_of(
        path,
        source_options(
            storage_options=options.parse_storage(storage),
            root=root,
            fields=fields,
            order=order,
            sample_axis=sample_axis,
            streams=streams,
        ),
    )
    with progress_bars("Reading") as (progress,):
        found = describing.info(
            target, label=label, everything=everything, threads=threads, progress=progress
        )
    say(with_short_paths(target.path), "heading")
    show_table(found.facts, indent=2)
    for table in found.tables:
        say()
        show_table(table, header=True, indent=2)
    if found.remarks or found.problems:
        say()
    for kind, text in found.remarks:
        say(with_short_paths(f"{kind.value}: {text}"), "hint" if kind is Remark.HINT else "warning")
    show_problems(found.problems, False)
    if found.problems:
        say("This is no full check: `safeio check` decodes everything.", "bad")
        raise typer.Exit(1)


def preview(
    path: options.Data,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="A .png or .jpg.")
    ] = "preview.png",
    recipe: Annotated[str, typer.Option(help=options.RECIPE_HELP)] = "train",
    count: Annotated[
        int, typer.Option(min=1, max=4096, metavar="N", help="Samples, drawn at random.")
    ] = 24,
    repeat: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Show each sample N times.")
    ] = 1,
    size: Annotated[
        int, typer.Option(min=32, max=2048, metavar="PIXELS", help="The side of a tile.")
    ] = 224,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another draw.")] = 0,
    force: options.Force = False,
    root: options.Root = None,
    storage: options.StorageOptions = None,
    fields: options.Fields = None,
    order: options.Order = None,
    sample_axis: options.SampleAxis = None,
    roles: Annotated[
        list[str] | None,
        typer.Option(
            "--role", metavar="FIELD=ROLE", help="Such as seg=mask or bbox=boxes. Repeat it."
        ),
    ] = None,
) -> None:
    """Draw a labelled contact sheet of samples after a recipe of transforms."""
    sheet = previewing.Sheet(
        transforms=parse_recipe(recipe),
        roles=dict(role.partition("=")[::2] for role in roles or ()),
        count=count,
        repeat=repeat,
        size=size,
        seed=seed,
    )
    target = target_of(
        path,
        source_options(
            storage_options=options.parse_storage(storage),
            root=root,
            fields=fields,
            order=order,
            sample_axis=sample_axis,
        ),
    )
    outcome = previewing.preview(target, output, sheet, force=force)
    show_problems(outcome.problems)
    say(f"Drew {counted(outcome.records, 'sample')} in {output}, with the recipe {recipe}", "good")
    if outcome.problems:
        raise typer.Exit(1)


def bench(
    path: options.Data,
    recipe: Annotated[
        str | None, typer.Option(help=f"{options.RECIPE_HELP} For encoded images, train.")
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, metavar="N", help="Samples a batch.")] = 64,
    seconds: Annotated[float, typer.Option(min=0.01, metavar="S", help="How long to run.")] = 5,
    threads: options.Threads = None,
    root: options.Root = None,
    storage: options.StorageOptions = None,
    fields: options.Fields = None,
    order: options.Order = None,
    sample_axis: options.SampleAxis = None,
    streams: options.Streams = None,
) -> None:
    """Measure this machine's loading rate on your data, and show where the time goes."""
    target = target_of(
        path,
        source_options(
            storage_options=options.parse_storage(storage),
            root=root,
            fields=fields,
            order=order,
            sample_axis=sample_axis,
            streams=streams,
        ),
    )
    data = Contents(target)
    recipe = recipe or ("train" if data.has_images else "none")
    with progress_bars("Loading", counts=False) as (progress,):
        timing = benching.bench(
            data,
            parse_recipe(recipe),
            batch_size=batch_size,
            threads=threads,
            seconds=seconds,
            progress=progress,
        )
    rows = [
        ("recipe", f"{recipe}, shuffled, on {counted(timing.threads, 'thread')}"),
        ("batch", timing.batch),
        ("loaded", f"{counted(timing.samples, 'sample')} from a set of {len(data):,}"),
        ("first epoch", f"{timing.first_epoch:,.0f} samples/s"),
    ]
    if timing.later_epochs is not None:
        rows.append(("later epochs", f"{timing.later_epochs:,.0f} samples/s"))
    say(with_short_paths(target.path), "heading")
    show_table(rows, indent=2)
    say()
    shares = [
        (phase, f"{part:.0%}", "#" * round(40 * part)) for phase, part in timing.shares.items()
    ]
    show_table([("phase", "time", ""), *shares], header=True, indent=2)
    if timing.advice:
        say(f"hint: {timing.advice}", "hint")
    if timing.problems:
        bad = counted(len(timing.problems), "bad sample")
        say(f"Skipped {bad}; `safeio check` lists them.", "bad")
        raise typer.Exit(1)
