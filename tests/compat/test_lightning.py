"""The real Lightning: alone, and on two ranks under each of its launchers."""

import importlib.util
from pathlib import Path

import pytest

from support.batches import small_source
from support.ranks import SAMPLES, expected_epochs, joined, positions, reports, run_program

if not importlib.util.find_spec("lightning"):
    pytest.skip("Lightning is not installed", allow_module_level=True)
pytestmark = pytest.mark.timeout(900)

EVERYTHING = list(range(SAMPLES))
launchers = pytest.mark.parametrize("launcher", ["ddp", "slurm"])
orders = pytest.mark.parametrize("order", ["unsharded", "auto", "sampler"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lightning")


@pytest.fixture(scope="module")
def source(folder):
    return small_source(folder / "a.rec", SAMPLES)


@pytest.fixture(scope="module")
def seen(folder, source):
    run_program(Path(__file__).parent / "programs/under_lightning.py", folder)
    return lambda name: reports(folder, name)


def by_epoch(report, loader=0):
    return [[step[1 + loader] for step in report["steps"] if step[0] == n] for n in range(3)]


@pytest.mark.parametrize("order", ["unsharded", "auto"])
def test_lightnings_epochs_are_the_loaders(seen, source, order):
    [run] = seen(order)
    assert by_epoch(run) == expected_epochs(source, None)
    assert run["validated"] == EVERYTHING * 3


def test_lightnings_epochs_reach_a_distributed_sampler(seen):
    from torch.utils.data import DistributedSampler

    sampler = DistributedSampler(EVERYTHING, 1, 0)
    for epoch, traces in enumerate(by_epoch(*seen("sampler"))):
        sampler.set_epoch(epoch)
        assert positions(traces) == list(sampler)


@orders
def test_epochs_that_are_cut_short_move_on(seen, order):
    starts = [epoch[:2] for epoch in by_epoch(*seen(order))]
    assert by_epoch(*seen(f"{order}-short")) == by_epoch(*seen(f"{order}-overfit")) == starts
    assert by_epoch(*seen(f"{order}-short-resumed")) == [[], *starts[1:]]


@orders
@pytest.mark.parametrize(
    ("saved", "done"), [("epoch=0", 8), ("epoch=1", 16), ("step=11", 11), ("step=16", 16)]
)
def test_a_resumed_run_goes_on_as_if_never_stopped(seen, order, saved, done):
    [whole], [resumed] = seen(order), seen(f"{order}-{saved}")
    assert (resumed["steps"], resumed["weight"]) == (whole["steps"][done:], whole["weight"])


def test_true_bfloat16_casts_the_images_of_a_batch(seen):
    assert seen("bf16")[0]["kinds"] == ["Batch", "torch.bfloat16", "torch.int64", 1]


@launchers
def test_two_ranks_see_each_record_once_by_the_seed_of_rank_zero(seen, source, launcher):
    ranks = seen(launcher)
    epochs = [positions(*traces) for traces in zip(*map(by_epoch, ranks), strict=True)]
    assert [sorted(epoch) for epoch in epochs] == [EVERYTHING] * 3
    assert len(set(map(tuple, epochs))) == 3
    assert sorted(joined(rank["validated"] for rank in ranks)) == sorted(EVERYTHING * 3)
    for rank, run in enumerate(ranks):
        expected = expected_epochs(source, (rank, 2))
        assert by_epoch(run) == expected
        assert by_epoch(seen(f"{launcher}-short")[rank]) == [epoch[:2] for epoch in expected]
        beside = seen(f"{launcher}-workers")[rank]
        assert by_epoch(beside, 0) == by_epoch(beside, 1) == expected


@launchers
def test_two_ranks_share_the_cpus(seen, launcher):
    from safeio._base.cpus import cgroup_quotas

    threads = max(min([16, *cgroup_quotas()]) // 2, 1)
    assert [rank["threads"] for rank in seen(launcher)] == [threads] * 2


@launchers
@pytest.mark.parametrize(("saved", "done"), [("epoch=0", 4), ("step=6", 6), ("step=8", 8)])
def test_two_ranks_go_on_as_if_never_stopped(seen, launcher, saved, done):
    for whole, resumed in zip(seen(launcher), seen(f"{launcher}-{saved}"), strict=True):
        assert (resumed["steps"], resumed["weight"]) == (whole["steps"][done:], whole["weight"])


def test_spawned_ranks_take_their_shards_and_resume(seen, source):
    for rank, (whole, run) in enumerate(zip(seen("slurm"), seen("spawn"), strict=True)):
        _, second, third = expected_epochs(source, (rank, 2))
        assert by_epoch(run, 0) == by_epoch(run, 1) == [[], second, third]
        assert run["weight"] == whole["weight"]


@launchers
def test_a_run_resumes_on_more_ranks(seen, source, launcher):
    before = by_epoch(*seen("auto"))[1][:2]
    ranks = [by_epoch(run) for run in seen(f"{launcher}-grown")]
    assert sorted(positions(before, ranks[0][1], ranks[1][1])) == EVERYTHING
    assert [epochs[2] for epochs in ranks] == [expected_epochs(source, (r, 2))[2] for r in (0, 1)]
    for [warning] in seen(f"{launcher}-warnings"):
        assert "epoch 1 was resumed on another number of ranks, and ends 1 batch early" in warning


def test_a_run_resumes_on_fewer_ranks(seen, source):
    _, rest, last = by_epoch(*seen("shrunk"))
    before = [by_epoch(run)[1][:2] for run in seen("slurm")]
    assert sorted(positions(*before, rest)) == EVERYTHING
    assert last == expected_epochs(source, None)[2]
