"""torchdata's StatefulDataLoader, and what else a DataLoader's workers must find out."""

import json
import multiprocessing
import pickle
from itertools import islice
from types import SimpleNamespace

import pytest

import safeio
from support.batches import contents, make_loader, small_source
from support.engine import own_positions

torch = pytest.importorskip("torch")
stateful = pytest.importorskip("torchdata.stateful_dataloader")
from torch.utils.data import DataLoader, RandomSampler  # noqa: E402

from safeio.torch import IterableDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*fork", "ignore:.*set_vital"
)
WORKERS = {"num_workers": 2, "multiprocessing_context": "fork"}
PERSISTENT = {**WORKERS, "persistent_workers": True}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("torchdata") / "a.rec", 18)


def resumable(loader, **options):
    return stateful.StatefulDataLoader(IterableDataset(loader), batch_size=None, **options)


ORDERS = {
    "unsharded": lambda: {"shuffle": True},
    "sharded": lambda: {"shuffle": True, "shard": (1, 2), "batch_size": 2},
    "sampler": lambda: {
        "sampler": RandomSampler(range(18), generator=torch.Generator().manual_seed(1))
    },
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("workers", [{}, WORKERS, PERSISTENT], ids=["none", "two", "persistent"])
def test_it_gives_the_rest_of_the_saved_epoch_and_then_the_next(source, order, workers):
    """The seed of the loaders that resume is another, so it must come from the state."""
    whole = resumable(make_loader(source, **ORDERS[order]()), **workers)
    list(whole)
    second, states = [], []
    for batch in whole:
        second += contents([batch])
        states.append(pickle.dumps(whole.state_dict()))
    after = pickle.dumps(whole.state_dict())
    third = contents(whole)
    assert len(second) == 5 and second != third
    for state, expected in [
        (states[1], [second[2:], third]),
        (states[-1], [[], third]),
        (after, [third]),
    ]:
        resumed = resumable(make_loader(source, seed=None, **ORDERS[order]()), **workers)
        resumed.load_state_dict(pickle.loads(state))
        assert [contents(resumed) for _ in expected] == expected


@pytest.mark.parametrize("workers", [{}, WORKERS], ids=["none", "two"])
def test_going_back_and_setting_an_epoch_keep_the_states_seed(source, workers):
    plain = make_loader(source, shuffle=True)
    first, second = (sorted(contents(plain)) for _ in range(2))
    saver = resumable(make_loader(source, shuffle=True), **workers)
    taken = contents(islice(saver, 2))
    used = resumable(make_loader(source, shuffle=True, seed=None), **workers)
    list(used), list(used)
    used.load_state_dict(json.loads(json.dumps(saver.state_dict())))
    assert sorted(taken + contents(used)) == first
    assert sorted(contents(used)) == second
    used.dataset.set_epoch(0)
    assert sorted(contents(used)) == first


def test_only_a_state_without_workers_resumes_on_other_ranks(source):
    def resumed(rank, **workers):
        saver, other = (
            resumable(make_loader(source, shard=shard), **workers) for shard in [(0, 2), (rank, 3)]
        )
        next(iter(saver))
        other.load_state_dict(saver.state_dict())
        return own_positions(other)

    assert [resumed(rank) for rank in range(3)] == [[4, 5, 6, 7], [8, 13, 14], [15, 16, 17]]
    with pytest.raises(safeio.ConfigError, match="world_size was 2 and is now 3"):
        resumed(0, **WORKERS)


@pytest.mark.parametrize("workers", [WORKERS, PERSISTENT], ids=["two", "persistent"])
def test_workers_get_the_rest_of_an_epoch_of_another_world(source, workers):
    saver = make_loader(source, 2, shuffle=True, shard=(0, 3))
    next(iter(saver))
    loader, plain = (make_loader(source, 2, shuffle=True, shard=(1, 2)) for _ in range(2))
    passes = DataLoader(IterableDataset(loader), batch_size=None, **workers)
    list(passes)
    for each in (loader, plain):
        each.load_state_dict(saver.state_dict())
    for _ in range(2):
        assert sorted(contents(passes)) == sorted(contents(plain))


def test_workers_yield_what_map_batch_makes_of_tensors(source):
    loader = make_loader(source, map_batch=lambda batch: {"y": batch["label"].float()})
    batches = DataLoader(IterableDataset(loader), batch_size=None, **WORKERS)
    assert sorted(torch.cat([batch["y"] for batch in batches]).tolist()) == list(range(18))


def test_processes_with_one_dataset_count_their_passes_apart(source):
    def rank(dataset):
        dataset = dataset or multiprocessing.reduction.ForkingPickler.loads(sent)
        assert sorted(contents(DataLoader(dataset, batch_size=None, **WORKERS))) == first

    first = sorted(contents(make_loader(source, shuffle=True, shard=(0, 1))))
    dataset = IterableDataset(make_loader(source, shuffle=True, shard=(0, 1)))
    for inherited in (dataset, dataset, None, None):  # As ddp_fork and ddp_spawn hand it on.
        sent = None if inherited else multiprocessing.reduction.ForkingPickler.dumps(dataset)
        process = multiprocessing.get_context("fork").Process(target=rank, args=(inherited,))
        process.start()
        process.join()
        assert process.exitcode == 0
    rank(dataset)


def test_workers_of_ranks_that_have_not_agreed_need_a_seed(source, monkeypatch):
    seeded, unseeded = (
        DataLoader(
            IterableDataset(make_loader(source, shuffle=True, shard="auto", seed=seed)),
            batch_size=None,
            **WORKERS,
        )
        for seed in (7, None)
    )
    group = SimpleNamespace(get_rank=lambda: 1, get_world_size=lambda: 2)
    monkeypatch.setattr("safeio._loading.distributed._process_group", lambda: group)
    expected = contents(make_loader(source, shuffle=True, shard=(1, 2)))
    assert sorted(contents(iter(seeded))) == sorted(expected)
    with pytest.raises(safeio.ConfigError, match="cannot agree on a seed"):
        next(iter(unseeded))
