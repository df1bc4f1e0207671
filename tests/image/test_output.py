"""The pass that mirrors, normalises, converts and transposes into the batch."""

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.data import encode, picture, write_rec


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_values_equal_numpy(instruction_set, tmp_path, channels, layout):
    mean, std = (
        np.array([0.485, 0.456, 0.406, 0.5])[:channels],
        np.array([0.2, 0.3, 900, 1])[:channels],
    )
    for width, height in [(1, 2), (15, 3), (16, 3), (33, 2), (224, 130)]:
        images = np.stack([picture(width, height, seed, channels) for seed in range(3)])
        files = [encode(image, ".png") for image in images]
        source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))

        def load(*transforms, source=source, **options):
            loader = safeio.Loader(
                source, 3, transforms=list(transforms), channels=channels, layout=layout, **options
            )
            batch = next(iter(loader))[0]
            assert batch.flags.c_contiguous
            return batch.transpose(0, 2, 3, 1) if layout == "NCHW" else batch

        flip, normalise = T.RandomHorizontalFlip(1), T.Normalize(mean.tolist(), std.tolist())
        np.testing.assert_array_equal(load(), images, strict=True)
        np.testing.assert_array_equal(load(flip), images[:, :, ::-1])
        np.testing.assert_allclose(load(dtype="float32"), images / 255, rtol=1e-6)
        floats = load(flip, normalise)
        assert floats.dtype == np.float32
        np.testing.assert_allclose(floats, (images[:, :, ::-1] / 255 - mean) / std, atol=1e-6)
        halves = load(flip, normalise, dtype="float16")
        np.testing.assert_array_equal(halves, floats.astype(np.float16), strict=True)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("size", [(3, 3), (9, 17), (21, 16), (130, 224)])
def test_a_last_resize_gives_the_same_floats_as_its_bytes(
    instruction_set, tmp_path, size, antialias
):
    files = [encode(picture(90 + 70 * seed, 200 - 50 * seed, seed), ".png") for seed in range(4)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    flip, larger = T.RandomHorizontalFlip(), (size[0] + 7, size[1] + 9)
    for steps in (
        [T.RandomResizedCrop(size, antialias=antialias), flip],
        [T.Resize(larger, antialias=antialias), flip, T.RandomCrop(size)],
    ):
        levels, floats, halves = (
            next(iter(safeio.Loader(source, 4, transforms=steps, seed=1, dtype=dtype)))[0]
            for dtype in ("uint8", "float32", "float16")
        )
        np.testing.assert_allclose(floats, levels / 255, rtol=1e-6)
        np.testing.assert_array_equal(halves, floats.astype(np.float16), strict=True)


def test_a_mirror_before_other_steps(tmp_path):
    image = picture(41, 30)
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [encode(image, ".png")]))
    mirrored = safeio.RecordSource(write_rec(tmp_path / "b.rec", [encode(image[:, ::-1], ".png")]))
    for later in ([T.CenterCrop(10)], [T.Resize(50), T.CenterCrop(20)], [T.CenterCrop(44)]):
        ours = next(iter(safeio.Loader(source, 1, transforms=[T.RandomHorizontalFlip(1), *later])))
        np.testing.assert_array_equal(
            ours[0], next(iter(safeio.Loader(mirrored, 1, transforms=later)))[0]
        )
