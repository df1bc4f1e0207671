"""What `cache_dir` and the ranks keep of JPEGs: it changes no byte, and hides no damage."""

import io
import multiprocessing
import resource
import shutil
import signal
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image

import safeio
from promises.recorded import STORED
from safeio import transforms as T
from safeio._loading.jpeg_stores import _name_of
from safeio._storage.cache import CacheDir, Kind
from support.data import cv2_decode, picture, shared, write_rec
from support.engine import crops_with_references, drain
from support.jpegs import jpeg, random_jpegs

FORK = multiprocessing.get_context("fork")
SAMPLE = STORED / "jpeg-cache-1"


def photos(count, width=200, height=120, **options):
    options = {"sampling": "444", "quality": 96} | options
    return [jpeg(picture(width, height, seed, noise=40), **options) for seed in range(count)]


def source_of(folder, files):
    return safeio.RecordSource(write_rec(folder / "a.rec", files))


def training(source, **options):
    options = {"transforms": [T.RandomResizedCrop(24)], "threads": 2} | options
    return safeio.Loader(source, 4, shuffle=True, seed=0, **options)


def epochs(loader, count=2):
    return [batch[0].tobytes() for _ in range(count) for batch in loader]


def entries(folder, kind="decoded"):
    return sorted(folder.glob(f"*/{kind}-*/*/*"))


