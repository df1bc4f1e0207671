"""What is public is promised."""

import json
import re
from pathlib import Path

import pytest

import safeio
from promises.recorded import RECORDINGS
from promises.surface import broken_calls, broken_promises, parameters, surface

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests" / "data" / "public_api.txt"


def lines():
    """One for each name and each parameter, so that a change to the record is easy to review."""
    for name, entry in surface().items():
        bases = "".join(f" < {base}" for base in entry.get("bases", []))
        yield name + bases + "".join(f" is {entry[f]}" for f in ("value", "is") if f in entry)
        for at, (parameter, kind, default) in enumerate(entry.get("parameters", [])):
            marks = {"KEYWORD_ONLY": "", "VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
            default = "" if default is None else f"={default}"
            yield f"{name}({marks.get(kind, f'{at}: ')}{parameter}{default})"


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.parent.name)
def test_calls_written_for_a_release_still_work(recording):
    released = json.loads((recording / "surface.json").read_text())
    assert list(broken_promises(released, surface())) == []


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        (lambda a, b=1, new=0, *, other=0, d=3, c=2, **more: 0, None),
        (lambda a=0, b=1, c=2, d=3, **more: 0, None),
        (lambda a, b=1, *, c=2, **more: 0, "d is gone"),
        (lambda a, b=1, *, c=2, d=3: 0, "more is gone"),
        (lambda x, b=1, *, c=2, d=3, **more: 0, "a is gone"),
        (lambda a, new=0, b=1, *, c=2, d=3, **more: 0, "b has moved"),
        (lambda a, *, b=1, c=2, d=3, **more: 0, "b was POSITIONAL_OR_KEYWORD and is KEYWORD_ONLY"),
        (lambda a, b=1, *, c=5, d=3, **more: 0, "c was 2 by default and is 5"),
        (lambda a, b, *, c=2, d=3, **more: 0, "b was 1 by default and is None"),
        (lambda a, b=1, *, c=2, d=3, e, **more: 0, "e is new and required"),
    ],
)
def test_additions_are_told_from_breaks(changed, why):
    released = parameters(lambda a, b=1, *, c=2, d=3, **more: 0)
    assert next(broken_calls(released, parameters(changed)), None) == why


def test_the_public_api_is_the_recorded_one():
    recorded, actual = set(RECORD.read_text().splitlines()), set(lines())
    assert not recorded - actual, "a promise was changed or withdrawn"
    assert not actual - recorded, "to promise these: cd tests; python -m promises.test_public_api"


def test_the_version_is_the_distributions():
    declared = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert safeio.__version__ == declared[1]


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in lines()))
