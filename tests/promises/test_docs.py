"""The manual's code runs, its API reference is whole, and the README's links lead somewhere.

`make docs` checks the manual's own links.
"""

import contextlib
import inspect
import re
import shutil
from pathlib import Path

import pytest

import safeio
from support.manual import write_files
from support.s3_server import s3_bucket

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CREDENTIALS = '{"profile": "research"}'


def code_blocks(page, fence="python"):
    text = page.read_text()
    for match in re.finditer(rf"^```{fence}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]  # Keeps the line numbers.


def pages_with(fence):
    pages = [page for page in PAGES if any(code_blocks(page, fence))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("manual"))
    return folder


@pytest.mark.filterwarnings("default::safeio.DataWarning")
@pages_with("python")
def test_code_samples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    blocks, namespace = list(code_blocks(page)), {"__name__": "__main__"}
    with contextlib.ExitStack() as stack:
        if any("s3://" in block for block in blocks):
            # Each source there gets the options of a server on loopback in place of its own.
            code = "".join(blocks)
            assert CREDENTIALS in code and code.count("s3://") == code.count("storage_options=")
            bucket = stack.enter_context(s3_bucket(tmp_path))
            bucket.upload("data")
            blocks = [block.replace(CREDENTIALS, repr(bucket.options)) for block in blocks]
        for block in blocks:
            exec(compile(block, str(page), "exec"), namespace)


@pages_with("py")
def test_excerpts_compile(page):
    """They need a GPU, a trainer or a cluster. Whole programs like them run in other tests."""
    for block in code_blocks(page, "py"):
        assert compile(block, str(page), "exec").co_names


def test_the_reference_has_every_public_class_and_function():
    text = "".join(page.read_text() for page in (ROOT / "docs/api").iterdir())
    listed = set(re.findall(r"^::: safeio\.(\w+)$", text, re.MULTILINE))
    public = {name for name in safeio.__all__ if callable(getattr(safeio, name))}
    assert public - listed <= set(safeio.io.__all__) and "io" in listed
    assert all(inspect.getdoc(getattr(safeio, name)) for name in public)


def test_the_readmes_links_lead_somewhere():
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", PAGES[0].read_text())
    assert links and [name for name in links if not (ROOT / name).exists()] == []