def identities(folder):
    """They change when an entry is written again, which is what a miss leads to."""
    return [(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in entries(folder)]


def key_of(file, kind=b"C"):
    cuts = [len(file) * i // 4 for i in range(5)]
    quarters = [zlib.crc32(file[cuts[i] : cuts[i + 1]]) for i in range(4)]
    return kind + b"\1" + struct.pack("<5I", len(file), *quarters)


def shelf(folder, source, kind=Kind.DECODED):
    return CacheDir(str(folder), None).open(_name_of(source), kind)


def whole_images(source, **options):
    return [batch[0][0] for batch in safeio.Loader(source, 1, layout="NHWC", **options)]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_crops_of_every_kind_equal_libjpeg(instruction_set, tmp_path, channels):
    files = list(random_jpegs(np.random.default_rng(channels), 30, (70, 60), (500, 110)))
    files += photos(1, progressive=True) + photos(1, progressive=True, sampling="420")
    references = [cv2_decode(file, min(channels, 3)) for file in files]
    options = {"cache_dir": tmp_path / "cache", "channels": channels}
    for ours, expected in crops_with_references(tmp_path, files, references, (41, 55), **options):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("sampling", ["444", "422", "420"])
def test_pixels_come_from_the_entry(tmp_path, progressive, sampling):
    files = photos(2, 203, 117, progressive=progressive, sampling=sampling)
    source, folder = source_of(tmp_path, files), tmp_path / "cache"
    whole_images(source, cache_dir=folder)
    cache = shelf(folder, source)
    assert cache.keep(key_of(files[0]), cache.find(key_of(files[1])))
    for image in whole_images(source, cache_dir=folder):
        np.testing.assert_array_equal(image, cv2_decode(files[1]))


def test_the_photographs_take_little_room_and_keep_their_pixels(tmp_path):
    files = [path.read_bytes() for path in sorted(shared("imagenet").iterdir())]
    source, folder = source_of(tmp_path, files), tmp_path / "cache"
    assert epochs(training(source, cache_dir=folder)) == epochs(training(source))
    assert len(entries(folder)) == sum(len(file) >= 4096 for file in files)
    assert sum(path.stat().st_blocks * 512 for path in entries(folder)) < 1.7 * sum(map(len, files))


def test_what_libjpeg_treats_specially_is_left_to_it(tmp_path):
    """A file in RGB, and a progressive one that stops after a few scans, which it smooths."""
    out = io.BytesIO()
    Image.fromarray(picture(200, 120)).save(out, "JPEG", quality=95, keep_rgb=True)
    (whole,) = photos(1, 400, 300, progressive=True)
    scans = whole.split(b"\xff\xda")
    early = b"\xff\xda".join(scans[:3])
    files = [out.getvalue(), early[: early.rindex(b"\xff\xc4")] + b"\xff\xd9"]
    source, folder = source_of(tmp_path, files), tmp_path / "cache"
    for _ in range(2):
        np.testing.assert_equal(whole_images(source, cache_dir=folder), whole_images(source))
    assert [shelf(folder, source).find(key_of(file)) for file in files] == [b"", b""]


@pytest.mark.parametrize(
    "options",
    [
        {"reduced_decode": True},
        {"cache": 200_000},
        {"seek_memory": 0},
        {"transforms": [T.Resize(40), T.CenterCrop(32)]},
    ],
    ids=str,
)
def test_other_options_give_the_same_batches(tmp_path, options):
    source = source_of(tmp_path, photos(6) + photos(2, progressive=True))
    expected = epochs(training(source, **options))
    for _ in range(2):
        assert epochs(training(source, cache_dir=tmp_path / "cache", **options)) == expected


def test_later_runs_and_views_write_nothing(tmp_path):
    source, folder = source_of(tmp_path, photos(8)), tmp_path / "cache"
    epochs(training(source, cache_dir=folder), 1)
    before = identities(folder)
    assert len(before) == 8
    epochs(training(source.subset([5, 1, 2]), cache_dir=folder))
    epochs(training(safeio.RecordSource(tmp_path / "a.rec"), cache_dir=folder, shard=(1, 2)))
    assert identities(folder) == before


def test_damaged_entries_are_made_again(tmp_path):
    source, folder = source_of(tmp_path, photos(8)), tmp_path / "cache"
    expected = whole_images(source, cache_dir=folder)
    stored = {path: path.read_bytes() for path in entries(folder)}
    for number, (path, whole) in enumerate(stored.items()):
        at = len(whole) * number // 8
        rest = bytes([whole[at] ^ 4]) + whole[at + 1 :]
        path.write_bytes(whole[:at] + [rest, b"", bytes(len(rest))][number % 3])
    np.testing.assert_equal(whole_images(source, cache_dir=folder), expected)
    assert {path: path.read_bytes() for path in entries(folder)} == stored


def test_entries_that_make_no_sense_are_misses(tmp_path):
    (file,) = photos(1)
    source, folder = source_of(tmp_path, [file]), tmp_path / "cache"
    whole_images(source, cache_dir=folder)
    cache, random = shelf(folder, source), np.random.default_rng(0)
    good = cache.find(key_of(file))
    for value in b"x", good[:-1], good[:200], good[:136] + random.bytes(len(good) - 136):
        cache.keep(key_of(file), value)
        np.testing.assert_array_equal(whole_images(source, cache_dir=folder)[0], cv2_decode(file))
        assert cache.find(key_of(file)) == good


@pytest.mark.parametrize("progressive", [False, True])
def test_an_entry_never_stands_in_for_a_changed_file(tmp_path, progressive):
    (file,) = photos(1, progressive=progressive)
    folder, at = tmp_path / "cache", file.index(b"\xff\xdb") + 5
    whole_images(source_of(tmp_path, [file]), cache_dir=folder)
    brighter = file[:at] + bytes([file[at] + 1]) + file[at + 1 :]
    (image,) = whole_images(source_of(tmp_path, [brighter]), cache_dir=folder)
    np.testing.assert_array_equal(image, cv2_decode(brighter))

    at = len(file) * 9 // 10
    source = source_of(tmp_path, [file, file[:at] + b"\xff\x00" * 20 + file[at + 40 :], file[:at]])
    messages = []
    for options in {}, {"cache_dir": folder}, {"cache_dir": folder}:
        _, errors = drain(iter(safeio.Loader(source, 1, transforms=[T.CenterCrop(8)], **options)))
        messages.append([str(error) for error in errors])
    assert len(messages[0]) == 2
    assert messages[0] == messages[1] == messages[2]


def test_a_filled_file_is_still_an_error_to_others(tmp_path):
    source, folder = source_of(tmp_path, [photos(1)[0][:20_000]]), tmp_path / "cache"
    with pytest.warns(safeio.DataWarning):
        whole_images(source, cache_dir=folder, truncated="fill")
    with pytest.raises(safeio.DecodeError):
        whole_images(source, cache_dir=folder)


def test_a_warning_is_given_from_the_entry_too(tmp_path):
    junk = np.random.default_rng(0).integers(0, 255, 40, np.uint8).tobytes()
    write_rec(tmp_path / "a.rec", [photos(1)[0][:-2] + junk + b"\xff\xd9"])
    for _ in range(2):
        with pytest.warns(safeio.DataWarning, match="40 bytes left over"):
            whole_images(safeio.RecordSource(tmp_path / "a.rec"), cache_dir=tmp_path / "cache")
    assert len(entries(tmp_path / "cache")) == 1


def test_the_part_that_fits_hits_and_the_rest_gets_entry_points(tmp_path):
    source, folder, size = source_of(tmp_path, photos(16)), tmp_path / "cache", 400_000
    options = {"transforms": [T.RandomCrop(20)], "threads": 1}
    expected = epochs(training(source, **options), 3)
    options |= {"cache_dir": folder, "cache_dir_size": size}
    for _ in range(3):
        assert epochs(training(source, **options), 3) == expected
    kept, points = identities(folder), entries(folder, "entry-points")
    assert len(kept) >= 4
    assert len(kept) + len(points) >= 16
    assert sum(path.stat().st_blocks * 512 for path in entries(folder, "*")) <= size
    epochs(training(source, **options))
    assert identities(folder) == kept


def test_the_folder_may_go_in_mid_run(tmp_path):
    source, folder = source_of(tmp_path, photos(12)), tmp_path / "cache"
    loader, batches = training(source, cache_dir=folder), []
    for _ in range(3):
        for batch in loader:
            batches.append(batch[0].tobytes())
            shutil.rmtree(folder, ignore_errors=True)
    assert batches == epochs(training(source), 3)
    epochs(loader, 2)
    assert len(entries(folder)) == 12


def in_another_process(work):
    receiver, sender = FORK.Pipe(duplex=False)
    process = FORK.Process(target=lambda: sender.send(work()))
    process.start()
    sender.close()
    result = receiver.recv()
    process.join()
    return result


def test_a_full_disk_is_one_warning(tmp_path):
    source = source_of(tmp_path, photos(8))

    def with_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            batches = epochs(training(source, cache_dir=tmp_path / "cache"))
        return batches, [str(warning.message) for warning in caught]

    batches, (message,) = in_another_process(with_no_room)
    assert batches == epochs(training(source))
    assert "cannot write to the cache" in message
    assert entries(tmp_path / "cache") == []


def test_ranks_on_a_machine_share_entry_points(tmp_path):
    source_of(tmp_path, photos(16))

    def rank(number, **options):
        source = safeio.RecordSource(tmp_path / "a.rec")
        return training(source, transforms=[T.RandomCrop(20)], shard=(number, 2), **options)

    first = rank(0)
    batches, alone = epochs(first, 1), first.stats.seek_bytes
    theirs = in_another_process(lambda: epochs(rank(1), 3))
    together = first.stats.seek_bytes
    assert together > alone
    batches += epochs(first, 2)
    assert first.stats.seek_bytes == together  # It met no file for the first time.
    assert [batches, theirs] == [epochs(rank(number, seek_memory=0), 3) for number in range(2)]


@pytest.mark.parametrize("budget", [100, 2000])
def test_ranks_keep_their_budget(tmp_path, budget):
    source = source_of(tmp_path, photos(16))
    loader = training(source, shard=(0, 2), seek_memory=budget)
    assert epochs(loader, 4) == epochs(training(source, shard=(0, 2), seek_memory=0), 4)
    assert loader.stats.seek_bytes <= budget


def test_stored_coefficients_of_version_1(instruction_set, tmp_path):
    file, stored = ((SAMPLE / name).read_bytes() for name in ("image.jpg", "coefficients"))
    twin = file + b"more"
    source, folder = source_of(tmp_path, [file, twin]), tmp_path / "cache"
    cache = shelf(folder, source)
    cache.keep(key_of(twin), stored)
    before = identities(folder)
    np.testing.assert_equal(whole_images(source, cache_dir=folder), [cv2_decode(file)] * 2)
    assert set(before) <= set(identities(folder))
    # Without vectors libjpeg decodes, and nothing is kept.
    assert cache.find(key_of(file)) == (None if instruction_set in ("SCALAR", "EMU128") else stored)


def test_stored_entry_points_of_version_1(tmp_path):
    """With them the crop alone is read, so a file passes whose end is not there."""
    file, stored = ((SAMPLE / name).read_bytes() for name in ("image.jpg", "entry-points"))
    options = {"transforms": [T.CenterCrop(64), T.Resize(16)], "reduced_decode": True}
    expected = whole_images(source_of(tmp_path, [file]), **options)
    source, folder = source_of(tmp_path, [file[:-500]]), tmp_path / "cache"
    with pytest.raises(safeio.DecodeError):
        whole_images(source, cache_dir=folder, **options)
    shelf(folder, source, Kind.ENTRY_POINTS).keep(key_of(file[:-500], b"E"), stored)
    np.testing.assert_equal(whole_images(source, cache_dir=folder, **options), expected)
