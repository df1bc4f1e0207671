"""What each release pickled opens with plain `pickle.load`, and behaves as it did."""

import json

import pytest

from promises.recorded import RECORDINGS
from support.data import run_python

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
