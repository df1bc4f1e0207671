"""What a loader has to do for tables, datasets and views."""

import numpy as np
import pytest
from PIL import Image

import safeio
from safeio import transforms as T
from support.batches import make_loader, small_source
from support.memory import column, shade, shades


@pytest.mark.parametrize("kind", ["table", "dataset", "view"])
@pytest.mark.parametrize("name", ["second", "label"])
def test_a_role_makes_pixels_of_a_column_of_paths(tmp_path, kind, name):
    files = [str(tmp_path / f"{i}.png") for i in range(4)]
    for i, file in enumerate(files):
        Image.new("L", (2, 2), 10 * i).save(file)
    table = {"data": [shade(i) for i in range(4)], name: files}
    source = safeio.TableSource(table)
    if kind == "dataset":
        source = safeio.DatasetSource([{n: table[n][i] for n in table} for i in range(4)])
    elif kind == "view":
        source = safeio.ConcatSource([source.subset([0]), source.subset([1, 2, 3])])
    assert column(safeio.Loader(source, 3), name) == files
    for role, channels, shape in ("mask", 3, (4, 1, 1)), ("image", None, (4, 1, 1, 1)):
        roles = {"data": "image", name: role}
        options = {"roles": roles, "channels": channels, "transforms": [T.CenterCrop(1)]}
        (batch,) = safeio.Loader(source, 4, **options)
        assert (batch[name].shape, batch[name].ravel().tolist()) == (shape, [0, 10, 20, 30])
    (tmp_path / "2.png").unlink()
    loader = safeio.Loader(source, 4, roles={name: "mask"}, on_error="skip")
    assert shades(loader) == [0, 1, 3]
    assert [error.path for error in loader.errors] == [files[2]]


def test_a_views_bad_records_keep_their_own_numbers_through_a_state(tmp_path):
    parts = [small_source(tmp_path / name, 6, bad=[4]) for name in ("a.rec", "b.rec")]
    view = safeio.ConcatSource(parts).subset([10, 0, 4])
    wanted = [(str(tmp_path / name), 4) for name in ("b.rec", "a.rec")]
    loader, resumed = (make_loader(view, on_error="skip") for _ in range(2))
    assert column(loader, "label") == [0]
    resumed.load_state_dict(loader.state_dict())
    batches, raised = iter(make_loader(view)), []
    for _ in wanted:
        with pytest.raises(safeio.DecodeError) as caught:
            next(batches)
        raised.append(caught.value)
    for errors in loader.errors, resumed.errors, raised:
        assert [(error.path, error.record) for error in errors] == wanted


def test_a_dataset_that_augments_at_random_resumes():
    random = np.random.default_rng(0)

    class Noisy(list):
        def __getitem__(self, position):
            return random.random(3), position

    first, second = (safeio.Loader(safeio.DatasetSource(Noisy(range(9))), 3) for _ in range(2))
    batches = iter(first)
    next(batches)
    second.load_state_dict(first.state_dict())
    assert column(second, "label") == list(range(3, 9))
