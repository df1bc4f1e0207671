"""The memory of batches whose size varies."""

import cv2
import numpy as np
import psutil

import safeio


def squares(sides):
    """One batch for each side, filled with its number."""
    images = [
        cv2.imencode(".png", np.full((side, side, 3), number, np.uint8))[1].tobytes()
        for number, side in enumerate(sides)
    ]
    return safeio.Loader(safeio.TableSource({"data": images}), 1, pad_to=1, threads=2)


def test_batches_that_are_kept_stay_whole_while_others_are_reused():
    random = np.random.default_rng(0)
    sides = np.exp(random.uniform(0, np.log(900), 200)).astype(int).tolist()
    with squares(sides) as loader:
        kept = {n: batch["data"] for n, batch in enumerate(loader) if n % 7 == 0}
    for number, image in kept.items():
        assert np.array_equal(image, np.full((1, 3, sides[number], sides[number]), number))


def test_an_outsized_batch_gives_its_memory_back():
    with squares([4000] + [8] * 60) as loader:
        batches = iter(loader)
        size = next(batches)["data"].nbytes
        before = psutil.Process().memory_info().rss
        for _ in range(50):
            next(batches)
        assert before - psutil.Process().memory_info().rss > 0.9 * size
