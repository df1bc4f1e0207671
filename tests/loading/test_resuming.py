import json
import pickle
import random
import shutil
from itertools import islice

import numpy as np
import pytest

import safeio
from support.batches import contents, make_loader, small_source
from support.engine import own_positions


@pytest.fixture
def source(tmp_path):
    return small_source(tmp_path / "a.rec")


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def resumed(source, state, **options):
    loader = make_loader(source, **options)
    loader.load_state_dict(state)
    return loader


def state_after(loader, batches):
    list(islice(loader, batches))
    return saved(loader)


@pytest.mark.parametrize("seed", range(12))
def test_any_place_resumes_byte_for_byte(tmp_path, seed):
    draw = random.Random(seed)
    count = draw.randint(12, 30)
    source = small_source(tmp_path / "a.rec", count, bad=draw.sample(range(count), seed % 5))
    options = {
        "batch_size": draw.randint(1, 4),
        "shuffle": draw.random() < 0.8,
        "shard": draw.choice([None, (0, 2), (2, 3)]),
        "last_batch": draw.choice(["partial", "drop", "pad"]),
        "on_error": "skip",
    }
    loader, whole, states = make_loader(source, **options), [], []
    for _ in range(2):
        for batch in loader:
            whole += contents([batch])
            states.append(saved(loader))
    whole += contents(loader)
    for done in {len(loader), *draw.sample(range(1, len(states)), min(3, len(states) - 1))}:
        speed = {"threads": draw.randint(1, 4), "prefetch": draw.randint(1, 5)}
        again, rest = resumed(source, states[done - 1], **options, **speed), []
        assert saved(again) == states[done - 1]
        while again.epoch < 3:
            rest += contents(again)
        assert rest == whole[done:]
        assert [e.record for e in again.errors] == [e.record for e in loader.errors]


def test_the_state_is_small(source):
    assert len(json.dumps(state_after(make_loader(source, shuffle=True), 2))) < 400


def test_a_state_from_before_the_first_batch_starts_at_the_beginning(source):
    loader = make_loader(source, shuffle=True)
    loader.set_epoch(5)
    assert contents(resumed(source, saved(loader), shuffle=True)) == contents(loader)


def test_set_epoch_keeps_the_loaded_place_only_in_its_own_epoch(source):
    loader = make_loader(source, shuffle=True)
    first, second = contents(loader), contents(loader)
    state = state_after(make_loader(source, shuffle=True), 2)
    again = resumed(source, state, shuffle=True)
    again.set_epoch(0)
    assert contents(again) == first[2:]
    again.set_epoch(0)
    assert contents(again) == first
    again.load_state_dict(state)
    again.set_epoch(1)
    assert contents(again) == second


def test_the_end_of_an_epoch_repeats_nothing(source):
    loader = make_loader(source, shuffle=True)
    for _ in loader:
        inside = saved(loader)
    after = saved(loader)
    second = contents(loader)
    assert (after["epoch"], after["batch"]) == (1, 0)
    for state in (inside, after):
        assert contents(resumed(source, state, shuffle=True)) == second
    again = resumed(source, inside, shuffle=True)
    again.set_epoch(0)
    assert contents(again) == []
    assert contents(again) == second


def test_a_peek_keeps_a_sharded_loaders_loaded_place(source):
    whole = contents(make_loader(source, shard=(1, 2), shuffle=True))
    state = state_after(make_loader(source, shard=(0, 2), shuffle=True), 2)
    loader = resumed(source, state, shard=(1, 2), shuffle=True)
    next(iter(loader))
    assert contents(loader) == whole[2:]
    assert loader.epoch == 1


def test_the_state_follows_the_iterator_that_was_used_last(source):
    loader = make_loader(source)
    training = iter(loader)
    next(training)
    next(iter(loader))
    next(training)
    assert (saved(loader)["epoch"], saved(loader)["batch"]) == (0, 2)


def test_closing_keeps_the_place(source):
    with make_loader(source, shard=(0, 1)) as loader:
        batches = iter(loader)
        next(batches)
    assert list(batches) == []
    assert (loader.epoch, saved(loader)["batch"]) == (0, 1)


def test_a_raised_error_leaves_its_batch_to_come(tmp_path):
    source = small_source(tmp_path / "a.rec", bad=[5])
    loader = make_loader(source)
    with pytest.raises(safeio.DecodeError):
        list(loader)
    again = resumed(source, saved(loader), on_error="skip")
    assert own_positions(again) == [4, *range(6, 23)]


