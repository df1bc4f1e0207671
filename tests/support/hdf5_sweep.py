"""Flips single bits in a file of every layout, and counts what a loader makes of each.

From tests/: python -m support.hdf5_sweep FLIPS_A_FILE [plugins]
"""

import collections
import json
import logging
import mmap
import os
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np

import safeio
from support import hdf5_layouts

OUTCOMES = "crash", "hang", "intact", "told", "changed"
CRASH, HANG, INTACT, TOLD, CHANGED = range(len(OUTCOMES))
PATIENCE = 20  # Seconds of the processor's time.


def load(path, fields):
    """The first rows that a loader gives, by position, and whether it told of anything."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        source = safeio.HDF5Source(path, fields, "c", limits=safeio.Limits(record_bytes=2**24))
        wanted = range(min(len(source), hdf5_layouts.ROWS + 1))
        with safeio.Loader(source, 16, sampler=wanted, on_error="skip", threads=1) as loader:
            rows = {
                index: [repr(np.asarray(field[row]).tolist()) for field in batch]
                for batch in loader
                for row, index in enumerate(batch.index.tolist())
            }
    return rows, bool(loader.errors), any(w.category is safeio.DataWarning for w in caught)


def judge(path, fields, sound, checked):
    try:
        rows, skipped, warned = load(path, fields)
    except (safeio.DataError, safeio.ConfigError):
        return TOLD
    if checked and any(sound.get(index) != row for index, row in rows.items()):
        return CHANGED
    return TOLD if skipped or warned else INTACT if rows == sound else CHANGED


def bits_to_flip(content, count, seed):
    """Long runs of zeros are spare room, which would take most of the flips."""
    used = np.convolve(np.frombuffer(content, np.uint8) != 0, np.ones(17), "same") > 0
    bits = (np.flatnonzero(used)[:, None] * 8 + np.arange(8)).ravel()
    return np.random.default_rng(seed).permutation(bits)[:count].tolist()


def sweep(path, fields, checked, count, seed):
    """Each flip's outcome. They run in a child, which is replaced if it dies."""
    content, (sound, *_) = path.read_bytes(), load(path, fields)
    assert len(sound) == hdf5_layouts.ROWS, path
    bits = bits_to_flip(content, count, seed)
    outcomes, done = mmap.mmap(-1, len(bits)), 0
    while done < len(bits):
        if (child := os.fork()) == 0:
            try:
                for i in range(done, len(bits)):
                    damaged = bytearray(content)
                    damaged[bits[i] // 8] ^= 1 << bits[i] % 8
                    with path.open("r+b") as file:
                        file.write(damaged)
                    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
                    outcomes[i] = judge(path, fields, sound, checked)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        done = outcomes.find(bytes([CRASH]), done)
        if done < 0:
            break
        outcomes[done] = HANG if os.WTERMSIG(status) == signal.SIGPROF else CRASH
        print(f"{path.parent.name}: bit {bits[done]}, status {status}", file=sys.stderr)
        done += 1
    return collections.Counter(OUTCOMES[outcome] for outcome in outcomes[:])


def main(count, plugins=False):
    logging.disable()
    layouts = (hdf5_layouts.plugin_layouts(), {}) if plugins else ()
    with tempfile.TemporaryDirectory() as folder:
        files = list(hdf5_layouts.write_all(Path(folder), *layouts))
        for seed, (title, path, fields, checked) in enumerate(files):
            counts = sweep(path, fields, checked, int(count), seed)
            print(json.dumps({"file": title, "checksums": checked, **counts}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
