"""For a seed, `ImageIter`, `ImageDetIter` and their augmenters make MXNet's choices."""

import numpy as np
import pytest
from parity import assert_same_epochs, mx, seeded

from support.data import picture
from support.mxnet_inputs import box_labels, write_images

SHAPE = (3, 24, 28)
COLOURS = {
    **{"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.3, "pca_noise": 0.2},
    **{"rand_gray": 0.3, "mean": True, "std": np.array([1.5, 2, 3])},
}
CROPS = {"resize": 30, "rand_crop": True, "rand_mirror": True, "inter_method": 1}
BOXES = CROPS | {"rand_crop": 0.8, "rand_pad": 0.7, "min_object_covered": [0.1, 0.5, 0.9]}


def inputs(folder, kind, labels=None):
    entries = write_images(folder, 10, labels)
    rec, idx, lst = (str(folder / f"all.{end}") for end in ("rec", "idx", "lst"))
    return {
        "entries": {"imglist": entries, "path_root": str(folder), "shuffle": True},
        "list": {"path_imglist": lst, "path_root": str(folder), "shuffle": True},
        "records": {"path_imgrec": rec},
        "indexed": {"path_imgrec": rec, "path_imgidx": idx, "shuffle": True},
        "relabelled": {"path_imgrec": rec, "path_imgidx": idx, "path_imglist": lst},
    }[kind]


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("kind", ["entries", "list", "records", "indexed", "relabelled"])
def test_inputs_and_last_batches(tmp_path, kind, handle):
    keywords = inputs(tmp_path, kind) | CROPS | {"last_batch_handle": handle}
    assert_same_epochs(lambda library: library.image.ImageIter(4, SHAPE, **keywords))


@pytest.mark.parametrize(
    ("keywords", "atol"),
    [
        ({"dtype": "int32", "num_parts": 2, "part_index": 1}, 0),
        (CROPS | {"rand_resize": True}, 0),
        (CROPS | COLOURS, 1e-3),
        ({"resize": 30, "inter_method": 10}, 1),
    ],
)
def test_keywords(tmp_path, keywords, atol):
    keywords = keywords | inputs(tmp_path, "entries", [[i, i + 0.5] for i in range(10)])
    assert_same_epochs(lambda library: library.image.ImageIter(5, SHAPE, 2, **keywords), atol=atol)


@pytest.mark.parametrize(
    ("kind", "keywords"),
    [
        ("records", {"inter_method": 1}),
        ("list", BOXES | {"last_batch_handle": "roll_over"}),
        ("indexed", BOXES | COLOURS),
        ("entries", BOXES | {"aspect_ratio_range": (0.3, 3), "min_eject_coverage": 0.6}),
    ],
)
def test_detection(tmp_path, kind, keywords):
    keywords = keywords | inputs(tmp_path, kind, box_labels(10))
    assert_same_epochs(lambda library: library.image.ImageDetIter(4, SHAPE, **keywords), atol=1e-3)


@pytest.mark.parametrize("name", ["DetRandomCropAug", "DetRandomPadAug"])
def test_frames_of_many_sizes(name):
    objects = np.float32(box_labels(3)[2][3:]).reshape(-1, 6)

    def frames(library):
        augmenter = getattr(library.image, name)(aspect_ratio_range=(0.4, 2.5), max_attempts=4)
        sizes = [(3 + i % 31, 4 + i % 47, 3) for i in range(300)]
        return [augmenter(mx.nd.zeros(size, dtype="uint8"), objects.copy()) for size in sizes]

    for (their_image, theirs), (our_image, ours) in zip(*seeded(frames), strict=True):
        assert our_image.shape == their_image.shape
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_dumps():
    def dumps(library):
        plain = library.image.CreateAugmenter(SHAPE, rand_resize=True, **CROPS, **COLOURS)
        boxes = library.image.CreateDetAugmenter(SHAPE, **BOXES, **COLOURS)
        # MXNet's own mean=True has been through float32.
        return [a.dumps() for a in [library.image.SequentialAug(plain[:-1]), *boxes]]

    theirs, ours = seeded(dumps)
    assert ours == theirs


@pytest.mark.parametrize("zoom", [{}, {"zoom_in": True}, {"zoom_out": True}])
def test_rotation(zoom):
    batch = mx.nd.array([picture(31, 20, seed=i).transpose(2, 0, 1) for i in range(4)])

    def rotate(library):
        angles = mx.nd.array([-170, -20, 90, 33.5])
        return [
            library.image.imrotate(batch, angles, **zoom),
            library.image.random_rotate(batch, (-180, 180), **zoom),
            library.image.random_rotate(batch[0].transpose((0, 2, 1)), (-40, 40), **zoom),
        ]

    for theirs, ours in zip(*seeded(rotate), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), theirs.asnumpy(), atol=0.01)
