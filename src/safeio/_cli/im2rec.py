"""`safeio im2rec`. It parses with argparse, as MXNet's tool does, so that old command lines mean
the same: `--exts` takes several values, and options may be abbreviated."""

from __future__ import annotations

import argparse
import os

import typer

from safeio._base.wording import counted
from safeio._cli.console import progress_bars, say, show_problems
from safeio._cli.writing import announce
from safeio._compat.mxnet.im2rec import find_lists, plain_record, write_lists
from safeio._tools.pack import Conversion, pack
from safeio._tools.report import with_short_paths
from safeio.errors import ConfigError


def im2rec(context: typer.Context) -> None:
    """MXNet's im2rec.py, with the same arguments, lists and records."""
    given = _parser().parse_args(context.args)
    if given.list:
        _make_lists(given)
    elif not all([_pack_list(path, given) for path in find_lists(given.prefix)]):  # noqa: C419
        raise typer.Exit(1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "safeio im2rec",
        description="With --list, write PREFIX.lst from the images under ROOT. Without it, pack "
        "every PREFIX*.lst into a .rec and an .idx. Existing output is replaced.",
    )
    parser.add_argument("prefix", help="the start of the lists' and records' paths")
    parser.add_argument("root", help="the folder that holds the images")

    add = parser.add_argument_group("listing").add_argument
    add("--list", action="store_true", help="write lists, not records")
    add("--recursive", action="store_true", help="make each folder that holds images a class")
    add("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="default: .jpeg .jpg .png")
    add("--chunks", type=int, default=1, metavar="N", help="split the images over N lists")
    add("--train-ratio", type=float, default=1.0, metavar="R", help="the share for _train.lst")
    add("--test-ratio", type=float, default=0.0, metavar="R", help="the share for _test.lst")
    add("--no-shuffle", dest="shuffle", action="store_false", help="keep the sorted order")

    add = parser.add_argument_group("packing").add_argument
    add("--pass-through", action="store_true", help="pack each file's own bytes")
    add("--resize", type=int, default=0, metavar="N", help="make the shorter side N")
    add("--center-crop", action="store_true", help="keep the central square")
    add("--quality", type=int, default=95, metavar="Q", help="JPEG 1-100 (95), or PNG 1-9")
    add("--encoding", choices=[".jpg", ".png"], default=".jpg", help="default: .jpg")
    add("--color", type=int, choices=[-1, 0, 1], default=1, help="as stored, grey, or colour (1)")
    add("--pack-label", action="store_true", help="pack all of a line's labels, not the first")
    add("--num-thread", type=int, metavar="N", help="default: one for each CPU")
    return parser


def _make_lists(given: argparse.Namespace) -> None:
    classes, lengths = write_lists(
        given.prefix,
        given.root,
        extensions=given.exts,
        recursive=given.recursive,
        shuffle=given.shuffle,
        chunks=given.chunks,
        train_ratio=given.train_ratio,
        test_ratio=given.test_ratio,
    )
    for label, folder in enumerate(classes):  # Scripts keep these lines, so stdout has no others.
        say(f"{folder} {label}")
    for path, length in lengths.items():
        say(with_short_paths(f"Listed {counted(length, 'image')} in {path}"), "good", error=True)


def _pack_list(path: str, given: argparse.Namespace) -> bool:
    """Returns whether every image was good."""
    if not 0 <= given.resize <= 32768:
        raise ConfigError(f"--resize must be from 0 to 32768, not {given.resize}")
    if os.path.getsize(path) == 0:  # As --list leaves when there are few images for its chunks.
        say(
            with_short_paths(f"warning: {path} is empty, so it gets no .rec"), "warning", error=True
        )
        return True
    conversion = Conversion(
        resize=given.resize,
        center_crop=given.center_crop,
        png=given.encoding == ".png",
        quality=max(0, min(given.quality, 100 if given.encoding == ".jpg" else 9)),
        channels={-1: 0, 0: 1, 1: 3}[given.color],
        exif=given.color != -1,
        antialias=False,
    )
    with progress_bars(os.path.basename(path)) as (progress,):
        outcome = pack(
            path,
            os.path.splitext(path)[0] + ".rec",
            root=given.root,
            conversion=None if given.pass_through else conversion,
            all_labels=given.pack_label,
            record=plain_record,
            on_bad="keep" if given.pass_through else "skip",
            force=True,
            threads=None if given.num_thread is None else max(given.num_thread, 1),
            progress=progress,
        )
    show_problems(outcome.problems)
    if outcome.files:
        announce(outcome, "")
    if outcome.problems:
        fate = "those that exist are packed as they are" if given.pass_through else "left out"
        say(
            with_short_paths(f"{counted(len(outcome.problems), 'bad image')} in {path}: {fate}"),
            "bad",
        )
    return not outcome.problems
