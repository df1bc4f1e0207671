"""A Python function between native steps."""

import gc
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.data import encode, picture, write_rec
from support.roles import through

IMAGE = picture(64, 48)


def same(image):
    return image


@pytest.fixture
def source(tmp_path):
    images = [encode(picture(70 + i, 60, i)) for i in range(24)]
    return safeio.RecordSource(write_rec(tmp_path / "a.rec", images))


def epoch(source, transforms, **options):
    return [batch[0] for batch in safeio.Loader(source, 8, transforms=transforms, **options)]


FIXED = [T.Resize(40), T.RandomHorizontalFlip(1), T.Pad(3), T.CenterCrop(30), T.ToTensor()]


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("options", [{}, {"cache": 10**7}, {"threads": 3}])
def test_an_identity_changes_nothing(source, place, options):
    steps = [*FIXED[:place], T.Lambda(same), *FIXED[place:]]
    np.testing.assert_array_equal(epoch(source, steps, **options), epoch(source, FIXED))


def test_it_sees_the_image_at_its_place_and_may_return_any_size_and_strides():
    turn = T.Lambda(lambda image: np.rot90(image)[::2])
    got = through([T.RandomHorizontalFlip(1), turn, T.CenterCrop(10)], image=IMAGE)[0][0]
    wanted = through([T.CenterCrop(10)], image=np.rot90(IMAGE[:, ::-1])[::2])[0][0]
    np.testing.assert_array_equal(got, wanted)
    assert through([turn], 2, image=IMAGE)[0].shape[1:] == np.rot90(IMAGE)[::2].shape


def test_it_may_write_to_its_argument_and_keep_it(source):
    kept = []

    def spoil(image):
        kept.append(image)
        image[:] = 7
        return image

    steps = [T.Views([[T.Lambda(spoil)], []]), T.CenterCrop(8)]
    for spoiled, clean in zip(
        epoch(source, steps, cache=10**7), epoch(source, steps[1:]), strict=True
    ):
        assert (spoiled[0] == 7).all()
        np.testing.assert_array_equal(spoiled[1], clean)
    assert len(kept) == len(source) and all((image == 7).all() for image in kept)


@pytest.mark.parametrize("shared", [[], [T.Resize(50)], [T.CenterCrop(50), T.Lambda(same)]])
def test_in_views(source, shared):
    def views(step):
        each = [[T.Resize((9, 9)), step], [T.CenterCrop(20)], [step, T.Resize((7, 7))]]
        return epoch(source, [*shared, T.RandomHorizontalFlip(1), T.Views(each)])

    for got, wanted in zip(views(T.Lambda(same)), views(T.Identity()), strict=True):
        assert all(map(np.array_equal, got, wanted))


def noisy(image, rng):
    return rng.integers(0, 256, image.shape, np.uint8)


def test_its_generator_is_the_samples_own(source):
    steps = pickle.loads(pickle.dumps([T.CenterCrop(4), T.Lambda(noisy)]))
    first = np.concatenate(epoch(source, steps, seed=1, threads=1))
    assert len({row.tobytes() for row in first}) == len(source)
    np.testing.assert_array_equal(np.concatenate(epoch(source, steps, seed=1, threads=4)), first)
    assert (np.concatenate(epoch(source, steps, seed=2)) != first).mean() > 0.9


def picky(image):
    if image.shape[1] == 75:
        raise KeyError("too wide")
    return image


def test_its_exception_is_a_skippable_error_that_names_the_record(source):
    steps = [T.Lambda(picky), T.CenterCrop(8)]
    with pytest.raises(safeio.DataError, match=r"Lambda\(picky\) raised KeyError") as caught:
        epoch(source, steps)
    assert caught.value.record == 5 and isinstance(caught.value.__cause__, KeyError)
    loader = safeio.Loader(source, 8, transforms=steps, on_error="skip")
    assert [i for batch in loader for i in batch.index] == [i for i in range(24) if i != 5]


@pytest.mark.parametrize(
    ("fn", "words"),
    [
        (lambda image: None, "returned None"),
        (lambda image: image.tolist(), "returned a list"),
        (lambda image: image / 2, "returned float64"),
        (lambda image: image[..., :2], "C = 3"),
        (lambda image: image[:0], r"shape \(0,"),
    ],
)
def test_a_wrong_result(fn, words):
    with pytest.raises(safeio.SchemaError, match=words):
        through([T.Lambda(fn)], image=IMAGE)


def test_other_fields_stay_with_the_image():
    mask = IMAGE[..., 0]
    batch = through([T.Lambda(np.invert), T.RandomCrop(9)], 4, image=IMAGE, mask=mask)
    np.testing.assert_array_equal(batch["mask"], ~batch["image"][..., 0])
    with pytest.raises(safeio.SchemaError, match="the other fields cannot follow"):
        through([T.Lambda(lambda image: image[1:])], image=IMAGE, mask=mask)


def test_it_cannot_follow_a_conversion():
    with pytest.raises(safeio.ConfigError, match="move it before ToTensor"):
        through([T.ToTensor(), T.Lambda(same)], image=IMAGE)


def test_closing_waits_for_no_function(source):
    entered, free = threading.Event(), threading.Event()

    def stuck(image):
        entered.set()
        free.wait()
        return image

    with safeio.Loader(source, 8, transforms=[T.Lambda(stuck), T.CenterCrop(8)]) as loader:
        batches = iter(loader)
        assert entered.wait(60)
    free.set()
    assert list(batches) == []


def test_its_own_thread_may_collect_the_iterator(source):
    dropped, collected = threading.Event(), threading.Event()

    def collect(image):
        dropped.wait()
        gc.collect()
        collected.set()
        return image

    cycle = [iter(safeio.Loader(source, 8, transforms=[T.Lambda(collect), T.CenterCrop(8)]))]
    cycle.append(cycle)
    del cycle
    dropped.set()
    assert collected.wait(60)


def test_fork_and_exit_in_mid_epoch(source):
    code = """if True:
        import os, sys, time, safeio
        from safeio import transforms as T
        steps = [T.Lambda(lambda image: time.sleep(0.01) or image), T.CenterCrop(8)]
        batches = iter(safeio.Loader(safeio.RecordSource(sys.argv[1]), 2, transforms=steps))
        next(batches)
        if (child := os.fork()) == 0:
            sys.exit(len(list(batches)) != 11)
        sys.exit(os.waitpid(child, 0)[1])
    """
    command = [sys.executable, "-W", "ignore", "-c", code, source._native.locate(0)["path"]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
