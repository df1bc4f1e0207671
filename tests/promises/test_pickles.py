"""What each release pickled opens with plain `pickle.load`, and behaves as it did."""

import io
import json
import pickle
import zipfile

import pytest

import safeio
from promises import pickled, sources
from promises.recorded import RECORDINGS, entries
from support.data import run_python

pytestmark = pytest.mark.filterwarnings("ignore:a compressed shard")

# Every pickle is loaded before anything else has imported safeio.
LOAD = """
    import json, os, pickle, sys, zipfile

    os.chdir(os.path.join(sys.argv[1], "inputs"))
    archive, with_torch = zipfile.ZipFile("../pickles.zip"), sys.argv[2] == "True"
    names = [name for name in archive.namelist() if ("torch" in name) == with_torch]
    copies = {name: pickle.load(archive.open(name)) for name in names}

    from promises.pickled import observe

    print(json.dumps({name: observe(name, copy) for name, copy in copies.items()}))
    assert ("torch" in sys.modules) == with_torch
"""


@pytest.mark.parametrize("with_torch", [False, True])
@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.parent.name)
def test_released_pickles_open_in_a_fresh_process(recording, with_torch):
    result = run_python(LOAD, recording, with_torch)
    assert result.returncode == 0, result.stderr
    recorded = json.loads((recording / "pickles.json").read_text())
    expected = {name: seen for name, seen in recorded.items() if ("torch" in name) == with_torch}
    assert expected and json.loads(result.stdout) == expected


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not (module.startswith("safeio") and "._" in f"{module}.{name}"), (module, name)
        return super().find_class(module, name)


@pytest.mark.parametrize(("recording", "name", "expected"), entries("pickles.json"))
def test_pickled_again_it_names_nothing_private(recording, name, expected, monkeypatch):
    monkeypatch.chdir(recording / "inputs")
    with zipfile.ZipFile(recording / "pickles.zip") as archive:
        again = pickle.dumps(pickle.loads(archive.read(name)))
    assert pickled.observe(name, PublicOnly(io.BytesIO(again)).load()) == expected


class Labelled(safeio.Loader):
    pass


def test_a_subclass_keeps_its_attributes(monkeypatch):
    monkeypatch.chdir(RECORDINGS[0] / "inputs")
    loader = Labelled(sources.records(), 1)
    loader.version = "mine"
    copy = pickle.loads(pickle.dumps(loader))
    assert (type(copy), copy.version) == (Labelled, "mine")


@pytest.mark.parametrize(
    "name", ["source, records", "loader, shuffled, fresh", "torch IterableDataset, shuffled"]
)
def test_a_later_releases_form_is_refused(name, monkeypatch):
    monkeypatch.chdir(RECORDINGS[0] / "inputs")
    thing = pickled.CASES[name][0]()
    with pytest.raises(safeio.ConfigError, match=r"version 99.*\n.*upgrade safeio"):
        thing.__setstate__({**thing.__getstate__(), "version": 99})
