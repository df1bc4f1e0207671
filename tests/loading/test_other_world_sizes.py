"""A state resumes on more or fewer ranks."""

import json
import pickle
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_order_properties import options, ranks

import safeio
from support.batches import Counted, contents, make_loader, small_source
from support.engine import own_positions
from support.hdf5 import numbers, write


def resumed_ranks(state, world_size, **options):
    loaders = ranks(world_size, **options)
    for loader in loaders:
        loader.load_state_dict(json.loads(json.dumps(state)))
    return loaders


def take(loaders, count=None):
    """Each rank's own positions, in batches of which all must get as many."""
    taken = [list(islice(iter(loader), count)) for loader in loaders]
    assert len(set(map(len, taken))) == 1
    return [own_positions(batches) for batches in taken]


def joined(shares):
    return [position for share in shares for position in share]


@given(
    options.filter(lambda o: len(o["source"])),
    st.lists(st.tuples(st.integers(1, 6), st.integers(0, 3)), min_size=1, max_size=5),
    st.integers(1, 6),
    st.booleans(),
)
def test_an_epoch_has_each_record_once_however_often_the_world_changes(options, runs, last, first):
    """With `first`, it starts from a state as 0.1.0 wrote them."""
    samples, seen = len(options["source"]), []
    state = start = ranks(1, **options)[0].state_dict()
    if first:
        state = start = {name: state[name] for name in state.keys() - {"kind", "earlier"}}
        state["version"] = 1
    for world_size, count in [*runs, (last, None)]:
        loaders = resumed_ranks(state, world_size, **options)
        if loaders[0].epoch > 0:
            break
        if world_size % 2:
            loaders = pickle.loads(pickle.dumps(loaders))
        seen += joined(take(loaders, count))
        state, ending = loaders[0].state_dict(), world_size
        assert all(loader.state_dict() == state for loader in loaders)
    assert len(seen) == len(set(seen))
    if options["last_batch"] == "drop":
        assert samples - len(seen) < max(ending, world_size) * options["batch_size"]
    else:
        assert len(seen) == samples
    usual, loaders = (resumed_ranks(saved, last, **options) for saved in (start, state))
    for plain, loader in zip(usual, loaders, strict=True):
        plain.set_epoch(1)
        assert (loader.epoch, len(loader), contents(loader)) == (1, len(plain), contents(plain))


@given(options.filter(lambda o: len(o["source"])), st.integers(1, 5), st.integers(1, 5))
def test_the_new_shares_are_the_parts_of_what_the_old_ranks_had_left(options, before, after):
    options = {**options, "last_batch": "partial"}
    old = ranks(before, **options)
    take(old, 1)
    if len(old[0]) > 1 and before != after:
        left = joined(share[options["batch_size"] :] for share in take(ranks(before, **options)))
        expected = [part.tolist() for part in np.array_split(left, after)]
        assert take(resumed_ranks(old[0].state_dict(), after, **options)) == expected


def test_hdf5_that_is_shuffled_by_blocks_stays_in_few_chunks(tmp_path):
    rows = numbers((2048, 64), "u1", most=16)
    path = write(tmp_path / "a.h5", x=(rows, {"chunks": (16, 64), "compression": "gzip"}))
    source = safeio.HDF5Source(path, chunk_memory=rows.nbytes // 8, split_chunks=True)
    assert source._blocks().window <= 256
    options = {"source": source, "batch_size": 16, "shuffle": True, "threads": 1}
    state, seen = ranks(1, **options)[0].state_dict(), []
    for world_size, count in [(2, 10), (3, 7), (1, 5), (4, None)]:
        loaders = resumed_ranks(state, world_size, **options)
        for loader in loaders:
            batches = list(islice(loader, count))
            assert all(np.array_equal(batch["x"], rows[batch.index]) for batch in batches)
            seen.append(own_positions(batches))
        state = loaders[0].state_dict()
        assert len(json.dumps(state)) < 450
    assert sorted(joined(seen)) == list(range(2048))
    assert all(len({position // 16 for position in share}) < 64 for share in seen[-4:])


def test_a_world_that_took_no_batch_leaves_no_trace(tmp_path):
    source = small_source(tmp_path / "a.rec")
    saver, between = (make_loader(source, 2, shuffle=True, shard=(0, size)) for size in (2, 5))
    list(islice(saver, 2))
    between.load_state_dict(saver.state_dict())
    back, unbroken = (make_loader(source, 2, shuffle=True, shard=(1, 2)) for _ in range(2))
    back.load_state_dict(between.state_dict())
    assert contents(back) == contents(unbroken)[2:]


def test_a_loader_with_no_shard_is_a_world_of_one():
    options = {"source": Counted(20), "batch_size": 2}
    old, alone = ranks(2, **options), safeio.Loader(**options)
    take(old, 3)
    alone.load_state_dict(old[0].state_dict())
    assert take([alone], 1) == [[6, 7]]
    assert take(resumed_ranks(alone.state_dict(), 2, **options)) == [[8, 9, 16], [17, 18, 19]]


@pytest.mark.parametrize(
    "earlier", [[3], [[2]], [[0, 1]], [[2, 0]], [[2, 5]], [[2**62, 1]], [["2", 1]], [[1, 1]] * 10]
)
def test_a_damaged_list_of_earlier_worlds_is_refused(earlier):
    loader = safeio.Loader(Counted(20), 2, shard=(0, 2))
    iter(loader)
    with pytest.raises(safeio.ConfigError, match="earlier"):
        loader.load_state_dict({**loader.state_dict(), "earlier": earlier})


def test_another_order_is_noticed_in_what_is_left():
    def make(window, world_size):
        source = Counted(40, np.arange(0, 40, 4), window)
        return safeio.Loader(source, 2, shuffle=True, shard=(0, world_size))

    old, between = make(8, 2), make(8, 3)
    next(iter(old))
    between.load_state_dict(old.state_dict())
    for state in (old.state_dict(), between.state_dict()):
        with pytest.raises(safeio.ConfigError, match="another order"):
            make(12, 3).load_state_dict(state)
