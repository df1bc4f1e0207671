"""What tar and TFRecord shards have in common."""

import gzip
import json
import pickle
import re
import zlib

import numpy as np
import pytest

import safeio
from promises.recorded import STORED
from safeio import transforms as T
from support.cli import jpeg
from support.data import write_rec
from support.shards import Tars, TFRecords, numbers, shade, survivors, write_set

pytestmark = pytest.mark.parametrize("kind", [Tars, TFRecords])
compressing = pytest.mark.filterwarnings("ignore:a compressed shard")


def compress(path, how=gzip.compress):
    path.write_bytes(how(path.read_bytes()))


def test_every_way_of_naming_shards(kind, tmp_path, monkeypatch):
    paths = write_set(kind, tmp_path, [2] * 11)
    (tmp_path / f"train-0000{kind.ending}.md5").write_text("no shard")
    monkeypatch.chdir(tmp_path)
    end, everything = kind.ending, list(range(22))
    for path, expected in [
        (paths, everything),
        (tmp_path, everything),
        ("train-*", everything),
        (f"**/train-00[01]?{end}", everything),
        (f"train-{{0000..0010}}{end}", everything),
        (f"train-00{{0..1}}0{end}", [0, 1, 20, 21]),
        (f"train-{{0002..0001}}{end}", [4, 5, 2, 3]),
        ([f"train-000{{3,1}}{end}", paths[0], paths[0]], [6, 7, 2, 3, 0, 1, 0, 1]),
    ]:
        assert kind.source(path).labels().tolist() == expected, path
    literal = paths[1].rename("odd[1]{0..2}")
    source = pickle.loads(pickle.dumps(kind.source(literal)))
    assert numbers(safeio.Loader(source, 2)) == [2, 3]


def test_names_that_lead_nowhere(kind, tmp_path):
    write_set(kind, tmp_path, [1, 1])
    with pytest.raises(safeio.MissingFileError) as caught:
        kind.source(f"{tmp_path}/train-{{0000..0002}}{kind.ending}")
    assert caught.value.path == f"{tmp_path}/train-0002{kind.ending}"
    with pytest.raises(safeio.MissingFileError, match="no shard matches"):
        kind.source(f"{tmp_path}/val-*")
    (tmp_path / "none").mkdir()
    with pytest.raises(safeio.FormatError, match="holds nothing"):
        kind.source(tmp_path / "none")
    for path in ([], "pipe:curl x", "a-{0..99999999999}", "{0..9999}{0..9999}", 3):
        with pytest.raises(safeio.ConfigError):
            kind.source(path)


@pytest.mark.parametrize(
    "options",
    [{"fields": {}}, {"fields": {"data": 3}}, {"varying": ["boxes"]}, {"block_memory": -1}],
)
def test_bad_arguments(kind, tmp_path, options):
    with pytest.raises(safeio.ConfigError, match=next(iter(options))):
        kind.source(write_set(kind, tmp_path, [1]), **options)


def test_another_kind_of_file_is_named(kind, tmp_path):
    good, path = write_set(kind, tmp_path, [2, 2])
    other = TFRecords if kind is Tars else Tars
    for content, found in [
        (b"<!DOCTYPE html>", "HTML page"),
        (jpeg(0), "JPEG"),
        (gzip.compress(jpeg(0)), "JPEG image, compressed"),
        (b"\x28\xb5\x2f\xfd" + bytes(99), "zstd.*unpack it first"),
        (other.write(tmp_path / "other", [1]).read_bytes(), other.source.__name__),
    ]:
        path.write_bytes(content)
        with pytest.raises(safeio.FormatError, match=f"(?s){found}") as caught:
            kind.source([good, path])
        assert caught.value.path == str(path)
    for content, found in [(b"", "no bytes"), (b"a,b\n" * 300, "text that starts")]:
        path.write_bytes(content)
        with pytest.raises(safeio.FormatError, match=found):
            kind.source(path)
    loaded, (error,) = survivors(kind.source([path, good]))
    assert loaded == [0, 1] and "text that starts" in error.cause


def test_a_shard_without_samples_takes_no_position(kind, tmp_path):
    with pytest.warns(safeio.DataWarning, match="no sample in .*train-0001"):
        source = kind.source(write_set(kind, tmp_path, [2, 0, 3]))
    assert numbers(safeio.Loader(source, 2)) == [0, 1, 2, 3, 4]


def test_batches_equal_those_of_a_rec_with_the_same_images(kind, tmp_path):
    rec = safeio.RecordSource(write_rec(tmp_path / "a.rec", [jpeg(n) for n in range(20)]))
    shards = kind.source(write_set(kind, tmp_path, [7, 1, 12], jpeg))
    steps = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]
    loaders = (safeio.Loader(s, 6, shuffle=True, seed=3, transforms=steps) for s in (rec, shards))
    for expected, batch in zip(*loaders, strict=True):
        np.testing.assert_array_equal(batch["data"], expected["data"])
        np.testing.assert_array_equal(batch["label"], expected["label"], strict=True)


