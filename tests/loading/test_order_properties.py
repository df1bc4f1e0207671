"""What holds for the order, the shards and the states of any loader."""

import json
import pickle
import zlib
from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import safeio
from safeio._compat.mxnet.keywords import Keywords
from safeio._compat.mxnet.passes import Passes
from support.batches import Counted, contents
from support.engine import own_positions

seeds = st.integers(0, 2**64 - 1)
last_batches = st.sampled_from(["partial", "drop", "pad"])


@st.composite
def sources(draw):
    """With or without blocks, of uneven sizes."""
    if draw(st.booleans()):
        return Counted(draw(st.integers(0, 60)))
    sizes = draw(st.lists(st.integers(1, 9), min_size=1, max_size=12))
    return Counted(sum(sizes), np.cumsum([0, *sizes[:-1]]), max(sizes) + draw(st.integers(0, 20)))


options = st.fixed_dictionaries(
    {
        "source": sources(),
        "batch_size": st.integers(1, 9),
        "shuffle": st.sampled_from([True, True, False]),
        "seed": seeds,
        "last_batch": last_batches,
        "threads": st.just(1),
    }
)


def ranks(world_size, **options):
    return [safeio.Loader(shard=(rank, world_size), **options) for rank in range(world_size)]


@given(options, st.integers(1, 5))
def test_ranks_get_each_record_once_in_as_many_batches(options, world_size):
    loaders, samples = ranks(world_size, **options), len(options["source"])
    if samples == 0:
        assert [list(loader) for loader in loaders] == [[]] * world_size
        return
    epochs = [list(loader) for loader in loaders]
    assert {len(batches) for batches in epochs} == {len(loader) for loader in loaders}
    assert len({len(batches) for batches in epochs}) == 1
    shares = [own_positions(batches) for batches in epochs]
    seen = [position for share in shares for position in share]
    assert len(seen) == len(set(seen)) and set(seen) <= set(range(samples))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    lost = samples - len(seen)
    assert (
        lost < world_size * options["batch_size"] if options["last_batch"] == "drop" else not lost
    )
    if options["last_batch"] != "partial":
        assert {len(b.index) for batches in epochs for b in batches} <= {options["batch_size"]}


@given(st.integers(1, 200), st.integers(1, 5), seeds, st.integers(0, 2**40))
def test_shards_are_the_parts_of_numpys_permutation(samples, world_size, seed, epoch):
    key = [seed >> 32, seed % 2**32, epoch >> 32, epoch % 2**32]
    whole = np.random.RandomState(key).permutation(samples)
    loaders = ranks(world_size, source=Counted(samples), batch_size=64, shuffle=True, seed=seed)
    for loader, part in zip(loaders, np.array_split(whole, world_size), strict=True):
        loader.set_epoch(epoch)
        batches = iter(loader)
        assert loader.state_dict()["order"] == zlib.crc32(whole.astype("<i8").tobytes())
        assert own_positions(batches) == part.tolist()


@given(sources().filter(lambda source: source._blocks()), st.integers(1, 5), seeds)
def test_ranks_share_few_blocks_and_keep_within_the_window(source, world_size, seed):
    starts, window = source._blocks()
    touched = 0
    for loader in ranks(world_size, source=source, batch_size=8, shuffle=True, seed=seed):
        blocks = np.searchsorted(starts, own_positions(loader), side="right").tolist()
        touched += len(set(blocks))
        for at in range(len(blocks)):
            live = set(blocks[: at + 1]) & set(blocks[at:])
            assert sum(block in live for block in blocks) <= window
    assert touched <= len(starts) + world_size - 1


@given(options.filter(lambda o: len(o["source"])), st.integers(1, 4), st.data())
def test_a_run_that_is_stopped_again_and_again_has_the_batches_of_a_whole_one(options, size, data):
    """Rank 0 saves, and another rank loads, directly or into a loader that is then pickled."""
    rank = data.draw(st.integers(0, size - 1))

    def make(rank):
        return safeio.Loader(shard=(rank, size) if size > 1 else None, **options)

    plain = make(rank)
    whole = [batch for _ in range(4) for batch in contents(plain)]
    saver, loader, seen = make(0), make(rank), []
    for count in data.draw(st.lists(st.integers(0, len(plain) + 1), max_size=3)):
        list(islice(iter(saver), count))
        seen += contents(islice(iter(loader), count))
        state = json.loads(json.dumps(saver.state_dict()))
        saver, loader = make(0), make(rank)
        saver.load_state_dict(state)
        loader.load_state_dict(state)
        if data.draw(st.booleans()):
            loader = pickle.loads(pickle.dumps(loader))
    while loader.epoch < 4:
        seen += contents(loader)
    assert seen == whole


@given(st.integers(1, 30), st.integers(1, 40), st.booleans(), seeds)
def test_a_record_iterators_epochs_roll_over_without_a_gap(records, batch_size, shuffle, seed):
    keywords = {"num_parts": 1, "part_index": 0, "round_batch": True, "seed_aug": None}
    passes = Passes(
        Keywords(batch_size=batch_size, shuffle=shuffle, seed=seed, **keywords), records
    )
    stream = np.concatenate([passes.epoch(number).order.positions for number in range(8)])
    assert len(stream) % batch_size == 0
    if not shuffle:
        assert stream.tolist() == [i % records for i in range(len(stream))]
    elif batch_size <= records:
        for one in stream[: 8 * records].reshape(8, records):
            assert sorted(one) == list(range(records))
