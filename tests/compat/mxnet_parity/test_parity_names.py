"""The manual lists every name of MXNet's input, and ours take MXNet's arguments."""

import inspect
import re
from pathlib import Path

import pytest
from parity import mx

import safeio

PAGE = (Path(__file__).parents[3] / "docs/mxnet-names.md").read_text()
MODULES = ("io", "image", "recordio")


def listed(module):
    """Each name of the module's section, and whether it is said to be present."""
    section = PAGE.split(f"\n## `mx.{module}`\n")[1].split("\n#")[0]
    rows = re.findall(r"^\| (`.*?) \| (Present|Absent) \| \S", section, re.MULTILINE)
    return {n: state == "Present" for names, state in rows for n in re.findall(r"`(\w+)`", names)}


def is_operator(value):
    """One of the C library's, to which the module gives a public name."""
    return getattr(value, "__name__", "").startswith("_cv")


def own_names(module):
    """Without what it merely imports from elsewhere."""

    def is_own(value):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        return home.startswith(module.__name__) or is_operator(value)

    return {name for name, value in vars(module).items() if name[0] != "_" and is_own(value)}


@pytest.mark.parametrize("module", MODULES)
def test_the_manual_lists_every_name(module):
    names = listed(module)
    assert set(names) == own_names(getattr(mx, module))
    assert names == {name: hasattr(getattr(safeio, module), name) for name in names}


@pytest.mark.parametrize("module", MODULES)
def test_arguments_and_methods_are_mxnets(module):
    absent = set(re.findall(r"^\| `(\w+\.\w+)` \| Absent", PAGE, re.MULTILINE))
    for name in filter(listed(module).get, listed(module)):
        theirs, ours = (getattr(getattr(library, module), name) for library in (mx, safeio))
        if inspect.ismodule(theirs) or name.endswith("_v1"):
            continue
        expected, found = (inspect.signature(f).parameters.values() for f in (theirs, ours))
        if [p.name for p in expected] == ["args", "kwargs"]:  # In C++; the docstring has them.
            keywords = set(re.findall(r"^(\w+) : ", theirs.__doc__, re.MULTILINE))
            taken = inspect.signature(ours.__init__).parameters
            assert keywords <= set(taken), name
            continue
        if is_operator(theirs):  # Its defaults are in C++, and `name` is for symbols.
            assert {p.name for p in expected} - {"name", "kwargs"} <= {p.name for p in found}
            continue
        named = [(p.name, p.default) for p in expected if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert [(p.name, p.default) for p in found][: len(named)] == named, name
        if inspect.isclass(theirs):
            methods = {m for m, _ in inspect.getmembers(theirs, callable) if m[0] != "_"}
            assert {f"{name}.{m}" for m in methods if not hasattr(ours, m)} <= absent