def test_views(kind, tmp_path):
    source = kind.source(write_set(kind, tmp_path, [5, 5]))
    rec = safeio.RecordSource(write_rec(tmp_path / "a.rec", [shade(77)], [77]))
    view = pickle.loads(pickle.dumps(safeio.ConcatSource([source.subset([8, 2]), rec])))
    (batch,) = safeio.Loader(view, 3)
    assert numbers([batch]) == view.labels().tolist() == [8, 2, 77]
    assert list(batch.key) == (["s0008", "s0002", "0"] if kind is Tars else [8, 2, 0])
    train, val = source.split(0.3, stratify=True)
    assert sorted([*train.labels(), *val.labels()]) == list(range(10))


@compressing
@pytest.mark.parametrize("compressed", [False, True])
def test_ranks_share_an_epoch_and_resume_it(kind, tmp_path, compressed):
    paths = write_set(kind, tmp_path, [9, 1, 17, 4])
    for path in paths if compressed else ():
        compress(path)
    seen = []
    for rank in range(3):
        loader, again = (
            safeio.Loader(kind.source(paths), 3, shuffle=True, shard=(rank, 3)) for _ in range(2)
        )
        batches = iter(loader)
        first = next(batches)
        again.load_state_dict(json.loads(json.dumps(loader.state_dict())))
        rest = numbers(batches)
        assert numbers(again) == rest and len(loader) == 4
        seen += numbers([first]) + rest
    assert sorted(seen) == list(range(31))


def test_a_shard_that_is_rewritten_is_a_storage_error(kind, tmp_path):
    (path,) = write_set(kind, tmp_path, [8])
    source = kind.source(path)
    kind.write(path, range(3))
    with pytest.raises(safeio.StorageError) as caught:
        survivors(source)
    assert caught.value.path == str(path)


def test_a_record_past_the_limit_is_skipped(kind, tmp_path):
    paths = write_set(kind, tmp_path, [3], lambda n: shade(n) + bytes(5000 * (n == 1)))
    loaded, (error,) = survivors(kind.source(paths, limits=safeio.Limits(record_bytes=2000)))
    assert loaded == [0, 2] and isinstance(error, safeio.LimitError)


def test_any_cut_keeps_what_lies_before_it(kind, tmp_path):
    paths = write_set(kind, tmp_path, [2, 4, 2])
    whole, starts = paths[1].read_bytes(), kind.starts(paths[1])
    padding = -len(shade(0)) % 512 if kind is Tars else 0
    near = {start + step for start in starts[:-1] for step in (0, 5, 13, 511, 512, 1024, 1030)}
    for size in sorted({*near, *range(1, starts[-1], 97), starts[-1] - 1}):
        if kind is TFRecords and (size in starts or size > starts[-1]):
            continue  # Nothing shows a cut between two records.
        paths[1].unlink()
        paths[1].write_bytes(whole[:size])
        intact = sum(end - padding <= size for end in starts[1:])
        source = kind.source(paths)
        loaded, (error,) = survivors(source)
        assert loaded == [*range(2 + intact), 6, 7] and len(source) == 5 + intact, size
        assert isinstance(error, safeio.FormatError) and "cut short" in error.cause, size
        assert (error.path, error.record) == (str(paths[1]), 2 + intact)


DAMAGE = {
    "a flipped bit": lambda data, at: data[: at + 3] + bytes([data[at + 3] ^ 4]) + data[at + 4 :],
    "zeros": lambda data, at: data[:at] + bytes(512) + data[at + 512 :],
    "text": lambda data, at: data[:at] + b"X" * 512 + data[at + 512 :],
    "lost bytes": lambda data, at: data[: at + 2] + data[at + 39 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("victim", [0, 3, 6])
def test_a_bad_header_costs_one_sample(kind, tmp_path, damage, victim):
    paths = write_set(kind, tmp_path, [7, 2])
    whole, start = paths[0].read_bytes(), kind.starts(paths[0])[victim]
    for header in [start, start + 1024] if kind is Tars else [start]:
        paths[0].unlink()
        paths[0].write_bytes(DAMAGE[damage](whole, header))
        source = kind.source(paths)
        loaded, (error,) = survivors(source)
        assert loaded == [n for n in range(9) if n != victim] and len(source) == 9
        assert isinstance(error, safeio.FormatError)
        assert (error.path, error.record, error.offset) == (str(paths[0]), victim, start)
        assert source.labels("skip").tolist() == [-1 if n == victim else n for n in range(9)]
        with pytest.raises(safeio.FormatError):
            source.labels()


@pytest.mark.parametrize("lost", [1, 100, 512, 700])
def test_bytes_lost_from_an_image_cost_that_sample(kind, tmp_path, lost):
    (path,) = write_set(kind, tmp_path, [5])
    whole = path.read_bytes()
    at = whole.index(shade(2)) + 20
    path.write_bytes(whole[:at] + whole[at + lost :])
    loaded, (error,) = survivors(kind.source(path))
    assert loaded == [0, 1, 3, 4] and error.record == 2


def test_any_overwritten_span_spares_the_samples_outside_it(kind, tmp_path):
    (path,) = write_set(kind, tmp_path, [12])
    whole, starts, random = path.read_bytes(), kind.starts(path), np.random.default_rng(1)
    for _ in range(60):
        start = int(random.integers(starts[-1]))
        stop = min(start + int(random.integers(1, starts[3])), starts[-1])
        filler = random.bytes(stop - start) if random.random() < 0.5 else bytes(stop - start)
        path.unlink()
        path.write_bytes(whole[:start] + filler + whole[stop:])
        source = kind.source(path)
        intact = {n for n in range(12) if starts[n + 1] <= start or starts[n] >= stop}
        assert intact <= set(source.labels("skip").tolist()) and len(source) <= 12, (start, stop)


COMPRESSORS = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "two members": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]) + bytes(70),
}


