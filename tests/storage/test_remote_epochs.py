"""What an epoch over URLs fetches, in which order, and what it keeps."""

import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import safeio
from safeio._loading import schedule
from support.batches import contents, make_loader
from support.cli import run
from support.data import run_python
from support.engine import assert_rows_are_their_own, own_positions
from support.http_server import Server
from support.remote import heavy_rec
from support.shards import write_webdataset

COUNT = 1500


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    heavy_rec((folder := tmp_path_factory.mktemp("data")) / "a.rec", COUNT)
    with Server(folder) as server:
        server.size, server.rec = (folder / "a.rec").stat().st_size, f"{server.url}/a.rec"
        yield server


@pytest.fixture
def server(served):
    served.reset()
    served.fail(None, 0)
    return served


def epoch(loader):
    batches = list(loader)
    for batch in batches:
        assert_rows_are_their_own(batch)
    return own_positions(batches)


def test_unshuffled_batches_equal_the_disks(server):
    remote, local = map(safeio.RecordSource, (server.rec, server.folder / "a.rec"))
    assert contents(make_loader(remote, 64)) == contents(make_loader(local, 64))
    server.reset()
    assert remote.labels().tolist() == [*range(COUNT)]
    assert server.served < server.size / 10


@pytest.mark.parametrize("budget", [1 << 30, 8 << 20])
def test_an_epoch_is_well_shuffled_and_fetches_the_data_once(server, monkeypatch, budget):
    monkeypatch.setattr(schedule, "BUDGET", budget)
    loader = safeio.Loader(safeio.RecordSource(server.rec), 32, shuffle=True)
    first = epoch(loader)
    assert server.size <= server.served < 1.05 * server.size
    server.reset()
    second = epoch(loader)
    assert server.served <= server.size and server.count < 10
    assert sorted(first) == sorted(second) == [*range(COUNT)] and first != second
    assert np.mean(np.diff(first) == 1) < 0.02


def test_a_set_larger_than_the_budget_arrives_whole_in_reused_memory(tmp_path):
    rows = np.random.default_rng(0).integers(0, 2**62, (100, 20_000))
    write_webdataset(
        tmp_path / "0.tar",
        ({"__key__": f"{n}", "npy": row, "cls": n} for n, row in enumerate(rows)),
    )
    assert run("index", str(tmp_path / "0.tar")).code == 0
    for number, end in itertools.product(range(1, 90), ("tar", "tar.idx")):
        os.link(tmp_path / f"0.{end}", tmp_path / f"{number}.{end}")
    with Server(tmp_path) as server:
        source = safeio.TarSource(server.url + "/{0..89}.tar", {"row": "npy", "label": "cls"})
        labels = []
        for batch in safeio.Loader(source, 50, shuffle=True):
            assert np.array_equal(batch["row"], rows[batch["label"]])
            labels += batch["label"].tolist()
    assert np.bincount(labels).tolist() == [90] * 100


def test_a_rank_fetches_its_share(server):
    source, seen = safeio.RecordSource(server.rec), []
    for rank in range(4):
        loader = safeio.Loader(source, 32, shuffle=True, shard=(rank, 4))
        server.reset()
        seen += (own := epoch(loader))
        assert server.served < 1.1 * server.size / 4 and server.count < 30
        assert np.mean(np.diff(own) == 1) < 0.02 and np.ptp(own[:32]) > COUNT / 2
    assert sorted(seen) == [*range(COUNT)]


@settings(max_examples=15)
@given(st.lists(st.integers(0, COUNT - 1) | st.integers(0, 40), min_size=1, max_size=60))
def test_a_sampler_is_followed_and_no_record_is_fetched_twice(served, positions):
    loader = safeio.Loader(safeio.RecordSource(served.rec), 8, sampler=positions)
    served.reset()
    assert epoch(loader) == positions
    assert served.count <= len(set(positions)) and served.served < 12_200 * len(set(positions))


def test_scattered_records_are_fetched_many_at_once(server, monkeypatch):
    loader = safeio.Loader(safeio.RecordSource(server.rec).subset(slice(0, None, 20)), 8)
    monkeypatch.setattr(server, "delay", 0.2)
    assert len(own_positions(loader)) == COUNT // 20 and server.most_at_once >= 32


@pytest.mark.parametrize("moved", ["stays", "to the disk", "from the disk"])
def test_resuming_follows_the_states_order_wherever_the_data_is(server, monkeypatch, moved):
    monkeypatch.setattr(schedule, "BUDGET", 8 << 20)
    local = server.folder / "a.rec"
    before = local if moved == "from the disk" else server.rec
    options = {"shuffle": True, "shard": (1, 3)}
    batches = iter(loader := make_loader(safeio.RecordSource(before), 32, **options))
    for _ in range(9):
        next(batches)
    state, rest = loader.state_dict(), contents(batches)
    monkeypatch.undo()
    after = safeio.RecordSource(local if moved == "to the disk" else server.rec)
    (resumed := make_loader(after, 32, **options)).load_state_dict(state)
    server.reset()
    assert contents(resumed) == rest and server.served < server.size / 4


