"""The `safeio` command. Only this package imports Typer and Rich."""

from safeio._cli.app import main

__all__ = ["main"]
