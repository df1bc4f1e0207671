"""The public names, signatures and command-line flags of the safeio that is imported."""

import enum
import importlib
import inspect
import pkgutil

import typer.main

import safeio
from safeio._cli import im2rec
from safeio._cli.app import app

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
MADE_BY_US = ("Batch", "Sample", "Source", "CheckReport")


def surface():
    """Each name, with whichever it has of `parameters`, `bases`, `value` and `is`.

    A parameter is [name, kind, default]: the default's repr, or None if there is none. A command's
    arguments are its positional parameters, and its flags are keyword-only ones.
    """
    return dict([*_modules(), *_commands()])


def parameters(function):
    """Annotations are left out, since they may improve without breaking a caller."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def _class(name, kind):
    if issubclass(kind, enum.Enum):
        yield from ((f"{name}.{member.name}", {"value": repr(member.value)}) for member in kind)
        return
    ours = [base for base in kind.__mro__ if base.__module__.split(".")[0] == "safeio"]
    users_make_it = kind.__name__ not in MADE_BY_US
    entry = {"bases": [base.__name__ for base in kind.__mro__[1:] if base in PROMISED_BASES]}
    if users_make_it and any("__init__" in vars(base) or "__new__" in vars(base) for base in ours):
        entry["parameters"] = parameters(kind)
    yield name, entry
    for member in sorted({member for base in ours for member in vars(base)}):
        is_argument = users_make_it and member in getattr(kind, "__dataclass_fields__", ())
        if (member[0] != "_" and not is_argument) or member in PROTOCOL:
            value = inspect.getattr_static(kind, member)
            is_function = inspect.isroutine(value) and callable(getattr(kind, member))
            entry = {"parameters": parameters(getattr(kind, member))} if is_function else {}
            yield f"{name}.{member}", entry


def _modules():
    names = [f"safeio.{m.name}" for m in pkgutil.iter_modules(safeio.__path__) if m.name[0] != "_"]
    seen = {}
    for module in map(importlib.import_module, ["safeio", *sorted(names)]):
        for short in sorted(module.__all__):
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if seen.setdefault(id(value), name) != name:
                yield name, {"is": seen[id(value)]}
            elif inspect.isclass(value):
                yield from _class(name, value)
            else:
                yield name, {"parameters": parameters(value)} if callable(value) else {}


def _commands():
    group = typer.main.get_command(app)
    for name, command in sorted({"": group, **group.commands}.items()):
        if name == "im2rec":
            actions = im2rec._parser()._actions
            given = [(a.option_strings or [a.dest], a.required, a.default) for a in actions]
        else:
            given = [(p.opts + p.secondary_opts, p.required, p.default) for p in command.params]
        found = [
            [
                spelling,
                "KEYWORD_ONLY" if spelling[0] == "-" else "POSITIONAL_ONLY",
                None if required else repr(getattr(default, "value", default)),
            ]
            for spellings, required, default in given
            for spelling in spellings
        ]
        yield f"$ safeio {name}".strip(), {"parameters": found}


def broken_calls(old, new):
    """Why a call that suited the parameters `old` might fail, or mean another thing, with `new`."""
    now = {name: (at, kind, default) for at, (name, kind, default) in enumerate(new)}
    for at, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            if kind not in [new_kind for _, new_kind, _ in new]:
                yield f"{name} is gone"
            continue
        if name not in now:
            yield f"{name} is gone"
            continue
        new_at, new_kind, new_default = now.pop(name)
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} was {kind} and is {new_kind}"
        elif kind != "KEYWORD_ONLY" and new_at != at:
            yield f"{name} has moved"
        if default not in (None, new_default):
            yield f"{name} was {default} by default and is {new_default}"
    for name, (_, kind, default) in now.items():
        if default is None and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def broken_promises(released, current):
    for name, old in released.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        new = current[name]
        calls = broken_calls(old.get("parameters", []), new.get("parameters", []))
        yield from (f"{name}: {why}" for why in calls)
        if "parameters" in old and "parameters" not in new:
            yield f"{name} cannot be called"
        if lost := set(old.get("bases", [])) - set(new.get("bases", [])):
            yield f"{name} is no longer a {' or '.join(sorted(lost))}"
        for fact in ("value", "is"):
            if fact in old and old[fact] != new.get(fact):
                yield f"{name} is no longer {old[fact]}"
