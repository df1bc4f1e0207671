import pytest

from safeio._storage.remote import requests
from support.http_server import Server


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(requests, "FIRST_WAIT", 0.0005)


@pytest.fixture
def web(tmp_path):
    """Serves the test's folder."""
    with Server(tmp_path) as server:
        yield server
