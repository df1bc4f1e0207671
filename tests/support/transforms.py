"""Runs transforms on arrays, through a loader and through torchvision."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import safeio
from support.data import encode, write_rec


def ours(image, transforms, count=None, **options):
    """An (H, W, C) image after `transforms`; or `count` of them, each with its own draws."""
    with tempfile.TemporaryDirectory() as folder:
        file = encode(image, ".png", cv2.IMWRITE_PNG_COMPRESSION, 0)
        source = safeio.RecordSource(write_rec(Path(folder) / "one.rec", [file], index=False))
        options = {"layout": "NHWC", "channels": image.shape[2], "threads": 1, **options}
        with safeio.Loader(
            source,
            batch_size=count or 1,
            sampler=[0] * (count or 1),
            transforms=transforms,
            **options,
        ) as loader:
            images = next(iter(loader))["data"]
    return images if count else images[0]


def v2():
    return pytest.importorskip("torchvision.transforms.v2")


def theirs(image, transform):
    """An (H, W, C) image after a torchvision transform."""
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def both(image, make, **options):
    """The results of `make(module)`, a list of transforms, from our module and torchvision's."""
    mine = ours(image, make(safeio.transforms), **options)
    reference = theirs(image, v2().Compose(make(v2())))
    assert (mine.shape, mine.dtype) == (reference.shape, reference.dtype)
    return mine, reference


def differences(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b)


def noise(random, width, height, channels=3):
    return random.integers(0, 256, (height, width, channels), np.uint8)
