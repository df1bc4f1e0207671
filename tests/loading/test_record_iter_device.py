"""`ImageRecordIter(device=...)`, with a stand-in for the GPU."""

import numpy as np
import pytest
from test_device_feeding import LateLink

import safeio
from safeio._loading import delivery as _delivery
from support.data import encode, picture, write_rec

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("extra", [{}, {"max_random_illumination": 9}, {"dtype": "float16"}])
def test_a_device_gets_the_hosts_batches_over_epochs(tmp_path, monkeypatch, extra):
    link = LateLink()
    monkeypatch.setattr(_delivery, "_open_link", lambda device: link)
    rec = write_rec(tmp_path / "a.rec", [encode(picture(20, 18, seed)) for seed in range(10)])
    keywords = {"path_imgrec": rec, "data_shape": (3, 16, 16), "batch_size": 4, **extra}
    keywords |= {"shuffle": True, "rand_mirror": True, "mean_g": 100, "std_b": 57}
    fed = safeio.ImageRecordIter(device="cuda", **keywords)
    plain = safeio.ImageRecordIter(output="numpy", **keywords)
    for _ in range(3):
        for got, expected in zip(fed, plain, strict=True):
            assert (got.pad, got.index.tolist()) == (expected.pad, expected.index.tolist())
            for tensor, array in zip(
                got.data + got.label, expected.data + expected.label, strict=True
            ):
                np.testing.assert_array_equal(tensor.numpy(), array.asnumpy())
                assert tensor.numpy().dtype == array.dtype
        fed.reset()
        plain.reset()
    assert len(link.received) == 8
