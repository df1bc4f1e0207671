from itertools import islice

import pytest

import safeio
from safeio import transforms as T
from support.batches import NORMALIZED, contents, make_loader, small_source

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

CYCLES = 50_000_000  # Some tens of milliseconds.


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_source(tmp_path_factory.mktemp("gpu") / "a.rec", 64)


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_gpu_gives_the_bytes_of_the_cpu(source, dtype, layout):
    options = {"transforms": NORMALIZED, "dtype": dtype, "layout": layout, "output": "torch"}
    batches = list(make_loader(source, device="cuda", **options))
    assert all(field.is_cuda for batch in batches for field in batch)
    assert contents(batches) == contents(make_loader(source, **options))


def test_workers_write_into_pinned_memory(source, monkeypatch):
    loader, pinned = make_loader(source, device="cuda"), []
    send = loader._delivery.link.send

    def watched(tensors):
        pinned.extend(tensor.is_pinned() for tensor in tensors)
        return send(tensors)

    monkeypatch.setattr(loader._delivery.link, "send", watched)
    list(loader)
    assert pinned == [True] * 2 * len(loader)


@pytest.mark.parametrize("slow", ["copies", "consumer"])
def test_a_slow_stream_corrupts_nothing(source, slow):
    options = {"transforms": [T.RandomResizedCrop(256)], "prefetch": 1, "output": "torch"}
    loader, seen = make_loader(source, device="cuda", **options), []
    consumer = torch.cuda.Stream()
    with torch.cuda.stream(consumer):
        for images, _ in loader:
            with torch.cuda.stream(loader._delivery.link._stream if slow == "copies" else consumer):
                torch.cuda._sleep(CYCLES)
            seen.append(images.clone())
    torch.cuda.synchronize()
    for images, expected in zip(seen, make_loader(source, **options), strict=True):
        assert torch.equal(images.cpu(), expected["data"])


def test_resuming_on_a_gpu(source):
    loader = make_loader(source, device="cuda", shuffle=True)
    list(islice(loader, 3))
    loader.load_state_dict(loader.state_dict())
    assert contents(loader) == contents(make_loader(source, shuffle=True))[3:]


def test_a_dataloader_pins_a_batch(source):
    from safeio.torch import IterableDataset

    dataset = IterableDataset(make_loader(source))
    batch = next(iter(torch.utils.data.DataLoader(dataset, batch_size=None, pin_memory=True)))
    assert isinstance(batch, safeio.Batch)
    assert all(field.is_pinned() for field in batch)
