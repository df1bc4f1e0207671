"""Runs the command, and makes and reads its files without safeio."""

import contextlib
import io
import json
import signal
import struct
import sys
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from safeio._cli import main
from support.data import MAGIC, encode, picture

COMMAND = [sys.executable, "-m", "safeio"]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments):
    """Runs the command in this process. An exception that it lets out fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["safeio", *map(str, arguments)]),
        mock.patch.object(signal, "signal"),
        mock.patch.object(sys, "excepthook"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("always")
        try:
            main()
        except SystemExit as stop:
            return Result(stop.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command did not exit")


def jpeg(seed, width=64, height=48):
    return encode(picture(width, height, seed))


def write_files(folder, files):
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return folder


def messy_files():
    """Class folders as people have them, in the order of packing. One JPEG is cut off."""
    return {
        "café au lait/B.JPG": jpeg(0),
        "café au lait/really a png.JPEG": encode(picture(40, 90, 1), ".png"),
        "café au lait/été.jpg": jpeg(2, 120, 80),
        "dog's life/cut off.jpg": jpeg(3)[:1000],
        "dog's life/grey.Jpeg": encode(picture(50, 50, 4, channels=1)),
        "dog's life/it's [bold]me.png": encode(picture(33, 47, 5, channels=4), ".png"),
    }


def messy_folder(folder):
    clutter = {
        ".DS_Store": b"\0\0\0\1Bud1",
        "dog's life/.DS_Store": b"\0\0\0\1Bud1",
        "dog's life/._grey.Jpeg": b"\0\5\x16\7",
        "dog's life/notes.txt": b"woof",
    }
    return write_files(folder, {**messy_files(), **clutter})


def read_payloads(path):
    """Each key of the index beside a .rec, with its record's bytes."""
    data, found = Path(path).read_bytes(), {}
    for line in Path(path).with_suffix(".idx").read_text().splitlines():
        key, at = line.split("\t")
        at, parts, flag = int(at), [], 1
        while flag in (1, 2):
            assert data[at : at + 4] == MAGIC
            flag, length = divmod(struct.unpack_from("<I", data, at + 4)[0], 1 << 29)
            parts.append(data[at + 8 : at + 8 + length])
            at += 8 + (length + 3) // 4 * 4
        found[int(key) if key.isdigit() else key] = MAGIC.join(parts)
    return found


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())
