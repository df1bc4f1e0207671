"""What becomes of a source whose file is written to, and how little opening shards reads."""

import mmap
import os
import shutil
import time

import pytest

import safeio
from support.bad_storage import ROWS, open_kind, positions_of, write_all
from support.data import write_rec
from support.engine import flat_images
from support.hdf5 import overwrite

KINDS = ["rec", "ctf", "ark", "contiguous", "many chunks", "varying"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("data"))
    return folder


@pytest.fixture(params=KINDS)
def opened(request, originals, tmp_path):
    path = tmp_path / request.param
    shutil.copy(originals / request.param, path)
    source = open_kind(tmp_path, request.param)
    time.sleep(0.02)  # Files' dates move in steps.
    return path, source


@pytest.mark.parametrize("then", [lambda path: None, lambda path: path.chmod(0o600)])
def test_one_byte_written_anywhere_is_noticed(opened, then):
    path, source = opened
    offset = path.stat().st_size // 4
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 1]))
    time.sleep(0.02)
    then(path)
    with pytest.raises(safeio.StorageError, match="after it was opened") as caught:
        list(safeio.Loader(source, 50, on_error="skip"))
    assert caught.value.path == str(path)
    with path.open("ab") as file:
        file.write(b"more")
    with pytest.raises(safeio.StorageError):
        source[ROWS // 4]


def test_a_rewrite_that_keeps_the_date_is_noticed(opened):
    path, source = opened
    before = path.stat()
    overwrite(path, before.st_size // 4, b"\xff" * 100)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(safeio.StorageError):
        list(safeio.Loader(source, 50, on_error="skip"))


def test_a_write_through_a_mapping_is_noticed(opened):
    path, source = opened
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[len(mapped) // 4] ^= 1
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        list(safeio.Loader(source, 50, on_error="skip"))


def test_a_touch_is_harmless_again_and_again_and_hides_no_write(opened):
    path, source = opened
    for change in os.utime, append, os.utime, os.utime:
        change(path)
        assert positions_of(safeio.Loader(source, 50)) == list(range(ROWS))
        time.sleep(0.02)
    overwrite(path, path.stat().st_size // 4, b"\xff")
    os.utime(path)
    with pytest.raises(safeio.StorageError):
        source[0]


def test_a_touch_that_the_kernel_did_not_watch_for_is_a_warning(tmp_path):
    image = flat_images(1)
    source = safeio.RecordSource([write_rec(tmp_path / f"{i}.rec", image) for i in range(520)])
    time.sleep(0.02)
    os.utime(tmp_path / "0.rec")
    with pytest.warns(safeio.DataWarning, match=r"/0\.rec was touched or written to"):
        assert len(list(safeio.Loader(source, 520))) == 1


def append(path):
    with path.open("ab") as file:
        file.write(b"more")


@pytest.mark.parametrize(
    "change",
    [
        append,
        os.utime,
        lambda path: os.utime(path, (1, 1)),
        lambda path: os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns)),
        lambda path: path.chmod(0o400),
        lambda path: path.rename(path.with_name("moved")),
        lambda path: path.unlink(),
    ],
    ids=["appended", "touched", "dated", "accessed", "chmod", "renamed", "deleted"],
)
def test_harmless_changes(opened, change):
    path, source = opened
    change(path)
    assert positions_of(safeio.Loader(source, 50)) == list(range(ROWS))


def test_many_indexed_shards_are_not_walked(tmp_path):
    def bytes_read():
        with open("/proc/self/io") as counts:
            return int(counts.readline().split()[1])

    shards = [write_rec(tmp_path / f"{i}.rec", [bytes(2000)] * 300) for i in range(30)]
    before = bytes_read()
    assert len(safeio.RecordSource(shards)) == 9000
    assert bytes_read() - before < sum(path.stat().st_size for path in shards) / 8

    index = shards[7].with_suffix(".idx")
    index.write_text("".join(index.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(safeio.FormatError, match="does not belong"):
        safeio.RecordSource(shards)