@pytest.mark.parametrize("how", COMPRESSORS)
def test_compressed_shards_are_known_by_their_bytes(kind, tmp_path, how):
    paths = write_set(kind, tmp_path, [6, 3, 5])
    for path in paths[::2]:
        compress(path, COMPRESSORS[how])
    with pytest.warns(safeio.DataWarning, match="cannot seek.*train-0000.* and 1 more") as said:
        source = kind.source(paths)
    assert said[0].filename == __file__
    assert numbers(safeio.Loader(source, 4)) == list(range(14))
    assert [source[n]["label"] for n in (13, 2, 7, 0)] == [13, 2, 7, 0]


@compressing
def test_compressed_shards_are_shuffled_as_blocks_within_the_memory(kind, tmp_path):
    paths = write_set(kind, tmp_path, [20] * 8)
    size = paths[0].stat().st_size
    for path in paths:
        compress(path)
    loader = safeio.Loader(kind.source(paths, block_memory=5 * size), 8, shuffle=True, threads=2)
    epochs = [numbers(loader), numbers(loader)]
    assert epochs[0] != epochs[1]
    for order in epochs:
        assert sorted(order) == list(range(160))
        assert [len(set(window // 20)) for window in np.reshape(order, (4, 40))] == [2] * 4
        assert np.mean(np.diff(order) == 1) < 0.1


@compressing
def test_a_compressed_shard_of_several_blocks(kind, tmp_path):
    path = kind.write(tmp_path / "a", range(8), lambda n: shade(n) + bytes(9_000_000))
    with path.open("ab") as file:
        file.write(kind.write(tmp_path / "b", range(8, 12)).read_bytes())
    compress(path, lambda data: zlib.compress(data, 1))
    source = kind.source(path, block_memory=0)
    assert source._blocks().starts.tolist() == [0, 8]
    assert [source[n]["label"] for n in (11, 7, 8)] == [11, 7, 8]


@compressing
@pytest.mark.parametrize("damage", ["cut", "spoilt", "checksum"])
def test_what_lies_before_damage_in_compressed_data_loads(kind, tmp_path, damage):
    paths = write_set(kind, tmp_path, [8, 2])
    whole, packer = paths[0].read_bytes(), zlib.compressobj(wbits=31)
    at = kind.starts(paths[0])[5] + 20
    head = packer.compress(whole[:at]) + packer.flush(zlib.Z_FULL_FLUSH)
    tail = packer.compress(whole[at:]) + packer.flush()
    tails = {"cut": b"", "spoilt": b"\xff" + tail[1:], "checksum": tail[:-8] + bytes(8)}
    paths[0].write_bytes(head + tails[damage])
    loaded, (error,) = survivors(kind.source(paths))
    assert loaded == [*range(8 if damage == "checksum" else 5), 8, 9]
    assert re.search("compressed data is damaged", error.cause) and error.path == str(paths[0])


def test_a_cache_keeps_the_index_of_a_local_shard_until_that_changes(kind, tmp_path):
    (path,) = write_set(kind, tmp_path, [6])
    assert len(kind.source(path, cache_dir=tmp_path / "cache")) == 6
    path.with_name(f"{path.name}.idx").write_text("It would warn of this, if it looked.")
    assert len(kind.source(path, cache_dir=tmp_path / "cache")) == 6
    kind.write(path, range(4))
    with pytest.warns(safeio.DataWarning, match="does not match"):
        assert len(kind.source(path, cache_dir=tmp_path / "cache")) == 4


def test_sidecars_and_saved_indexes_of_form_1_open(kind):
    whole, cut = (STORED / "shards-1" / f"{name}{kind.ending}" for name in ("whole", "cut"))
    source = kind.source(whole)
    assert source._shards.sidecars == [f"{whole}.idx"] and survivors(source) == ([0, 1, 2], [])

    # As a pickle or the cache has it. The key names the file's version, and so cannot be stored.
    state = kind.source(cut).__getstate__()
    (key,) = state["indexes"]
    saved = cut.with_name(f"{cut.name}.saved").read_bytes()
    assert key.startswith(b"index 1 ")
    for index, length in [(saved, 3), (saved[:-8], 2), (saved[:-1], 3)]:
        source.__dict__.clear()
        source.__setstate__({**state, "indexes": {key: index}})
        assert len(source) == length and survivors(source)[0] == [0, 1]
