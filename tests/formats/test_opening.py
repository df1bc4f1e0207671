"""What opening a source owes the user: it can be broken off, and its remedies can be pasted."""

import os
import re
import shlex
import signal

import pytest

import safeio
from support.data import frame, image_record, write_rec

SIZE = 2**32
ANY_LINE = safeio.Limits(line_bytes=SIZE)


class Interrupted(Exception):
    pass


@pytest.mark.parametrize(
    ("start", "open_source"),
    [
        (frame(image_record(b"image")), safeio.RecordSource),
        (b"|x 1\n" * 9, lambda path: safeio.CTFSource(path, {"x": 1})),
        (b"a [ 1 ]\n" * 999, lambda path: safeio.KaldiSource(f"ark:{path}")),
        (b"0\t0\t" + b"a" * 2000, lambda path: safeio.FolderSource(path, limits=ANY_LINE)),
    ],
    ids=["rec", "ctf", "ark", "list"],
)
def test_a_signal_breaks_off_a_long_open(tmp_path, start, open_source):
    path = tmp_path / "data"
    path.write_bytes(start)
    os.truncate(path, SIZE)  # A hole, which the source has to read through.

    def bytes_read():
        with open("/proc/self/io") as counts:
            return int(counts.readline().split()[1])

    def interrupt(*_):
        if bytes_read() - before > 2**20:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise Interrupted

    before, previous = bytes_read(), signal.signal(signal.SIGPROF, interrupt)
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
        with pytest.raises(Interrupted):
            open_source(path)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert bytes_read() - before < SIZE


def test_the_command_that_rebuilds_an_index_survives_a_shell(tmp_path):
    path = write_rec(tmp_path / "Ann's $HOME (2).rec", [b"one", b"two"])
    path.with_suffix(".idx").write_text("0\t0\n1\t8\n")
    with pytest.raises(safeio.FormatError) as caught:
        safeio.RecordSource(path)
    command = re.search("`(.*)`", caught.value.hint)[1]
    assert shlex.split(command) == ["safeio", "index", "--force", str(path)]