@pytest.mark.parametrize("fault", [503, "cut"])
def test_a_fault_is_never_a_skipped_record_and_costs_no_batch(server, fault):
    loader = safeio.Loader(safeio.RecordSource(server.rec), 32, shuffle=True, on_error="skip")
    server.fail(fault, 10**6)
    with pytest.raises(safeio.StorageError):
        next(batches := iter(loader))
    server.fail(fault, 5)
    assert sorted(epoch(batches)) == [*range(COUNT)] and not loader.errors


def test_silence_is_tried_again_within_the_time_out(server):
    source = safeio.RecordSource(server.rec).subset(range(100, 110))
    loader = safeio.Loader(source, 10, read_timeout=3)
    server.fail("hang", 2)
    assert len(list(loader)) == 1
    loader = safeio.Loader(source, 10, read_timeout=0.5)
    server.fail("hang", 10**6)
    with pytest.raises(safeio.StorageError, match="answer"):
        list(loader)


def test_damage_is_the_disks(tmp_path, web):
    data = bytearray(heavy_rec(tmp_path / "a.rec", 60).read_bytes())
    data[100_000:120_000] = bytes(20_000)
    (tmp_path / "a.rec").write_bytes(data)
    found = []
    for path in (tmp_path / "a.rec", f"{web.url}/a.rec"):
        loader = safeio.Loader(safeio.RecordSource(path), 8, on_error="skip")
        found.append((epoch(loader), [(e.cause, e.record, e.offset) for e in loader.errors]))
    assert found[0] == found[1] and found[0][1]


def test_the_bytes_of_a_scan_serve_the_first_epoch(server):
    loader = safeio.Loader(safeio.RecordSource(server.rec, index=False), 32, shuffle=True)
    assert sorted(epoch(loader)) == [*range(COUNT)]
    assert server.served < 1.1 * server.size and server.count < 20


def test_a_second_process_fetches_next_to_nothing(server, tmp_path):
    url = f"{server.rec}?X-Amz-Signature=hush"
    source = safeio.RecordSource(f"{url}1")
    epoch(safeio.Loader(source, 32, shuffle=True, cache_dir=tmp_path))
    assert server.served < 1.1 * server.size
    server.reset()
    code = """
        import sys, safeio
        from support.engine import assert_rows_are_their_own
        source = safeio.RecordSource(sys.argv[1])
        loader = safeio.Loader(source, 50, shuffle=True, seed=3, cache_dir=sys.argv[2])
        loader.state_dict()
        print(len([assert_rows_are_their_own(batch) for batch in loader]))
    """
    assert run_python(code, f"{url}2", tmp_path).stdout == "30\n"
    assert server.served < 0.01 * server.size
    kept = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert kept and not any(b"hush" in bytes(path) + path.read_bytes() for path in kept)


def test_loaders_that_run_together_fetch_an_entry_once(server, tmp_path, monkeypatch):
    def load(seed):
        source = safeio.RecordSource(server.rec)
        return epoch(safeio.Loader(source, 32, shuffle=True, seed=seed, cache_dir=tmp_path))

    monkeypatch.setattr(server, "delay", 0.05)
    with ThreadPoolExecutor(3) as pool:
        assert all(sorted(seen) == [*range(COUNT)] for seen in pool.map(load, range(3)))
    assert server.served < 1.1 * server.size


def test_a_source_keeps_what_its_opening_fetches(server, tmp_path):
    for most in (1.05, 0.01):
        server.reset()
        source = safeio.RecordSource(server.rec, index=False, cache_dir=tmp_path)
        assert epoch(safeio.Loader(source, 32)) == [*range(COUNT)] and source[700]["label"] == 700
        assert server.served < most * server.size


@pytest.mark.filterwarnings("ignore::safeio.DataWarning")
@pytest.mark.parametrize("trouble", ["small", "damaged", "deleted"])
def test_a_cache_in_trouble_changes_no_byte(server, tmp_path, trouble):
    cache = {"cache_dir": tmp_path, "cache_dir_size": 4 << 20 if trouble == "small" else None}
    loader = make_loader(safeio.RecordSource(server.rec), 64, **cache)
    expected = contents(loader)
    for path in [p for p in tmp_path.rglob("*") if p.stat().st_size > 100_000][::2]:
        if trouble == "damaged":
            path.write_bytes(path.read_bytes()[:-5000] + bytes(5000))
    if trouble == "deleted":
        shutil.rmtree(tmp_path)
    server.reset()
    loader.set_epoch(0)
    assert contents(loader) == expected
    assert 0.3 * server.size < server.served < (1.1 if trouble == "deleted" else 0.9) * server.size


def test_a_new_version_is_not_read_from_the_cache(tmp_path, web):
    for first in (0, 100):
        path = heavy_rec(tmp_path / "a.rec", 30, labels=range(first, first + 30))
        os.utime(path, (1e9 + first, 1e9 + first))
        loader = safeio.Loader(
            safeio.RecordSource(f"{web.url}/a.rec"), 30, cache_dir=tmp_path / "c"
        )
        assert next(iter(loader))["label"].tolist() == [*range(first, first + 30)]
