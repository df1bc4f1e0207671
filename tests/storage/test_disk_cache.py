"""The folder behind `cache_dir`: whatever happens to it, a value is right or absent."""

import contextlib
import multiprocessing
import os
import random
import resource
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from promises.recorded import STORED
from safeio._storage.cache import CacheDir, Kind, checked_cache_dir
from safeio.errors import ConfigError

FORK = multiprocessing.get_context("fork")
UNIT = 16384  # What the disk gives an entry of `value`'s default size.


def made_once(cache, key, make, patience=60):
    """Uses claims as the core does: it waits for an entry that another is making."""
    deadline = time.monotonic() + patience
    while (value := cache.find(key)) is None:
        claim = cache.try_claim(key)
        if claim is None and time.monotonic() < deadline:
            time.sleep(0.005)
            continue
        with contextlib.closing(claim) if claim else contextlib.nullcontext():
            if (value := cache.find(key)) is None:
                value = make()
                cache.keep(key, value)
            return value
    return value


def value(number, size=16000):
    return random.Random(number).randbytes(size)


def shelf(folder, name="set", kind=Kind.FETCHED, size=None):
    return CacheDir(str(folder), size).open(name, kind)


def fill(cache, numbers):
    return [cache.keep(b"%d" % n, value(n)) for n in numbers]


def hits(cache, numbers):
    found = {n: cache.find(b"%d" % n) for n in numbers}
    assert all(held in (None, value(n)) for n, held in found.items())
    return [n for n, held in found.items() if held is not None]


def entries(folder):
    return sorted(Path(folder).glob("*/*/*/*"))


def taken(folder):
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in entries(folder))


def in_children(*jobs):
    children = [FORK.Process(target=job) for job in jobs]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


@pytest.mark.parametrize("size", [0, 1, 4095, 4096, 4097, 50_000])
def test_values_and_their_ranges_come_back(tmp_path, size):
    stored, draw = value(size, size), random.Random(0)
    assert shelf(tmp_path).keep(b"key", stored)
    cache = shelf(tmp_path)
    assert cache.find(b"key") == stored
    for _ in range(50):
        start, stop = sorted(draw.randint(0, size) for _ in range(2))
        assert cache.find(b"key", start, stop - start) == stored[start:stop]
    assert cache.find(b"key", 1, size) is None
    assert cache.find(b"other") is None
    assert shelf(tmp_path, "another set").find(b"key") is None


def test_any_flipped_bit_or_cut_is_a_miss_and_can_be_mended(tmp_path):
    cache, stored = shelf(tmp_path), value(0, 4200)
    cache.keep(b"key", stored)
    (path,) = entries(tmp_path)
    whole = path.read_bytes()
    for at in [*range(40), *range(40, len(whole), 97), len(whole) - 1]:
        for damaged in (
            whole[:at],
            whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :],
        ):
            path.write_bytes(damaged)
            assert cache.find(b"key") is None
    assert cache.find(b"key", 0, 4096) == stored[:4096]  # Only its last page is damaged.
    assert made_once(cache, b"key", lambda: stored) == stored
    assert path.read_bytes() == whole


def test_an_entry_under_another_name_is_a_miss(tmp_path):
    cache = shelf(tmp_path)
    fill(cache, [1, 2])
    shutil.copy(*entries(tmp_path))
    assert len(hits(cache, [1, 2])) == 1


def test_the_part_that_fits_stays(tmp_path):
    assert fill(shelf(tmp_path, size=10 * UNIT), range(20)) == [True] * 10 + [False] * 10
    again = shelf(tmp_path, size=10 * UNIT)
    assert not any(fill(again, range(10, 20)))
    assert not again.takes_more
    assert hits(again, range(20)) == list(range(10))


def test_a_smaller_size_shrinks_the_folder(tmp_path):
    fill(shelf(tmp_path), range(20))
    fill(shelf(tmp_path, size=5 * UNIT), [20])
    assert taken(tmp_path) == 5 * UNIT


def test_sets_that_nobody_has_open_go_first_and_indexes_last(tmp_path):
    fill(shelf(tmp_path, "old", Kind.INDEX), range(2))
    fill(shelf(tmp_path, "old"), range(4))
    open_one = shelf(tmp_path, "open")
    fill(open_one, range(4))
    cache = shelf(tmp_path, "new", size=10 * UNIT)
    assert all(fill(cache, range(4)))
    assert hits(shelf(tmp_path, "old", Kind.INDEX), range(2)) == [0, 1]
    assert hits(shelf(tmp_path, "old"), range(4)) == []
    assert fill(cache, range(4, 7)) == [True, True, False]
    assert hits(open_one, range(4)) == [0, 1, 2, 3]
    assert taken(tmp_path) == 10 * UNIT


