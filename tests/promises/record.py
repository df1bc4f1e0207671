"""Records what the imported safeio promises, in `tests/data/stored/VERSION/recorded/`.

Run it once for each release, with that release's build: `cd tests; python -m promises.record`.
It never touches a recording that exists.
"""

import json
import logging
import os
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import safeio
from promises import pickled, seeded, sources
from promises.inputs import write_inputs
from promises.recorded import STORED, digest, digest_batches
from promises.surface import surface


def write_json(path, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def states():
    for name, make in sources.LOADERS.items():
        for place in sources.PLACES:
            state, resumed = sources.go_to(place, make()).state_dict(), make()
            resumed.load_state_dict(state)
            then = digest(pickled.of_loader(resumed))
            yield f"{name}, {place}", {"loader": name, "state": state, "then": then}


def record(folder):
    (folder / "inputs").mkdir(parents=True)
    os.chdir(folder / "inputs")
    write_inputs()
    write_json(folder / "libraries.json", dict(safeio._core.tools.library_versions()))
    write_json(folder / "surface.json", surface())
    write_json(folder / "seeded.json", {n: digest_batches(f()) for n, f in seeded.CASES.items()})
    write_json(folder / "states.json", dict(states()))
    files = {name: pickle.dumps(make()) for name, (make, _) in pickled.CASES.items()}
    with zipfile.ZipFile(folder / "pickles.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in files.items():
            assert os.fsencode(folder) not in file, f"{name} holds a path of this machine"
            archive.writestr(name, file)
    seen = {name: pickled.observe(name, pickle.loads(file)) for name, file in files.items()}
    write_json(folder / "pickles.json", seen)


if __name__ == "__main__":
    logging.disable()
    target = STORED / safeio.__version__ / "recorded"
    if target.exists():
        sys.exit(f"{safeio.__version__} is recorded already, and a recording is never rewritten")
    with tempfile.TemporaryDirectory(dir=STORED) as draft:
        record(Path(draft, "recorded"))
        target.parent.mkdir(exist_ok=True)
        Path(draft, "recorded").rename(target)
