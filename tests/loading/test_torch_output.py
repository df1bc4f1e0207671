import json
import sys
from itertools import islice

import numpy as np
import pytest

import safeio
from support.batches import NORMALIZED, contents, make_loader, small_source
from support.engine import own_positions

torch = pytest.importorskip("torch")
data = torch.utils.data


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("output") / "a.rec")


def first(source, **options):
    return next(iter(make_loader(source, **options)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_floats_are_torchs_rounding_of_the_float32_values(source, dtype):
    images, labels = first(source, transforms=NORMALIZED, output="torch", dtype=dtype)
    exact = torch.from_numpy(first(source, transforms=NORMALIZED)["data"])
    assert (images.dtype, labels.dtype) == (dtype, torch.int64)
    assert torch.equal(images, exact.to(dtype))


@pytest.mark.parametrize("options", [{"output": "torch"}, {"device": "cpu"}])
def test_tensors_are_on_the_workers_memory_and_own_it(source, options):
    loader = make_loader(source, prefetch=2, **options)
    lent = []
    safeio._core.lend_buffers(
        loader._engine.pipeline, lambda size: lent.append(np.empty(size, np.uint8)) or lent[-1], 1
    )
    kept = list(loader)
    assert [field.data_ptr() for field in kept[0]] == [array.ctypes.data for array in lent]
    assert kept[0]["data"].dtype == torch.uint8
    del loader, lent[:]
    assert contents(kept) == contents(make_loader(source))


@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_channels_last_has_the_shape_of_nchw(source, output):
    options = {"layout": "channels_last", "output": output, "expect": {"data": (3, 10, 14)}}
    images = torch.as_tensor(first(source, **options)["data"])
    assert images.is_contiguous(memory_format=torch.channels_last)
    assert np.array_equal(images, first(source)["data"])


def test_a_batch_moves_as_a_tensor_does(source):
    moved = first(source).to("meta", non_blocking=True)
    assert [(f.is_meta, f.dtype) for f in moved] == [(True, torch.uint8), (True, torch.int64)]
    assert moved.index.tolist() == [0, 1, 2, 3]


def test_dlpack_shares_a_numpy_batch(source):
    images = first(source)["data"]
    assert torch.from_dlpack(images).data_ptr() == images.ctypes.data


def test_numpy_never_shows_bfloat16_as_integers(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(safeio.ConfigError, match="ml_dtypes"):
        make_loader(source, dtype="bfloat16")


def test_numpy_takes_bfloat16_from_ml_dtypes(source):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    images = first(source, dtype="bfloat16")["data"]
    assert images.dtype == ml_dtypes.bfloat16
    assert np.array_equal(images, first(source, dtype="float32")["data"].astype(images.dtype))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "pytorch"}, "did you mean 'torch'"),
        ({"device": "gpu"}, "device must be"),
        ({"device": "meta"}, "device must be"),
        ({"device": -1}, "device must be"),
        ({"device": 1.5}, "device must be"),
        ({"device": "cpu", "output": "numpy"}, "cannot go with"),
        ({"device": "cuda"}, "no usable GPU|without CUDA"),
        ({"device": 0}, "no usable GPU|without CUDA"),
    ],
)
def test_bad_outputs_and_devices_are_refused(source, monkeypatch, options, message):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(safeio.ConfigError, match=message):
        make_loader(source, **options)


def test_a_missing_torch_is_named(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(safeio.ConfigError, match=r"(?s)needs torch.*safeio-loader\[torch\]"):
        make_loader(source, output="torch")


def test_the_seed_is_torchs_unless_the_shard_is_a_tuple(source):
    torch.manual_seed(123)
    for shard, seed in [(None, 123), ("auto", 123), ((0, 1), 0)]:
        loader = make_loader(source, seed=None, shard=shard)
        assert contents(loader) == contents(make_loader(source, seed=seed))


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


SAMPLERS = {
    "random": lambda g: data.RandomSampler(range(23), generator=g),
    "subset": lambda g: data.SubsetRandomSampler(torch.arange(5, 20), generator=g),
    "weighted": lambda g: data.WeightedRandomSampler([0, 1] * 11 + [0], 30, generator=g),
    "distributed": lambda g: data.DistributedSampler(range(23), 2, 1),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_torchs_samplers_give_their_own_order(source, name):
    loader = make_loader(source, sampler=SAMPLERS[name](generator()))
    reference = SAMPLERS[name](generator())
    for epoch in range(2):
        loader.set_epoch(epoch)
        getattr(reference, "set_epoch", int)(epoch)
        assert own_positions(loader) == list(map(int, reference))


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("done", [2, None])
@pytest.mark.parametrize("name", SAMPLERS)
def test_torchs_samplers_resume(source, name, done, own_generator):
    loader = make_loader(source, sampler=SAMPLERS[name](generator() if own_generator else None))
    loader.set_epoch(3)
    batches = iter(loader)
    list(islice(batches, done))
    state = json.loads(json.dumps(loader.state_dict()))
    expected = contents(batches) + contents(loader)

    torch.manual_seed(99)
    again = make_loader(source, sampler=SAMPLERS[name](generator(5) if own_generator else None))
    again.load_state_dict(state)
    assert (contents(again) if done else []) + contents(again) == expected
    assert torch.equal(torch.rand(3), torch.rand(3, generator=generator(99)))


def test_a_batch_sampler_is_refused(source):
    with pytest.raises(safeio.ConfigError, match="BatchSampler"):
        iter(make_loader(source, sampler=data.BatchSampler(range(23), 4, False)))


def test_a_state_survives_torchs_safe_checkpoints(source, tmp_path):
    loader = make_loader(source)
    next(iter(loader))
    torch.save(loader.state_dict(), tmp_path / "state.pt")
    loader.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    assert own_positions(loader) == list(range(4, 23))
