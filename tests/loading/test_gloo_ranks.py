"""Three ranks on loopback. They are forked from one interpreter, so torch is imported once."""

import json

import pytest

from support.batches import make_loader, small_source
from support.data import run_python
from support.engine import own_positions

pytest.importorskip("torch")

BAD = [0, 1, 2, 3, 5]  # In the first shard, with its whole first batch.
PROGRAM = """
    import datetime, json, os, pickle, sys, warnings
    import torch, torch.distributed as dist
    import safeio
    from support.batches import make_loader
    from support.engine import own_positions

    def refusal(action):
        try:
            action()
        except safeio.ConfigError as error:
            return str(error)

    def in_step(loader):
        for batch in loader:
            ranks = torch.ones(1)
            dist.all_reduce(ranks)  # As a gradient would be. It fails if a rank has left the loop.
            assert ranks.item() == 3
            yield batch

    def main(rank, folder):
        patience = datetime.timedelta(seconds=100)
        source, seen = safeio.RecordSource(f"{folder}/a.rec"), {}
        torch.manual_seed(100 + rank)
        early = make_loader(source, shard="auto", seed=None, shuffle=True, on_error="skip")
        loaded = make_loader(source, shard="auto", shuffle=True, on_error="skip")
        saver = make_loader(source, shard=(0, 3), shuffle=True, on_error="skip")
        next(iter(saver)), next(iter(early))
        loaded.load_state_dict(saver.state_dict())
        unequal = make_loader(source, 4 + rank, shard="auto")
        seen["lengths"] = [len(early)]

        store = f"file://{folder}/store"
        dist.init_process_group("gloo", store, patience, world_size=3, rank=rank)
        dist.all_gather_object = None  # Under NCCL it would use a GPU.
        seen["lengths"].append(len(early))
        early = pickle.loads(pickle.dumps(early))
        seen["early"] = [own_positions(in_step(early)) for _ in range(2)]
        seen["loaded"] = own_positions(in_step(loaded))
        seen["unequal"] = refusal(lambda: iter(unequal))
        seen["ranks here"] = early._schedule.ranks_here
        options = dict(shard="auto", seed=None, on_error="skip", output="torch")

        loader = make_loader(source, **options)
        batches = list(in_step(loader))
        seen.update(steps=len(batches), ordered=own_positions(batches))
        seen["errors"] = [error.record for error in loader.errors]

        loader = make_loader(source, shuffle=True, **options)
        if rank == 1:
            next(iter(loader))
        seen["shuffled"] = [own_positions(in_step(loader)) for _ in range(2)]

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            unsharded = make_loader(source)
            iter(unsharded), iter(unsharded)
            make_loader(source, shard=(0, 1)), make_loader(source, sampler=[7])
        seen["warnings"] = [str(w.message) for w in caught if w.category is safeio.DataWarning]
        seen["seeds"] = refusal(lambda: make_loader(source, shard="auto", seed=rank // 2))

        sampled = make_loader(source, sampler=torch.utils.data.DistributedSampler(source))
        states = [sampled.state_dict()]
        dist.broadcast_object_list(states)
        seen["state"] = refusal(lambda: sampled.load_state_dict(states[0]))
        with open(f"{folder}/{rank}.json", "w") as file:
            json.dump(seen, file)
        dist.barrier()
        dist.destroy_process_group()

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(main, (sys.argv[1],), nprocs=3, start_method="fork")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gloo")
    source = small_source(folder / "a.rec", 25, bad=BAD)
    result = run_python(PROGRAM, folder, timeout=280)
    assert result.returncode == 0, result.stderr
    return source, [json.loads((folder / f"{rank}.json").read_text()) for rank in range(3)]


def test_ranks_stay_in_step_and_see_every_good_record_once(run):
    _, ranks = run
    assert [rank["steps"] for rank in ranks] == [3, 3, 3]
    assert [rank["errors"] for rank in ranks] == [BAD, [], []]
    assert [i for rank in ranks for i in rank["ordered"]] == [i for i in range(25) if i not in BAD]


def test_ranks_shuffle_by_the_seed_of_rank_zero_despite_a_peek(run):
    source, ranks = run
    alone = make_loader(source, shuffle=True, seed=100, on_error="skip")
    for epoch in range(2):
        assert [i for rank in ranks for i in rank["shuffled"][epoch]] == own_positions(alone)


def test_an_unsharded_loader_warns_once(run):
    for rank in run[1]:
        [warning] = rank["warnings"]
        assert 'one of 3 ranks, but its loader reads all the data: pass shard="auto"' in warning


def test_ranks_that_disagree_all_raise(run):
    for rank in run[1]:
        assert "same seed on every rank, but it is 0 on rank 0 and 1 on rank 2" in rank["seeds"]


def test_a_samplers_state_belongs_to_its_rank(run):
    own, other, _ = (rank["state"] for rank in run[1])
    assert own is None
    assert "sampler's rank was 0 and is now 1" in other


def test_a_loader_that_is_made_before_the_group_joins_it(run):
    source, ranks = run
    for number, rank in enumerate(ranks):
        assert (rank["lengths"], rank["ranks here"]) == ([7, 3], 3)
        assert rank["early"] == rank["shuffled"]
        plain = make_loader(source, shard=(number, 3), shuffle=True, on_error="skip")
        assert rank["loaded"] == own_positions(list(plain)[1:])
        assert "same batch_size on every rank, but it is 4 on rank 0 and 5" in rank["unequal"]
