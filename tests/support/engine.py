"""Short ways to run the engine in tests."""

import numpy as np

import safeio
from safeio import transforms as T
from support.data import encode, write_rec


def flat_images(count, size=(16, 12)):
    """Images whose one colour tells their position, to see whose pixels a row holds."""
    return [
        encode(np.full((size[1], size[0], 3), colour_of(i), np.uint8), ".png") for i in range(count)
    ]


def colour_of(position):
    return (position % 251, position // 251 % 251, 7)


def flat_source(folder, count, bad=(), **options):
    files = [b"junk" if i in bad else file for i, file in enumerate(flat_images(count))]
    return safeio.RecordSource(write_rec(folder / "flat.rec", files), **options)


def assert_rows_are_their_own(batch):
    images, labels = batch
    assert labels.tolist() == batch.index.tolist()
    for image, position in zip(images, batch.index, strict=True):
        assert (colour_of(position) == image.reshape(3, -1).T).all()


def own_positions(batches):
    return [int(i) for batch in batches for i in batch.index[: len(batch.index) - batch.pad]]


def drain(iterator):
    """Every batch and every error, going on after each error."""
    batches, errors = [], []
    while True:
        try:
            batches.append(next(iterator))
        except StopIteration:
            return batches, errors
        except safeio.DataError as error:
            errors.append(error)
            assert len(errors) < 1000


def load_one(folder, file, transforms=(), limits=None, **options):
    """One encoded image through a loader, as (H, W, C)."""
    source = safeio.RecordSource(write_rec(folder / "one.rec", [file]), limits=limits)
    return next(iter(safeio.Loader(source, 1, transforms=transforms, layout="NHWC", **options)))[0][
        0
    ]


def crops_with_references(folder, files, references, size, epochs=3, **options):
    """Pairs of a random crop of each file, and the same crop of its reference pixels.

    The references are stored losslessly, and the same seed draws the same crops from both.
    """
    loaders = [
        safeio.Loader(
            safeio.RecordSource(write_rec(folder / f"{name}.rec", stored)),
            len(stored),
            transforms=[T.RandomCrop(size)],
            threads=1,
            **options,
        )
        for name, stored in (
            ("files", files),
            ("references", [encode(r, ".png") for r in references]),
        )
    ]
    for _ in range(epochs):
        yield tuple(next(iter(loader))[0] for loader in loaders)


def train_recipe(size=32):
    normalise = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return [T.RandomResizedCrop(size), T.RandomHorizontalFlip(), normalise]
