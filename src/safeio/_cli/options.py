"""The options that several commands share."""

from __future__ import annotations

import json
from typing import Annotated, Any

import typer

from safeio._formats.registry import FORMATS
from safeio._tools.recipes import RECIPES
from safeio.errors import ConfigError

_FIRST, *_OTHERS, _LAST = (entry.help_phrase or entry.phrase for entry in FORMATS if entry.phrase)

Data = Annotated[
    str,
    typer.Argument(
        metavar="PATH",
        help=f"{_FIRST[0].upper()}{_FIRST[1:]}, {', '.join(_OTHERS)}, or {_LAST}.",
        show_default=False,
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=4096, metavar="N", help="By default, one for each CPU."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
ListAll = Annotated[
    bool, typer.Option("--all", help="List every problem on a terminal too, as in a pipe.")
]
Root = Annotated[
    str | None,
    typer.Option(metavar="FOLDER", help="For a list, a table or COCO: where its paths start."),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="NAME",
        help="For HDF5, a dataset to read; for a table or shards, NAME or FIELD=NAME. Repeat it.",
    ),
]
Order = Annotated[
    str | None,
    typer.Option(metavar="c|matlab", help="For HDF5: matlab reverses the axes."),
]
SampleAxis = Annotated[
    int | None, typer.Option(metavar="N", help="For HDF5: the axis that counts the samples.")
]
Streams = Annotated[
    list[str] | None,
    typer.Option(
        "--stream",
        metavar="NAME:DIM",
        help="For CTF: a stream, or NAME:DIM:sparse. Repeat it. By default they are inferred.",
    ),
]
Label = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The field with the labels, if its name does not show it."),
]
StorageOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--storage-option",
        metavar="NAME=VALUE",
        help="For a URL: an argument of fsspec's file system, such as anon=true. Repeat it.",
    ),
]
RECIPE_HELP = f'{", ".join(RECIPES)}, or transforms: "Resize(64), RandomCrop(56)".'


def parse_storage(given: list[str] | None) -> dict[str, Any] | None:
    """Truths, and what starts with a brace or a bracket, are JSON. A key of digits stays text."""
    options: dict[str, Any] = {}
    for entry in given or ():
        name, equals, value = entry.partition("=")
        if not equals or not name.isidentifier():  # Not quoted, since it may be a secret.
            raise ConfigError("--storage-option takes NAME=VALUE, as in anon=true")
        try:
            if value.lower() in ("true", "false"):
                options[name] = value.lower() == "true"
            else:
                options[name] = json.loads(value) if value.startswith(("{", "[")) else value
        except ValueError as error:
            raise ConfigError(f"the value of --storage-option {name} is no JSON: {error}") from None
    return options or None
