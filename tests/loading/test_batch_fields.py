"""Fields that are lists, of views or of strings, and a batch as other libraries take it apart."""

import dataclasses
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from test_device_feeding import link  # noqa: F401

import safeio
from safeio import transforms as T
from support.batches import NORMALIZED, make_loader, small_source

torch = pytest.importorskip("torch")

VIEWS = T.Views([NORMALIZED, [T.CenterCrop(5)]])
NAMES = ["n0", "n1", "n2", "n3"]


@pytest.fixture
def source(tmp_path):
    def add_names(values, lengths):
        values["name"] = [f"n{label}" for label in values["label"]]

    source = small_source(tmp_path / "a.rec", 6)
    source._finish_batch = add_names
    return source


@pytest.mark.usefixtures("link")
@pytest.mark.parametrize("options", [{}, {"output": "torch"}, {"device": "cuda"}])
def test_strings_and_views_reach_every_output(source, options):
    batch = next(iter(make_loader(source, transforms=VIEWS, **options)))
    assert "name=['n0', 'n1', 'n2', 'n3']" in repr(batch)
    for fields in (batch.as_dict(), batch.to("cpu").as_dict()):
        assert (type(fields), list(fields)) == (dict, ["data", "label", "name"])
        assert [view.shape for view in fields["data"]] == [(4, 3, 10, 14), (4, 3, 5, 5)]
        assert fields["name"] == NAMES


def test_strings_are_not_handed_to_mxnet(source, monkeypatch):
    arrays = SimpleNamespace(from_dlpack=lambda capsule: "converted")
    monkeypatch.setitem(sys.modules, "mxnet", SimpleNamespace(nd=arrays))
    batch = next(iter(make_loader(source, transforms=VIEWS, output="mxnet")))
    assert list(batch) == [["converted"] * 2, "converted", NAMES]


def test_a_batch_survives_the_casts_of_lightning_and_fsdp(source):
    from torch.distributed.utils import _cast_forward_inputs

    apply = pytest.importorskip("lightning_utilities").apply_to_collection
    *_, batch = make_loader(source, transforms=VIEWS, output="torch", last_batch="pad")
    by_lightning = apply(batch, torch.Tensor, lambda t: t.half() if t.is_floating_point() else t)
    (by_fsdp,), _ = _cast_forward_inputs(torch.float16, batch)
    for cast in (by_lightning, by_fsdp):
        views, labels, names = cast
        assert type(cast) is safeio.Batch
        assert [t.dtype for t in (*views, labels)] == [torch.float16, torch.uint8, torch.int64]
        assert (names, cast.pad) == (["n4", "n5", "n4", "n5"], 2)
        np.testing.assert_array_equal(cast.index, [4, 5, 4, 5], strict=True)
    assert batch["data"][0].dtype == torch.float32
    assert dataclasses.replace(batch, pad=0).pad == 0
    assert len({batch, by_fsdp}) == 2
