"""`map_batch`, and what a loader has in common with a DataLoader."""

import inspect
import pickle
import threading
from itertools import islice

import numpy as np
import pytest

import safeio
from support.batches import contents, make_loader, small_source
from support.data import encode, picture, write_rec
from support.engine import own_positions

torch = pytest.importorskip("torch")
from torch.utils import data  # noqa: E402


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("trainers") / "a.rec")


def test_map_batch_gets_finished_batches_in_the_consumers_thread(source):
    def seen(batch):
        return threading.current_thread(), batch["data"].dtype

    loader = make_loader(source, map_batch=seen, output="torch", dtype="bfloat16")
    assert list(loader) == [(threading.current_thread(), torch.bfloat16)] * 6


@pytest.mark.parametrize(("function", "kind"), [(tuple, tuple), (safeio.Batch.as_dict, dict)])
def test_plain_containers_pickle_by_public_names(source, function, kind):
    pickled = pickle.dumps(make_loader(source, map_batch=function))
    assert b"safeio._" not in pickled
    batch = next(iter(pickle.loads(pickled)))
    assert type(batch) is kind
    assert batch[1 if kind is tuple else "label"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("raised", "seen"), [(KeyError, KeyError), (StopIteration, safeio.ConfigError)]
)
def test_a_batch_whose_mapping_fails_is_still_to_come(source, raised, seen):
    failures = [raised]

    def once(batch):
        if batch.index[0] == 4 and failures:
            raise failures.pop()
        return batch

    loader = make_loader(source, map_batch=once)
    batches, got = iter(loader), []
    with pytest.raises(seen):
        got.extend(batches)
    assert loader.state_dict()["batch"] == 1
    assert own_positions([*got, *batches]) == list(range(23))


def test_map_batch_must_be_callable(source):
    with pytest.raises(safeio.ConfigError, match=r"Batch\.as_dict"):
        make_loader(source, map_batch="dict")


def test_a_program_may_still_set_the_names_itself(source):
    loader = make_loader(source)
    assert (loader.dataset, loader.batch_sampler, loader.batch_size) == (source, None, 4)
    loader.dataset, loader.sampler, loader.batch_sampler = "abc"
    copy = pickle.loads(pickle.dumps(loader))
    assert (copy.dataset, copy.sampler, copy.batch_sampler) == ("a", "b", "c")
    assert contents(copy) == contents(make_loader(source))


def random_sampler():
    return data.RandomSampler(range(23), generator=torch.Generator().manual_seed(1))


ORDERS = {
    "unsharded": lambda: {"shuffle": True},
    "sharded": lambda: {"shuffle": True, "shard": (1, 2), "last_batch": "drop"},
    "distributed sampler": lambda: {"sampler": data.DistributedSampler(range(23), 2, 1)},
    "own generator": lambda: {"sampler": random_sampler()},
}


@pytest.fixture(params=ORDERS)
def make(request, source):
    return lambda: make_loader(source, **ORDERS[request.param]())


def epochs_of(loader, count=3):
    return [loader.set_epoch(epoch) or contents(loader) for epoch in range(count)]


def test_the_sampler_lists_the_next_epoch_and_uses_nothing_up(make):
    loader, plain = make(), make()
    for epoch in range(2):
        pickle.loads(pickle.dumps(loader.sampler)).set_epoch(9)
        loader.sampler.set_epoch(epoch)
        plain.set_epoch(epoch)
        listed = list(loader.sampler)
        assert len(listed) == len(loader.sampler)
        assert listed == own_positions(loader) == own_positions(plain)


def test_the_sampler_shows_the_attributes_of_the_one_given(source):
    assert make_loader(source, sampler=random_sampler()).sampler.num_samples == 23
    assert not hasattr(make_loader(source).sampler, "num_samples")


