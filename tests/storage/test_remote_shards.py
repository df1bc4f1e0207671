"""Tar and TFRecord shards behind URLs: how they are indexed, and what an epoch fetches."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from safeio._tools import check
from support.cli import jpeg, run
from support.shards import Tars, TFRecords, numbers, shade, survivors, write_set

both = pytest.mark.parametrize("kind", [Tars, TFRecords])
COUNTS = [50, 7, 90, 53]
ALL = list(range(sum(COUNTS)))


def heavy(number):
    return shade(number) + np.random.default_rng(number).bytes(30_000 + number % 7 * 3000)


class Store:
    """Shards on a server."""

    def __init__(self, kind, server, image=heavy, counts=COUNTS):
        self.kind, self.server = kind, server
        self.paths = write_set(kind, server.folder, counts, image)
        self.url = f"{server.url}/train-{{0000..{len(counts) - 1:04}}}{kind.ending}"

    def open(self, **options):
        return self.kind.source(self.url, **options)

    def index(self):
        assert run("index", *map(str, self.paths)).code == 0

    def traffic(self):
        """Since it was last asked: the bytes as a share of the data, and the requests."""
        found = self.server.served / sum(p.stat().st_size for p in self.paths), self.server.count
        self.server.reset()
        return found


@pytest.fixture
def server(web):
    """Serves a folder of its own, so that a cache can lie beside it."""
    web.folder /= "served"
    web.folder.mkdir()
    return web


def shuffled(source, **options):
    return safeio.Loader(source, 16, shuffle=True, seed=1, threads=2, **options)


@both
def test_opening_fetches_only_each_shards_start(kind, server):
    store = Store(kind, server)
    source = store.open()
    assert "not yet indexed" in repr(source) and server.count == 4 and server.served == 4 * 4096
    assert source.fields == ("data", "label") and store.traffic()[0] < 0.1
    assert len(source) == 200 and "200 samples" in repr(source)


@both
def test_every_way_of_naming_them_gives_the_disks_batches(kind, server):
    store = Store(kind, server, jpeg, [5, 6])
    store.index()
    urls = [f"{server.url}/{path.name}?token=hunter2" for path in store.paths]

    def epoch(path):
        source = kind.source(path)
        loader = safeio.Loader(source, 4, seed=2, transforms=[T.RandomResizedCrop(8)])
        found = [(b["data"].tobytes(), b["label"].tolist(), list(b.key)) for b in loader]
        assert "hunter2" not in repr(source) + json.dumps(loader.state_dict())
        return found

    expected = epoch(store.paths)
    for path in (store.url, urls, f"{server.url}/", f"{server.url}/t*", [store.paths[0], urls[1]]):
        assert epoch(path) == expected, path
    with pytest.raises(safeio.MissingFileError, match="train-0002"):
        kind.source(f"{server.url}/train-{{0000..0002}}{kind.ending}")


@both
def test_a_set_that_fits_is_fetched_once(kind, server):
    store = Store(kind, server)
    loader = shuffled(store.open())
    first, (share, requests) = numbers(loader), store.traffic()
    assert sorted(first) == ALL and share <= 1.01 and requests <= 4 * 4
    assert np.mean(np.diff(first) == 1) < 0.1
    assert numbers(loader) != first and store.traffic() == (0, 0)


@both
def test_a_larger_set_has_its_headers_walked(kind, server):
    store = Store(kind, server)
    with pytest.warns(safeio.DataWarning, match="a request a sample.*cache_dir.*sidecars"):
        loader = shuffled(store.open(block_memory=1 << 20))
    share, requests = store.traffic()
    assert share < 0.4 and requests < 200 + 30
    for _ in range(2):
        assert sorted(numbers(loader)) == ALL
        share, requests = store.traffic()
        assert 0.95 < share <= 1.01 and requests < 20


@both
def test_small_samples_are_streamed(kind, server):
    store = Store(kind, server, shade, [400, 400])
    with pytest.warns(safeio.DataWarning, match="fetches the data twice"):
        assert len(store.open(block_memory=0)) == 800
    share, requests = store.traffic()
    assert share < 1.2 and requests < 50


@both
def test_with_sidecars_ranks_fetch_their_shares(kind, server):
    store = Store(kind, server)
    store.index()
    steps = [T.CenterCrop(8)]  # So that no sample is read for its size.
    loaders = [
        shuffled(store.open(block_memory=0), shard=(rank, 4), transforms=steps) for rank in range(4)
    ]
    assert store.traffic()[0] < (0.02 if kind is Tars else 0.6)
    assert sorted(number for loader in loaders for number in numbers(loader)) == ALL
    assert store.traffic()[0] <= 1.05


@both
def test_the_order_depends_on_no_index_and_on_nothing_kept(kind, server, tmp_path):
    store = Store(kind, server)

    def orders(**options):
        loader = shuffled(store.open(**options), shard=(1, 3))
        return numbers(loader), numbers(loader)

    expected = orders()
    assert orders(cache_dir=tmp_path / "cache") == orders(cache_dir=tmp_path / "cache") == expected
    store.index()
    assert orders() == orders(block_memory=0) == expected


def test_a_state_moves_between_the_server_and_a_disk(server):
    store = Store(Tars, server)
    for old, new in [(store.url, store.paths), (store.paths, store.url)]:
        loader, resumed = (shuffled(safeio.TarSource(path), shard=(0, 2)) for path in (old, new))
        batches = iter(loader)
        next(batches)
        resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
        assert numbers(resumed) == numbers(batches)


@both
@pytest.mark.filterwarnings("ignore:it took a request")
@pytest.mark.parametrize("memory", [0, 1 << 30])
def test_a_second_run_with_a_cache_fetches_next_to_nothing(kind, server, tmp_path, memory):
    store, cache = Store(kind, server), tmp_path / "cache"
    first = numbers(shuffled(store.open(block_memory=memory), cache_dir=cache))
    assert store.traffic()[0] < 1.3
    assert numbers(shuffled(store.open(block_memory=memory), cache_dir=cache)) == first
    assert store.traffic()[1] == 4
    kind.write(store.paths[1], range(50, 53))
    assert len(store.open(cache_dir=cache)) == 196


@both
@pytest.mark.filterwarnings("ignore:a compressed shard")
def test_compressed_shards(kind, server):
    store = Store(kind, server)
    for path in store.paths:
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    assert sorted(numbers(shuffled(store.open()))) == ALL and store.traffic()[0] <= 1.01
    with pytest.warns(safeio.DataWarning, match="fetches the data twice"):
        assert sorted(numbers(shuffled(store.open(block_memory=12 << 20)))) == ALL
    assert store.traffic()[0] <= 2.02


@both
def test_a_cut_shard_is_damage_but_a_cut_reply_is_not(kind, server):
    store = Store(kind, server)
    store.paths[1].write_bytes(store.paths[1].read_bytes()[: kind.starts(store.paths[1])[3] + 99])
    source = store.open()
    server.fail("cut", 3, lambda request: not request.path.endswith(".idx"))
    loaded, (error,) = survivors(source)
    assert loaded == [*range(53), *range(57, 200)]
    assert error.path == f"{server.url}/{store.paths[1].name}"


@pytest.mark.parametrize("fault", [503, "hang"])
def test_indexing_that_fails_can_be_tried_again(server, fault):
    source = Store(Tars, server, shade, [9, 9]).open(index=False)
    server.fault = lambda request: fault
    with pytest.raises(safeio.StorageError):
        safeio.Loader(source, 4, on_error="skip", read_timeout=0.3)
    server.fault = lambda request: None
    assert numbers(safeio.Loader(source, 4)) == list(range(18))


def test_a_shard_that_is_replaced_after_opening(server):
    store = Store(Tars, server)
    source = store.open()
    Tars.write(store.paths[2], range(5))
    with pytest.raises(safeio.StorageError, match="replaced"):
        len(source)


def test_a_pickle_carries_the_index_of_each_shard_that_is_unchanged(server):
    store = Store(Tars, server)
    view = store.open().subset([60, 3])
    Tars.write(store.paths[3], [200])
    store.traffic()
    copy = pickle.loads(pickle.dumps(view))
    assert len(copy.source) == 148 and store.traffic()[0] < 0.01
    assert [batch.key for batch in safeio.Loader(copy, 2)] == [["s0060", "s0003"]]


@both
def test_the_commands(kind, server, tmp_path, monkeypatch):
    store = Store(kind, server, jpeg, [3, 4])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(check, "isolated", lambda work, job, patience: work(job))
    assert safeio.check(store.url).samples == 7
    assert run("index", store.url).code == 0
    store.index()
    for path in store.paths:
        assert Path(f"{path.name}.idx").read_bytes() == Path(f"{path}.idx").read_bytes()
    assert store.open().labels().tolist() == list(range(7))
