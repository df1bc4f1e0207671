"""What each release stored opens, whole, in this one. Never rewrite those files."""

import json

import numpy as np
import pytest

import safeio
from promises.recorded import STORED
from safeio import recordio
from safeio import transforms as T
from safeio._formats.sidecars import read_classes
from support.data import cv2_decode

RELEASES = sorted(file.parent for file in STORED.glob("*/images.rec"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda folder: folder.name)


def test_records_and_their_index(stored):
    source = safeio.RecordSource(stored / "images.rec", stored / "images.idx")
    assert [(sample.key, sample["label"]) for sample in source] == [
        (10 + i, i % 3) for i in range(10)
    ]
    with recordio.MXIndexedRecordIO(stored / "images.idx", stored / "images.rec", "r") as reader:
        for sample in source:
            _, file = recordio.unpack(reader.read_idx(sample.key))
            np.testing.assert_array_equal(sample["data"], cv2_decode(file))


def test_the_mean_image_centres_its_data(stored):
    assert (stored / "mean.bin").exists()
    options = {"data_shape": (3, 12, 16), "batch_size": 10, "output": "numpy"}
    with safeio.ImageRecordIter(
        path_imgrec=stored / "images.rec", mean_img=stored / "mean.bin", **options
    ) as batches:
        images = next(batches).data[0]
    assert images.std() > 10
    np.testing.assert_allclose(images.mean(axis=0), 0, atol=1e-3)


def test_a_loader_state_resumes_to_the_same_bytes(stored):
    transforms = [T.RandomResizedCrop(8), T.RandomHorizontalFlip()]
    source = safeio.RecordSource(stored / "images.rec")
    loader = safeio.Loader(source, 3, shuffle=True, seed=7, transforms=transforms)
    loader.load_state_dict(json.loads((stored / "state.json").read_text()))
    batches = [*loader, *loader]
    with np.load(stored / "resumed.npz") as expected:
        np.testing.assert_array_equal(np.concatenate([b.index for b in batches]), expected["index"])
        np.testing.assert_array_equal(np.concatenate([b[0] for b in batches]), expected["data"])


def test_class_names(stored):
    assert read_classes(str(stored / "packed.rec")) == ["cat", "dög"]
    assert safeio.RecordSource(stored / "packed.rec").labels().tolist() == [0, 1]
