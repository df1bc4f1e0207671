"""Users' own datasets, and the threads that call them."""

import collections
import errno
import gc
import io
import pickle
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import safeio
from safeio import DatasetSource
from safeio import transforms as T
from support.batches import contents, make_loader, small_source
from support.data import encode, picture, run_python
from support.memory import column, shade, shades


class Calls:
    def __init__(self, item, length=40):
        self.item, self.length = item, length

    def __len__(self):
        return self.length

    def __getitem__(self, position):
        return self.item(position)


def failing(error):
    def item(position):
        if position == 5:
            raise error
        return shade(position), position

    return DatasetSource(Calls(item, 9))


def test_bytes_give_the_batches_of_a_record_file(tmp_path):
    source = DatasetSource([(encode(picture(24, 20, i)), i) for i in range(23)])
    options = {"shuffle": True, "shard": (1, 2), "last_batch": "pad"}
    wanted = contents(make_loader(small_source(tmp_path / "a.rec"), **options))
    loader = make_loader(source, **options)
    batches = iter(loader)
    assert contents([next(batches)]) == wanted[:1]
    resumed = make_loader(pickle.loads(pickle.dumps(source)), **options)
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) == contents(batches) == wanted[1:]
    assert repr(source) == "<DatasetSource of 23 samples: data, label; from a list>"


def test_a_dict_of_every_type_has_its_image_first():
    import torch

    def item(i):
        values = {"name": f"é{i}", "label": torch.tensor(i), "image": shade(i), "weight": i or 0.5}
        return values | {"boxes": [[0, 0, 1, 1.5]] * (i % 3), "code": np.full(2, i, ">i2")}

    source = DatasetSource(Calls(item, 5))
    assert source.fields == ("image", "name", "label", "weight", "boxes", "code")
    (batch,) = safeio.Loader(source, 5)
    assert shades([batch]) == batch["label"].tolist() == batch["code"][:, 1].tolist() == [*range(5)]
    assert batch["name"] == [f"é{i}" for i in range(5)]
    assert batch["weight"].tolist() == [0.5, 1, 2, 3, 4]
    assert (batch["boxes"].shape, batch.lengths["boxes"].tolist()) == ((5, 2, 4), [0, 1, 2, 0, 1])
    assert source[-1]["name"] == "é4"


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "1", "LA", "CMYK", "YCbCr"])
def test_pil_images_keep_their_pixels(mode):
    images = [Image.fromarray(picture(7 + i, 5, i)).convert(mode) for i in range(3)]
    for sample, image in zip(DatasetSource(images), images, strict=True):
        np.testing.assert_array_equal(sample["data"], image.convert("RGB"))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_arrays_of_many_sizes_with_their_masks(axes):
    images = [picture(6 + 2 * i, 8 + 2 * i, i) for i in range(4)]
    items = [{"x": image.transpose(axes), "y": image[..., 0].astype(int)} for image in images]
    options = {"roles": {"y": "mask"}, "transforms": [T.CenterCrop(4)], "layout": "NHWC"}
    (batch,) = safeio.Loader(DatasetSource(items), 4, **options)
    wanted = np.stack([im[2 + i : 6 + i, 1 + i : 5 + i] for i, im in enumerate(images)])
    np.testing.assert_array_equal(batch["x"], wanted)
    np.testing.assert_array_equal(batch["y"], wanted[..., 0])


def test_an_item_of_another_form_is_a_bad_record():
    odd = {
        1: (np.zeros((6, 5, 3), np.uint8), 0),
        2: (np.zeros((5, 5, 3), np.uint8), 0.5),
        3: (np.zeros((5, 5, 3), np.uint8), None),
        4: None,
    }
    dataset = Calls(lambda i: odd.get(i, (np.zeros((5, 5, 3), np.uint8), 1)), 200)
    loader = safeio.Loader(DatasetSource(dataset), 64, on_error="skip")
    assert len(column(loader, "label")) == 196
    assert [(type(e), e.record) for e in loader.errors] == [(safeio.SchemaError, i) for i in odd]
    wanted = ["(6, 5, 3) in the field 'data'", "0.5 in the field 'label'", "no value", "the fields"]
    assert all(words in error.cause for words, error in zip(wanted, loader.errors, strict=True))
    assert "shapes={'data': (None, None, None)}" in loader.errors[0].hint
    assert DatasetSource(dataset, shapes={"data": (None, None, None)})[1][0].shape == (6, 5, 3)


@pytest.mark.parametrize(
    ("raised", "kind"),
    [
        (KeyError("lost"), safeio.DataError),
        (StopIteration(), safeio.DataError),
        (IndexError("\udcff\x1b"), safeio.DataError),
        (FileNotFoundError(errno.ENOENT, "No such file", "/a/5.png"), safeio.MissingFileError),
    ],
)
def test_an_exception_is_a_chained_bad_record(raised, kind):
    loader = safeio.Loader(failing(raised), 4, on_error="skip")
    assert shades(loader) == [0, 1, 2, 3, 4, 6, 7, 8]
    (error,) = loader.errors
    assert (type(error), error.record, error.__cause__) == (kind, 5, raised)
    assert error.cause.startswith(f"dataset[5] raised {type(raised).__name__}")
    assert error.path == getattr(raised, "filename", None)


