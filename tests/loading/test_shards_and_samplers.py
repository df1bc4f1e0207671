import pickle
import sys
import tracemalloc
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

import safeio
from support.batches import Counted, contents, make_loader, small_source
from support.engine import own_positions
from support.hdf5 import numbers, write


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("shards") / "a.rec")


@pytest.mark.parametrize("world_size", [2, 3, 7, 25])
@pytest.mark.parametrize("last_batch", ["partial", "pad"])
def test_shards_stay_in_step_and_cover_the_data(source, world_size, last_batch):
    options = {"shuffle": True, "seed": None, "last_batch": last_batch, "threads": 1}
    loaders = [make_loader(source, shard=(r, world_size), **options) for r in range(world_size)]
    epochs = [list(loader) for loader in loaders]
    assert {len(batches) for batches in epochs} == {len(loaders[0])}
    assert sorted(i for batches in epochs for i in own_positions(batches)) == list(range(23))


@pytest.mark.parametrize("batch_size", [4, 100])
def test_a_sharded_loader_moves_on_only_when_finished_or_set(source, batch_size):
    loader = make_loader(source, batch_size, shard=(0, 2), shuffle=True)
    peeked = contents(islice(loader, 1))
    assert loader.epoch == 0
    assert contents(loader)[:1] == peeked
    assert loader.epoch == 1
    assert contents(islice(loader, 1)) != peeked
    for _ in loader:
        loader.set_epoch(1)
    assert loader.epoch == 1


def test_taking_every_batch_finishes_a_sharded_epoch(source):
    loader = make_loader(source, shard=(0, 2))
    list(islice(loader, len(loader)))
    assert loader.epoch == 1


def test_an_unsharded_loader_moves_on_with_each_iterator(source):
    loader = make_loader(source)
    iter(loader)
    assert loader.epoch == 1


@pytest.mark.parametrize(
    ("shuffle", "blocks", "peak"), [(False, False, 1.2), (True, False, 5.6), (True, True, 1.6)]
)
def test_an_order_takes_memory_by_a_ranks_share(shuffle, blocks, peak):
    """In bytes a record, for a rank of 8. Only a shuffle of the whole needs 4 more, for a while."""
    samples = 2**21
    source = Counted(samples, np.arange(0, samples, 1024), 16384) if blocks else Counted(samples)
    loader = safeio.Loader(source, 8, shuffle=shuffle, shard=(3, 8), threads=1)
    tracemalloc.start()
    try:
        iter(loader)
        held, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 1 <= held / samples < 1.2
    assert most / samples < peak


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def test_ranks_read_only_their_share_of_chunks_that_do_not_fit(tmp_path):
    rows = numbers((4096, 2048), "u1", most=16)
    path = write(tmp_path / "a.h5", x=(rows, {"chunks": (16, 2048), "compression": "gzip"}))
    read, shares = 0, []
    for rank in range(6):
        source = safeio.HDF5Source(path, chunk_memory=rows.nbytes // 2)
        loader = safeio.Loader(source, 16, shuffle=True, shard=(rank, 6), threads=1)
        before = bytes_read()
        shares.append(own_positions(loader))
        read += bytes_read() - before
    assert sorted(position for share in shares for position in share) == list(range(4096))
    assert read < 1.25 * path.stat().st_size  # Each also reads the whole index of chunks.
    assert all(np.mean(np.diff(share) == 1) < 0.05 for share in shares)


def test_auto_is_the_whole_data_in_a_lone_process(source, monkeypatch):
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    assert own_positions(make_loader(source, shard="auto")) == list(range(23))
    monkeypatch.setenv("WORLD_SIZE", "2")
    loader = make_loader(source, shard="auto")
    with pytest.raises(safeio.ConfigError, match="init_process_group"):
        iter(loader)


def test_auto_warns_once_when_a_task_of_srun_trains_on_with_no_group(source, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    loader = make_loader(source, shard="auto")
    list(loader)
    with pytest.warns(safeio.DataWarning, match="one of 4 tasks"):
        list(loader)
    list(loader)


def test_the_seed_is_zero_without_torch(source, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    assert contents(make_loader(source, seed=None)) == contents(make_loader(source, seed=0))


@pytest.mark.parametrize(
    "shard", ["Auto", "01", 2, True, False, (), (0,), (0, 1, 2), (2, 2), (-1, 2), (0, 0), (0.0, 2)]
)
def test_a_bad_shard_is_refused(source, shard):
    with pytest.raises(safeio.ConfigError, match="shard"):
        make_loader(source, shard=shard)


@pytest.mark.parametrize("sampler", [[3, 3, 22, 0, 1], np.array([5, 1], np.uint8), range(9), []])
def test_a_sampler_gives_the_order(source, sampler):
    loader = make_loader(source, sampler=sampler)
    assert own_positions(loader) == list(sampler)
    assert len(loader) == -(-len(sampler) // 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": iter([1])}, "with a len"),
        ({"sampler": 5}, "with a len"),
        ({"sampler": "random"}, "with a len"),
        ({"sampler": [[0, 1], [2]]}, "BatchSampler"),
        ({"sampler": np.ones(23, bool)}, "mask"),
        ({"sampler": [0.5]}, "whole-number"),
        ({"sampler": [23]}, "position 23 is outside"),
        ({"sampler": [-1]}, "position -1 is outside"),
        ({"sampler": [0], "shuffle": True}, "cannot go with shuffle"),
        ({"sampler": [0], "shard": "auto"}, "cannot go with shard"),
    ],
)
def test_a_bad_sampler_is_refused(source, options, message):
    with pytest.raises(safeio.ConfigError, match=message):
        iter(make_loader(source, **options))


class Ranked(list):
    rank = 0


def test_each_ranks_sampler_gets_random_choices_of_its_own(source, monkeypatch):
    def crops(loader):
        return [image.tobytes() for batch in loader for image in batch["data"]]

    def on_rank(rank, action):
        group = SimpleNamespace(get_rank=lambda: rank, get_world_size=lambda: 3)
        with monkeypatch.context() as patch:
            patch.setattr("safeio._loading.distributed._process_group", lambda: group)
            return action()

    same = [5] * 12
    alone = crops(make_loader(source, sampler=same))
    ranks = [on_rank(r, lambda: crops(make_loader(source, sampler=same))) for r in range(3)]
    assert ranks[0] == alone
    assert all(len(set(row)) == 3 for row in zip(*ranks, strict=True))
    # A spawned worker has no process group.
    pickled = on_rank(2, lambda: pickle.dumps(make_loader(source, sampler=same)))
    assert crops(pickle.loads(pickled)) == ranks[2]
    # Ranks that split one model give their samplers one rank.
    assert on_rank(2, lambda: crops(make_loader(source, sampler=Ranked(same)))) == alone