def test_a_seed_that_was_not_given_comes_from_the_state(source):
    loader = make_loader(source, shuffle=True, seed=2**64 - 1)
    assert contents(resumed(source, saved(loader), shuffle=True, seed=None)) == contents(loader)


def test_data_may_move(source, tmp_path):
    state = state_after(make_loader(source), 2)
    moved = safeio.RecordSource(shutil.copy(tmp_path / "a.rec", tmp_path / "elsewhere.rec"))
    assert contents(resumed(moved, state)) == contents(make_loader(source))[2:]


@pytest.mark.parametrize(
    ("other", "message"),
    [({"count": 24}, "it had 23 samples, but this source has 24"), ({"seed": 1}, "other ones")],
)
def test_other_data_is_refused(source, tmp_path, other, message):
    with pytest.raises(safeio.ConfigError, match=f"different data set.*{message}"):
        resumed(small_source(tmp_path / "b.rec", **other), saved(make_loader(source)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"batch_size": 5}, "batch_size was 4 and is now 5"),
        ({"shuffle": True}, "shuffle was False"),
        ({"seed": 8}, "seed was 7 and is now 8"),
        ({"last_batch": "drop"}, "last_batch was 'partial'"),
        ({"sampler": range(23)}, "sampler"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(source, change, message):
    loader = make_loader(source, **change)
    with pytest.raises(safeio.ConfigError, match=message):
        loader.load_state_dict(state_after(make_loader(source), 2))
    assert contents(loader) == contents(make_loader(source, **change))


def test_damaged_states_are_refused(source):
    good = state_after(make_loader(source, sampler=range(9)), 2)
    states = [None, [], {"loader": good}, {**good, "batch": 4}, {**good, "skipped": [23]}]
    states += [{**good, "order": None}, {**good, "sampler": {"epoch": "x"}}]
    states += [{**good, "earlier": [[2, 1]]}]
    for name in good:
        states += [{**good, name: "x"}, {**good, name: -1}]
        states.append({key: value for key, value in good.items() if key != name})
    for state in states:
        with pytest.raises(safeio.ConfigError):
            resumed(source, state, sampler=range(9))
    with pytest.raises(
        safeio.ConfigError, match="version 3, but this safeio reads up to version 2"
    ):
        resumed(source, {**good, "version": 3})


def test_skipped_records_still_count_towards_the_limit(tmp_path):
    source = small_source(tmp_path / "a.rec", bad=[1, 2, 20])
    options = {"on_error": "skip", "max_errors": 2}
    again = resumed(source, state_after(make_loader(source, **options), 2), **options)
    assert [(type(e), e.record) for e in again.errors] == [(safeio.DecodeError, r) for r in (1, 2)]
    with pytest.raises(safeio.LimitError):
        list(again)


def test_a_repaired_record_no_longer_counts(tmp_path):
    broken = small_source(tmp_path / "a.rec", 100, bad=[1, 2])
    state = state_after(make_loader(broken, on_error="skip"), 1)
    repaired = small_source(tmp_path / "b.rec", 100, bad=[2])
    assert [e.record for e in resumed(repaired, state, on_error="skip").errors] == [2]


class Shuffler:
    def __init__(self, shuffle):
        self.shuffle = shuffle

    def __len__(self):
        return 23

    def __iter__(self):
        positions = list(range(23))
        self.shuffle(positions)
        return iter(positions)


@pytest.mark.parametrize("module", [random, np.random])
def test_a_sampler_on_a_global_generator_resumes_and_leaves_it_alone(source, module):
    module.seed(1)
    expected = module.random()
    module.seed(1)
    loader = make_loader(source, sampler=Shuffler(module.shuffle))
    first, second = contents(loader), contents(loader)
    assert module.random() == expected
    assert first[0][0] != second[0][0]
    state = state_after(make_loader(source, sampler=Shuffler(module.shuffle)), 2)
    again = resumed(source, state, sampler=Shuffler(module.shuffle))
    assert [contents(again), contents(again)] == [first[2:], second]


def test_a_sampler_that_cannot_be_replayed_is_refused(source):
    sampler = Shuffler(random.Random(0).shuffle)
    state = state_after(make_loader(source, sampler=sampler), 2)
    with pytest.raises(safeio.ConfigError, match=r"another order now.*sampler"):
        resumed(source, state, sampler=sampler)


def test_a_pickled_loader_starts_where_the_original_would(source):
    loader = resumed(source, state_after(make_loader(source, shuffle=True), 2), shuffle=True)
    copy = pickle.loads(pickle.dumps(loader))
    assert [contents(copy), contents(copy)] == [contents(loader), contents(loader)]
