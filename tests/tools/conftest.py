import pickle

import pytest

from safeio._tools import check, info


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with no setting that makes Rich assume a terminal."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def own_process():
    """Asks for the real reading process, which takes most of a test's time to start."""


@pytest.fixture(autouse=True)
def reading_in_this_process(request, monkeypatch):
    def inline(function, *arguments, patience):
        for value in function(*pickle.loads(pickle.dumps(arguments))):
            yield pickle.loads(pickle.dumps(value))

    if "own_process" not in request.fixturenames:
        for module in (check, info):
            monkeypatch.setattr(module, "isolated", inline)
