import pickle
from itertools import islice

import numpy as np
import pytest

import safeio
from support.batches import AUGMENT, contents, make_loader, small_source
from support.engine import own_positions

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler  # noqa: E402

from safeio.torch import Dataset, IterableDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("datasets") / "a.rec")


def in_workers(dataset, context="fork", workers=2, **options):
    options = {"batch_size": None, "multiprocessing_context": context, **options}
    return DataLoader(dataset, num_workers=workers, **options)


def test_a_dataset_applies_its_transforms(source):
    dataset = Dataset(source, np.fliplr, np.negative)
    image, label = dataset[5]
    assert (len(dataset), label) == (23, -5)
    assert np.array_equal(image, source[5]["data"][:, ::-1])
    planes = Dataset(source, image="torch")[5][0]
    assert np.array_equal(planes.permute(1, 2, 0), source[5]["data"])


def test_torchvisions_transforms_get_what_imagefolder_gives(source):
    v1 = pytest.importorskip("torchvision.transforms")
    steps = [v1.CenterCrop(8), v1.PILToTensor()]
    expected = source[3]["data"][6:14, 8:16].transpose(2, 0, 1)
    for transform in (v1.Compose(steps), v1.Compose([v1.ToPILImage(), *steps])):
        assert np.array_equal(Dataset(source, transform)[3][0], expected)
    assert Dataset(source, v1.Compose(steps), channels=1)[3][0].shape == (1, 8, 8)


def test_a_dataset_and_a_bare_source_collate_in_workers(source):
    for dataset in (Dataset(source), source):
        images, labels = map(torch.cat, zip(*in_workers(dataset, batch_size=5), strict=True))
        assert labels.tolist() == list(range(23))
        assert np.array_equal(images, [source[i]["data"] for i in range(23)])


def test_wrong_arguments_point_to_the_right_class(source):
    with pytest.raises(safeio.ConfigError, match="IterableDataset"):
        Dataset(make_loader(source))
    with pytest.raises(safeio.ConfigError, match=r"safeio\.torch\.Dataset"):
        IterableDataset(source)
    for transform in (AUGMENT, AUGMENT[0]):
        with pytest.raises(safeio.ConfigError, match=r"run in safeio\.Loader"):
            Dataset(source, transform)


def test_a_batch_passes_through_a_dataloader_whole(source, monkeypatch):
    expected = contents(make_loader(source, last_batch="pad"))
    for batch_size in (None, 1):
        dataset = IterableDataset(make_loader(source, last_batch="pad"))
        batches = list(DataLoader(dataset, batch_size=batch_size))
        assert torch.is_tensor(batches[0]["data"])
        assert contents(batches) == expected
    with pytest.raises(safeio.ConfigError, match="batch_size=None"):
        list(DataLoader(dataset, batch_size=2))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor + 1)
    pinned = torch.utils.data._utils.pin_memory.pin_memory(batches[-1])
    assert (pinned.pad, pinned["label"].tolist()) == (1, [21, 22, 23, 21])


@pytest.mark.parametrize("shard", [None, (1, 2)])
@pytest.mark.parametrize("persistent", [False, True])
def test_each_pass_through_workers_is_the_loaders_next_epoch(source, persistent, shard):
    options = {"batch_size": 2, "shuffle": True, "shard": shard}
    plain, dataset = make_loader(source, **options), IterableDataset(make_loader(source, **options))
    passes = in_workers(dataset, persistent_workers=persistent)
    assert len(passes) == len(plain)
    for epoch in (None, None, 9, None):
        torch.manual_seed(0)  # So the workers' seeds cannot tell the passes apart.
        if epoch:
            plain.set_epoch(epoch)
            dataset.set_epoch(epoch)
        assert sorted(contents(passes)) == sorted(contents(plain))


def test_a_peek_through_workers_keeps_a_sharded_loaders_epoch(source):
    options = {"batch_size": 1, "shuffle": True, "shard": (0, 2)}
    passes = in_workers(IterableDataset(make_loader(source, **options)))
    next(iter(passes))
    assert sorted(contents(passes)) == sorted(contents(make_loader(source, **options)))


def test_workers_go_on_from_a_loaded_state(source):
    plain, loader = make_loader(source, shuffle=True), make_loader(source, shuffle=True, seed=None)
    passes = in_workers(IterableDataset(loader), workers=3)
    batches = iter(plain)
    list(islice(batches, 4))  # That leaves fewer batches than workers.
    loader.load_state_dict(plain.state_dict())
    assert sorted(contents(passes)) == sorted(contents(batches))
    assert sorted(contents(passes)) == sorted(contents(plain))


@pytest.mark.parametrize("generator", [None, torch.Generator()])
def test_workers_draw_one_order_from_a_random_sampler(source, generator):
    sampler = RandomSampler(range(23), generator=generator)
    passes = in_workers(IterableDataset(make_loader(source, sampler=sampler)))
    first, second = own_positions(passes), own_positions(passes)
    assert sorted(first) == sorted(second) == list(range(23))
    assert first != second


def test_set_epoch_reaches_the_sampler_of_persistent_workers(source):
    sampler = DistributedSampler(range(23), 2, 0)
    dataset = IterableDataset(make_loader(source, sampler=sampler))
    passes = in_workers(dataset, workers=1, persistent_workers=True)
    for epoch in (1, 2):
        dataset.set_epoch(epoch)
        assert own_positions(passes) == list(sampler)


def errors_and_items(loader):
    items, errors, results = iter(loader), [], []
    while True:
        try:
            results.append(next(items))
        except safeio.DecodeError as error:
            errors.append(error)
        except StopIteration:
            return errors, results


def check_error(error, source):
    with pytest.raises(safeio.DecodeError) as direct:
        source[6]
    assert type(error) is safeio.DecodeError
    for field in ("cause", "path", "record", "key", "offset"):
        assert getattr(error, field) == getattr(direct.value, field)
    assert "DataLoader worker process" in error.__notes__[0]
    assert pickle.loads(pickle.dumps(error)).record == 6


def test_an_error_leaves_a_dataset_worker_with_its_fields(tmp_path):
    source = small_source(tmp_path / "a.rec", bad=[6])
    [error], items = errors_and_items(in_workers(Dataset(source)))
    check_error(error, source)
    assert len(items) == 22


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_lose_nothing_after_an_error(tmp_path, context):
    source = small_source(tmp_path / "a.rec", bad=[6])
    plain = make_loader(source, shuffle=True, on_error="skip")
    dataset = IterableDataset(make_loader(source, shuffle=True))
    passes = in_workers(dataset, context, persistent_workers=True)
    for epoch in (0, 5):
        plain.set_epoch(epoch)
        dataset.set_epoch(epoch)
        [error], batches = errors_and_items(passes)
        check_error(error, source)
        assert sorted(contents(batches)) == sorted(contents(plain))


def test_a_dataset_works_in_a_spawned_worker(source):
    batches = in_workers(Dataset(source, np.negative), "spawn", workers=1, batch_size=23)
    [(images, labels)] = batches
    assert labels.tolist() == list(range(23))
    assert np.array_equal(images[4], -source[4]["data"])


def test_an_unpickled_dataset_moves_on_through_its_workers(source):
    plain = make_loader(source, shuffle=True)
    dataset = pickle.loads(pickle.dumps(IterableDataset(make_loader(source, shuffle=True))))
    for epoch in (None, None, 4):
        if epoch:
            plain.set_epoch(epoch)
            dataset.set_epoch(epoch)
        assert contents(in_workers(dataset, workers=1)) == contents(plain)
