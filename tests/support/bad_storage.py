"""Every kind of source, and a child process in which their files are on bad storage."""

import ctypes
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

import safeio

HERE = Path(__file__).parent
ROWS = 600

HDF5_LAYOUTS = {
    "contiguous": {},
    "few chunks": {"chunks": (4, 300), "compression": "gzip"},
    "many chunks": {"chunks": (1, 300), "compression": "gzip"},
    "library filter": {"chunks": (2, 300), "scaleoffset": 0},
}
KINDS = ["rec", "folder", "ctf", "ark", "lmdb", *HDF5_LAYOUTS, "varying", "virtual", "external"]


class Disk(ctypes.Structure):
    """The controls and counters of bad_storage.c."""

    _fields_ = [
        (name, ctypes.c_long)
        for name in (
            *("delay_us", "hang", "failures", "error", "mount"),
            *("opens", "reads", "by_workers", "waiting", "most_waiting"),
        )
    ]

    def until_stuck(self):
        while not self.waiting:
            time.sleep(0.005)


def the_disk():
    return Disk.in_dll(ctypes.CDLL(None), "bad_storage")


def write_all(folder):
    """Writes each kind, so that the first value of sample i's first field is i % 251."""
    import h5py

    from support.caffe import array_datum, write_lmdb
    from support.data import write_rec
    from support.engine import flat_images
    from support.hdf5 import numbers, sequences, write
    from support.tables import Writer

    images, rows = flat_images(ROWS), numbers((ROWS, 300), "i4", most=1000)
    rows[:, 0] = np.arange(ROWS) % 251
    write_rec(folder / "rec", images)
    (folder / "folder/class").mkdir(parents=True)
    for i, image in enumerate(images):
        (folder / f"folder/class/{i:04}.png").write_bytes(image)
    (folder / "ctf").write_text("".join(f"|x {' '.join(map(str, row))}\n" for row in rows))
    entries = (Writer().array(row[None].astype("f4")) for row in rows)
    (folder / "ark").write_bytes(b"".join(b"k%d \0B%s" % pair for pair in enumerate(entries)))
    write_lmdb(folder / "lmdb", (array_datum(row[None, None].astype("f4")) for row in rows))
    for name, options in HDF5_LAYOUTS.items():
        write(folder / name, x=(rows, options))
    write(folder / "varying", x=sequences([row[: 200 + i % 9] for i, row in enumerate(rows)], "i4"))
    layout = h5py.VirtualLayout(rows.shape, rows.dtype)
    layout[:] = h5py.VirtualSource("contiguous", "x", rows.shape)
    with h5py.File(folder / "virtual", "w") as file:
        file.create_virtual_dataset("x", layout)
    segments = [(str(folder / "raw1"), 7, 5000), (str(folder / "raw2"), 0, rows.nbytes)]
    write(folder / "external", x=(rows, {"external": segments}))


def open_kind(folder, kind):
    path = os.path.join(folder, kind)
    special = {
        "rec": lambda: safeio.RecordSource(path),
        "folder": lambda: safeio.FolderSource(path),
        "ctf": lambda: safeio.CTFSource(path, {"x": 300}),
        "ark": lambda: safeio.KaldiSource(f"ark:{path}"),
        "lmdb": lambda: safeio.LMDBSource(path),
    }
    return special.get(kind, lambda: safeio.HDF5Source([path]))()


def positions_of(batches):
    """Of batches of `write_all`'s data, whose rows must be their own."""
    seen = []
    for batch in batches:
        first = next(iter(batch)).reshape(len(batch.index), -1)[:, 0]
        assert first.tolist() == (batch.index % 251).tolist()
        seen += batch.index.tolist()
    return seen


def compile_shim(folder):
    library = folder / "bad_storage.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, HERE / "bad_storage.c", "-ldl"], check=True
    )
    return library


PRELUDE = """
import errno, os, signal, sys, threading, time
import safeio
from support.bad_storage import *
folder, disk = os.environ["BAD_STORAGE"], the_disk()
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def run_on_bad_storage(shim, folder, code):
    """Runs `code`, which has `folder` and `disk`. It must end by itself, and print no error."""
    paths = [str(HERE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    preload = f"{os.environ.get('LD_PRELOAD', '')} {shim}".strip()
    extra = {"LD_PRELOAD": preload, "BAD_STORAGE": str(folder), "PYTHONPATH": ":".join(paths)}
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(code)],
        env=os.environ | extra,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