def test_a_failure_of_storage_is_never_skipped():
    raised = OSError(errno.EIO, "Input/output error")
    with pytest.raises(safeio.StorageError, match=r"dataset\[5\]") as caught:
        list(safeio.Loader(failing(raised), 4, on_error="skip"))
    assert (caught.value.errno, caught.value.__cause__) == (errno.EIO, raised)


def test_an_image_that_pillow_finds_damaged_is_a_bad_record():
    files = [shade(0), b"junk", encode(picture(64, 64))[:900], shade(3)]
    source = DatasetSource(Calls(lambda i: Image.open(io.BytesIO(files[i])), 4))
    loader = safeio.Loader(source, 4, on_error="skip")
    assert shades(loader) == [0, 3]
    assert [isinstance(error.__cause__, OSError) for error in loader.errors] == [True, True]


def test_a_dataset_with_no_good_item_raises_on_opening():
    with pytest.raises(safeio.DataError, match=r"dataset\[0\] raised ZeroDivision") as caught:
        DatasetSource(Calls(lambda i: 1 / 0))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (iter([1]), "__len__"),
        ("photos", "FolderSource"),
        ({"data": [1]}, "TableSource"),
        ([], "empty"),
        ([(shade(0), {"boxes": 1})], "'label' holds the dict"),
    ],
)
def test_what_is_no_dataset_is_refused(dataset, message):
    with pytest.raises(safeio.SafeIOError, match=message):
        DatasetSource(dataset)


def test_check_takes_a_dataset_that_cannot_be_pickled():
    report = safeio.check(failing(ValueError("no")), classes=8)
    assert (report.format, report.samples) == ("dataset", 9)
    assert [error.record for error in report.problems] == [5, 8]


def test_each_item_is_asked_for_once_on_an_io_thread_that_keeps_its_locals():
    calls, local, made = [], threading.local(), []

    def item(position):
        calls.append((position, Path("/proc/thread-self/comm").read_text().strip()))
        if not hasattr(local, "handle"):
            local.handle = made.append(threading.get_native_id())
        return shade(position % 256) if position != 7 else 1 / 0

    source = DatasetSource(Calls(item, 500), threads=3)
    loader = safeio.Loader(source, 16, transforms=[T.CenterCrop(1)], shuffle=True, on_error="skip")
    del calls[:], made[:]
    assert len(shades(loader)) == 499
    assert collections.Counter(calls) == {(position, "safeio io"): 1 for position in range(500)}
    assert len(made) <= 3


@pytest.mark.parametrize("threads", [None, 1])
def test_calls_that_wait_overlap_unless_that_is_forbidden(threads):
    inside, most = [], []

    def item(position):
        inside.append(position)
        most.append(len(inside))
        time.sleep(0.004)
        inside.pop()
        return shade(position)

    source = DatasetSource(Calls(item, 60), threads=threads)
    loaders = [safeio.Loader(source, 4, threads=1) for _ in range(2)]
    assert shades(batch for batch, _ in zip(*loaders, strict=True)) == list(range(60))
    assert max(most) == 1 if threads else max(most) > 4


def test_a_call_that_hangs_is_a_time_out_and_holds_up_no_close():
    flowing = threading.Event()
    flowing.set()
    source = DatasetSource(Calls(lambda i: flowing.wait() and shade(i)))
    loader = safeio.Loader(source, 4, read_timeout=0.3)
    flowing.clear()
    with pytest.raises(safeio.StorageError, match=r"(?s)not answered.*Calls.__getitem__"):
        next(iter(loader))
    loader.close()
    flowing.set()
    assert shades(safeio.Loader(source, 4)) == list(range(40))


def test_a_dropped_loader_lets_go_of_the_dataset():
    dataset = Calls(shade)
    alive = weakref.ref(dataset)
    for _ in range(20):
        next(iter(safeio.Loader(DatasetSource(dataset), 2, prefetch=1)))
    del dataset
    for _ in range(500):
        if alive() is None:
            break
        gc.collect(0)
        time.sleep(0.01)
    assert alive() is None


PROGRAM = """
    import os, signal, sys, threading, time
    import numpy as np
    import safeio

    class Slow:
        delay = 0.001
        def __len__(self): return 300
        def __getitem__(self, i):
            time.sleep(self.delay)
            return np.full(2, i)

    def total(batches): return sum(int(batch[0][:, 0].sum()) for batch in batches)

    batches = iter(safeio.Loader(safeio.DatasetSource(Slow(), threads=2), 1))
    next(batches)
    if os.fork() == 0:
        print("child", total(batches), flush=True)
        sys.exit()
    print("parent", os.wait()[1], total(batches), flush=True)

    source = safeio.DatasetSource(Slow())
    busy = iter(safeio.Loader(source, 1))
    next(busy)
    stuck = safeio.DatasetSource(Slow())
    stuck.dataset.delay = 1000
    for wait in (lambda: next(iter(safeio.Loader(stuck, 1))), lambda: stuck[0]):
        try:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            wait()
        except KeyboardInterrupt:
            print("interrupted")
    busy = iter(safeio.Loader(source, 1))
    next(busy)
"""


def test_fork_ctrl_c_and_exit_with_calls_under_way():
    result = run_python("    import warnings; warnings.simplefilter('ignore')" + PROGRAM)
    total = sum(range(300))
    assert result.stdout == f"child {total}\nparent 0 {total}\ninterrupted\ninterrupted\n"
    assert (result.returncode, result.stderr) == (0, "")
