from itertools import islice

import pytest

import safeio
from safeio import transforms as T
from support.batches import NORMALIZED, contents, make_loader, small_source
from support.data import run_python

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")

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


def test_a_consumer_that_never_synchronises_holds_few_batches(source):
    loader = make_loader(source, 2, transforms=[T.Resize((1024, 1024))], device="cuda")
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    before = torch.cuda.memory_reserved()
    for images, _ in loader:
        torch.cuda._sleep(CYCLES)
        size = images.nbytes
    # Of 32 batches. torch reserves 20 MiB at a time for these.
    assert torch.cuda.memory_reserved() - before < 12 * size


def test_closing_unpins_and_a_later_iterator_pins_again(source):
    loader, plain = make_loader(source, device="cuda", prefetch=1), make_loader(source)
    for _ in range(2):
        assert contents(islice(loader, 2)) == contents(islice(plain, 2))
        buffers = list(map(torch.from_numpy, loader._delivery._uploader._pinned))
        assert [buffer.nbytes for buffer in buffers] == [4 * 3 * 10 * 14] * 3 + [4 * 8] * 3
        assert all(buffer.is_pinned() for buffer in buffers)
        loader.close()
        assert not any(buffer.is_pinned() for buffer in buffers)


def in_a_fresh_process(code, source):
    start = """
        import os, sys, torch, safeio
        from support.batches import contents, make_loader

        path = sys.argv[1]
        source = safeio.RecordSource(path)

        def fork(action, processes=1):
            torch.multiprocessing.start_processes(action, nprocs=processes, start_method="fork")
    """
    result = run_python(start + code, source._native.locate(0)["path"])
    assert result.returncode == 0, result.stderr


def test_a_rank_that_is_forked_after_the_loader_is_made_can_use_it(source):
    code = """
        loader = make_loader(source, device="cuda")
        fork(lambda rank: list(loader))
    """
    in_a_fresh_process(code, source)


def test_a_child_of_a_feeding_process_is_refused_and_spoils_nothing(source):
    code = """
        import pytest

        loader = make_loader(source, device="cuda")
        batches = iter(loader)
        first = next(batches)
        fork(lambda rank: pytest.raises(safeio.ConfigError, iter, loader))
        assert contents([first, *batches]) == contents(make_loader(source))
    """
    in_a_fresh_process(code, source)


@two_gpus
def test_feeding_the_second_gpu_makes_no_context_on_the_first(source):
    code = """
        with make_loader(source, device="cuda:1") as loader:
            list(loader)
        assert [torch._C._cuda_hasPrimaryContext(gpu) for gpu in (0, 1)] == [False, True]
    """
    in_a_fresh_process(code, source)


@two_gpus
def test_ranks_agree_under_nccl_before_they_have_set_their_gpus(source):
    code = """
        def main(rank):
            store = f"file://{path}.store"
            torch.distributed.init_process_group("nccl", store, world_size=2, rank=rank)
            loader = make_loader(source, shard="auto", device=rank)
            assert not any(map(torch._C._cuda_hasPrimaryContext, (0, 1)))
            assert contents(loader) == contents(make_loader(source, shard=(rank, 2)))

        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        fork(main, 2)
    """
    in_a_fresh_process(code, source)
