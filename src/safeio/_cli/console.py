"""All that the commands print. Text is never read as markup, and holds no control character."""

from __future__ import annotations

import contextlib
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence

from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from safeio._tools.parallel import Progress, no_progress
from safeio._tools.report import Line, problem_lines, with_short_paths
from safeio.errors import DataError, printable

_PLACES_ON_A_TERMINAL = 10
_STYLES = {
    "problem": "bold red",
    "hint": "cyan",
    "warning": "yellow",
    "good": "bold green",
    "bad": "bold red",
    "heading": "bold",
}
_OPTIONS = {
    r"pass root=(?=,)": "pass --root",
    r"pass root=": "pass --root ",
    r'\border="(c|matlab)"': r"--order \1",
    r"with fields=\[\.\.\.\], or set sample_axis": "with --field, or set --sample-axis",
}

_out = Console(soft_wrap=True, highlight=False)
_err = Console(soft_wrap=True, highlight=False, stderr=True)


def say(text: str = "", role: str = "", *, error: bool = False) -> None:
    """Prints one line. Hints that name a source's argument name its option instead."""
    console = _err if error else _out
    if role == "hint":
        for argument, option in _OPTIONS.items():
            text = re.sub(argument, option, text)
    if console.is_terminal:
        console.print(Text(printable(text), _STYLES.get(role, "")))
    else:
        print(printable(text), file=sys.stderr if error else sys.stdout)


def show(lines: Iterable[Line]) -> None:
    for role, text in lines:
        say(text, role)


def most_places(everything: bool) -> int | None:
    """A pipe gets every problem, and a terminal only the first of each kind."""
    return _PLACES_ON_A_TERMINAL if _out.is_terminal and not everything else None


def show_problems(problems: Sequence[DataError], everything: bool = True) -> None:
    show(problem_lines(problems, most_places(everything)))


def show_error(error: Exception, prefix: str = "error", *, to_stderr: bool = True) -> None:
    first, *rest = str(error).split("\n")
    say(f"{prefix}: {first}", "problem", error=to_stderr)
    for line in rest:
        say(line, "hint" if line.startswith("  hint: ") else "", error=to_stderr)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(with_short_paths(f"warning: {message}"), "warning", error=True)


def show_table(rows: Sequence[Sequence[str]], *, header: bool = False, indent: int = 0) -> None:
    """Columns of text align left, and columns of numbers right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    columns = list(zip(*cells, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    numeric = [all(set(cell) <= set("0123456789,.%-") for cell in c[header:]) for c in columns]
    for number, row in enumerate(cells):
        padded = []
        for cell, width, right in zip(row, widths, numeric, strict=True):
            room = " " * (width - cell_len(cell))
            padded.append(room + cell if right else cell + room)
        say(" " * indent + "  ".join(padded).rstrip(), "heading" if header and not number else "")


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text("" if task.speed is None else f"{task.speed:,.0f}/s", "progress.data.speed")


@contextlib.contextmanager
def progress_bars(*stages: str, counts: bool = True) -> Iterator[list[Progress]]:
    """A `Progress` for each stage. They share one bar, which is shown only on a terminal."""
    if not _err.is_terminal:
        yield [no_progress for _ in stages]
        return
    numbers = [bars.MofNCompleteColumn(), _Rate()] if counts else []
    columns = [bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), *numbers]
    columns += [bars.TimeRemainingColumn(), bars.TextColumn("left")]
    with bars.Progress(*columns, console=_err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(stages[0]), total=None)
        current, due = stages[0], 0.0

        def reporter(stage: str) -> Progress:
            def report(done: int, total: int) -> None:
                nonlocal current, due
                if stage != current:
                    current = stage
                    bar.reset(task, description=printable(stage))
                if (now := time.monotonic()) >= due:
                    due = now + 0.05
                    bar.update(task, completed=done, total=total)

            return report

        yield [reporter(stage) for stage in stages]
