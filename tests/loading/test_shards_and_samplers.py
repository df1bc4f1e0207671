import sys
from itertools import islice

import numpy as np
import pytest

import safeio
from support.batches import contents, make_loader, small_source
from support.engine import own_positions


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


def test_auto_is_the_whole_data_in_a_lone_process(source, monkeypatch):
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    assert own_positions(make_loader(source, shard="auto")) == list(range(23))
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(safeio.ConfigError, match="init_process_group"):
        make_loader(source, shard="auto")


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
