"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from support.data import encode, picture, write_rec

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page):
    """Blocks fenced as `python`. Those that need a GPU or MXNet are fenced as `py`."""
    text = page.read_text()
    for match in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]  # Keeps the line numbers.


@pytest.mark.filterwarnings("default::safeio.DataWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if any(code_blocks(p))], ids=lambda p: p.name)
def test_code_samples_run(page, tmp_path, monkeypatch):
    files = [encode(picture(300 + i % 5, 260, seed=i)) for i in range(64)]
    labels = [i % 4 for i in range(64)]
    for name in ("train.rec", "val.rec"):
        write_rec(tmp_path / name, files, labels)
    for i, (file, label) in enumerate(zip(files, labels, strict=True)):
        (tmp_path / f"photos/class{label}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"photos/class{label}/{i}.jpg").write_bytes(file)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in code_blocks(page):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