def test_the_samplers_epoch_reaches_an_untouched_iterator_and_no_other(make):
    expected, loader = epochs_of(make()), make()
    earlier, latest = iter(loader), iter(loader)
    loader.sampler.set_epoch(0)
    first = next(latest)
    loader.sampler.set_epoch(1)
    assert contents([first, *latest]) == expected[0]
    assert contents(loader) == expected[1]
    assert contents(earlier) == expected[0]


def test_an_untouched_iterator_does_not_take_the_epoch_from_the_next(make):
    expected, loader = epochs_of(make()), make()
    untouched = iter(loader)
    loader.sampler.set_epoch(0)
    assert (contents(loader), loader.epoch) == (expected[0], 1)
    assert (contents(untouched), loader.epoch) == (expected[0], 1)


def test_a_redirected_iterator_moves_the_loader_on(source):
    loader = make_loader(source, shuffle=True)
    batches = iter(loader)
    loader.sampler.set_epoch(5)
    list(batches)
    assert loader.epoch == 6


@pytest.mark.parametrize("taken", [1, None])
def test_a_loaded_place_survives_untouched_iterators(make, taken):
    expected, saver, loader = epochs_of(make()), make(), make()
    epochs_of(saver, 1)
    saver.set_epoch(1)
    taken = len(list(islice(saver, taken or len(saver))))
    loader.load_state_dict(saver.state_dict())
    iter(loader)
    batches = iter(loader)
    loader.sampler.set_epoch(1)
    assert contents(batches) == expected[1][taken:]
    loader.sampler.set_epoch(2)
    assert contents(loader) == expected[2]


@pytest.mark.parametrize(
    "sampler",
    [
        range(40, 44),
        np.arange(40, 44),
        torch.arange(40, 44),
        {40, 41, 42, 43},
        data.SubsetRandomSampler([40, 41, 42, 43]),
        data.WeightedRandomSampler([0] * 40 + [1] * 4, 4),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_the_image_size_is_that_of_the_samplers_images(tmp_path, sampler):
    files = [encode(picture(side, side)) for side in [16] * 40 + [24] * 4]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    loader = safeio.Loader(source, 4, sampler=sampler)
    for each in (loader, pickle.loads(pickle.dumps(loader))):
        assert [batch["data"].shape for batch in each] == [(4, 3, 24, 24)]


def test_each_of_a_dataloaders_keywords_gets_a_hint(source):
    ours = inspect.signature(safeio.Loader).parameters
    hints = {}
    for keyword in inspect.signature(data.DataLoader.__init__).parameters.keys() - ours - {"self"}:
        with pytest.raises(safeio.ConfigError, match=keyword) as caught:
            safeio.Loader(source, 4, **{keyword: 1})
        hints[keyword] = caught.value.hint
        assert "did you mean" not in hints[keyword]
    assert "device=" in hints["pin_memory"] and "threads" in hints["num_workers"]
    assert 'last_batch="drop"' in hints["drop_last"] and "map_batch" in hints["collate_fn"]


PATHS = [f"/data/photos/class{i % 10}/image{i}.jpg" for i in range(1000)]


@pytest.mark.parametrize("value", [PATHS, tuple(PATHS), [PATHS, []], "".join(PATHS)], ids=type)
def test_no_message_prints_a_thousand_paths(source, value):
    names = inspect.signature(safeio.Loader).parameters.keys() - {"unknown"}
    for name in names:
        with pytest.raises(safeio.SafeIOError) as caught:
            iter(safeio.Loader(**{"source": source, "batch_size": 4, name: value}))
        assert len(str(caught.value)) < 1000, name
    with pytest.raises(safeio.SafeIOError) as caught:
        safeio.FolderSource(value)
    assert len(str(caught.value)) < (1500 if isinstance(value, str) else 1000)  # Place and hint.


def test_the_repr_is_one_short_line(source):
    assert repr(make_loader(source)) == "<Loader: RecordSource of 23 samples, 6 batches of 4>"
    assert repr(make_loader(source, shuffle=True, shard=(1, 6))) == (
        "<Loader: RecordSource of 23 samples, 1 batch of 4, shuffled, rank 1 of 6>"
    )