def test_fetched_bytes_displace_decoded_ones_and_not_the_reverse(tmp_path):
    decoded = shelf(tmp_path, kind=Kind.DECODED, size=6 * UNIT)
    assert all(fill(decoded, range(6)))
    assert all(fill(shelf(tmp_path, size=6 * UNIT), range(6)))
    assert not any(fill(decoded, range(6)))
    assert hits(shelf(tmp_path), range(6)) == list(range(6))


def test_eviction_takes_nothing_but_the_cache_s_own(tmp_path):
    fill(shelf(tmp_path / "cache", "old"), range(4))
    mine = tmp_path / "mine"
    (mine / "00").mkdir(parents=True)
    precious = [mine / "00" / "a", mine / "b", tmp_path / "cache" / "notes.txt"]
    for path in precious:
        path.write_bytes(value(0))
    root = tmp_path / "cache" / "safeio-1"
    (old,) = root.glob("fetched-*")
    next(path for n in range(99) if not (path := old / f"{n:02}").exists()).symlink_to(mine)
    (root / "fetched-0123456789abcdef").symlink_to(mine)
    assert sum(fill(shelf(tmp_path / "cache", size=4 * UNIT), range(9))) == 4
    assert all(path.exists() for path in precious)


@pytest.mark.parametrize("pattern", ["safeio-1", "*/ledger", "*/fetched-*", "*/*/*/*"])
def test_anything_may_be_deleted_and_the_size_still_holds(tmp_path, pattern):
    cache = shelf(tmp_path, size=8 * UNIT)
    fill(cache, range(8))
    for path in list(tmp_path.glob(pattern)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    fill(cache, range(8, 24))
    assert len(hits(cache, range(24))) == 8


def test_processes_and_threads_keep_within_the_size(tmp_path):
    def job(seed):
        cache, numbers = shelf(tmp_path, size=40 * UNIT), random.Random(seed).sample(range(90), 90)
        with ThreadPoolExecutor(3) as pool:
            found = pool.map(lambda n: made_once(cache, b"%d" % n, lambda: value(n)), numbers)
        assert list(found) == [value(n) for n in numbers]

    assert in_children(*(lambda seed=seed: job(seed) for seed in range(3))) == [0] * 3
    assert taken(tmp_path) == 40 * UNIT
    assert len(hits(shelf(tmp_path), range(90))) == 40


def test_a_machine_makes_an_entry_once(tmp_path):
    def make():
        (tmp_path / f"made-{os.getpid()}").touch()
        time.sleep(0.2)
        return b"value"

    def job():
        assert made_once(shelf(tmp_path), b"key", make) == b"value"

    assert in_children(job, job, job) == [0] * 3
    assert len(list(tmp_path.glob("made-*"))) == 1


def test_a_claim_dies_with_its_holder_and_one_that_hangs_is_passed_over(tmp_path):
    cache = shelf(tmp_path)
    assert in_children(lambda: made_once(cache, b"key", lambda: os._exit(7))) == [7]
    claim = cache.try_claim(b"key")
    assert claim is not None
    assert cache.try_claim(b"key") is None
    assert made_once(cache, b"key", lambda: b"value", patience=0.01) == b"value"


def test_a_write_that_fails_leaves_nothing(tmp_path):
    def job():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))
        cache = shelf(tmp_path)
        assert made_once(cache, b"0", lambda: value(0)) == value(0)
        assert not cache.takes_more

    assert in_children(job) == [0]
    assert entries(tmp_path) == []


def test_what_a_killed_writer_left_is_replaced(tmp_path):
    cache = shelf(tmp_path, size=UNIT)
    fill(cache, [0])
    (path,) = entries(tmp_path)
    path.rename(f"{path}.part")
    assert hits(cache, [0]) == []
    assert fill(cache, [0]) == [True]
    assert entries(tmp_path) == [path]


def test_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert checked_cache_dir("cache", 8e9) == CacheDir(str(tmp_path / "cache"), 8 * 10**9)
    (tmp_path / "file").touch()
    for arguments, words in [
        ((None, 5), "needs cache_dir"),
        (("file", None), "is a file"),
        (("s3://bucket/cache", None), "not a URL"),
        ((5, None), "must be a path"),
        (("cache", "10GB"), "a number of bytes"),
    ]:
        with pytest.raises(ConfigError, match=words):
            checked_cache_dir(*arguments)


def test_a_folder_of_format_1_opens(tmp_path):
    shutil.copytree(STORED / "cache-1", tmp_path, dirs_exist_ok=True)
    for kind, times in [(Kind.DECODED, 1), (Kind.FETCHED, 20), (Kind.INDEX, 1)]:
        assert shelf(tmp_path, kind=kind).find(b"key") == bytes(range(250)) * times
