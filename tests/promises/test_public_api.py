"""What is public is promised. Run this file to record additions."""

import enum
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import typer.main

import safeio
from safeio._cli.app import app

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests" / "data" / "public_api.txt"
PROMISED_BASES = {
    safeio.Source,
    safeio.SafeIOError,
    safeio.DataError,
    RuntimeError,
    ValueError,
    OSError,
    FileNotFoundError,
    UserWarning,
    tuple,
}
PROTOCOL = {"__len__", "__iter__", "__next__", "__getitem__", "__enter__"}


def signature(function):
    """Names, kinds and defaults. Annotations may improve without breaking a caller."""
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def is_ours(thing):
    return thing.__module__.split(".")[0] == "safeio"


def describe_class(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in kind)
        return
    bases = [b.__name__ for b in kind.__mro__[1:] if b in PROMISED_BASES]
    ours = [base for base in kind.__mro__ if is_ours(base)]
    built = any("__init__" in vars(base) or "__new__" in vars(base) for base in ours)
    made_by_us = kind.__name__ in ("Batch", "Sample", "Source", "CheckReport")
    yield (
        name
        + (signature(kind) if built and not made_by_us else "")
        + "".join(f" < {b}" for b in bases)
    )
    for member in sorted({member for base in ours for member in vars(base)}):
        is_argument = member in getattr(kind, "__dataclass_fields__", ()) and not made_by_us
        if (member[0] != "_" and not is_argument) or member in PROTOCOL:
            value = inspect.getattr_static(kind, member)
            is_function = inspect.isroutine(value) and inspect.isroutine(getattr(kind, member))
            yield f"{name}.{member}" + (signature(getattr(kind, member)) if is_function else "")


def describe_modules():
    submodules = [
        f"safeio.{m.name}" for m in pkgutil.iter_modules(safeio.__path__) if m.name[0] != "_"
    ]
    seen = {}
    for module in map(importlib.import_module, ["safeio", *sorted(submodules)]):
        for short in sorted(module.__all__):
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if seen.setdefault(id(value), name) != name:
                yield f"{name} is {seen[id(value)]}"
            elif inspect.isclass(value):
                yield from describe_class(name, value)
            else:
                yield name + (signature(value) if callable(value) else "")


def describe_commands():
    group = typer.main.get_command(app)
    for name, command in sorted({"": group, **group.commands}.items()):
        for parameter in command.params:
            yield " ".join(
                filter(None, ["$ safeio", name, *parameter.opts, *parameter.secondary_opts])
            )


def describe():
    return [*describe_modules(), *describe_commands()]


def test_the_public_api_is_the_recorded_one():
    recorded, actual = set(RECORD.read_text().splitlines()), set(describe())
    assert not recorded - actual, "a promise was changed or withdrawn"
    assert not actual - recorded, "run `python tests/promises/test_public_api.py` to promise these"


def test_the_version_is_the_distributions():
    declared = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert safeio.__version__ == declared[1]


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in describe()))
