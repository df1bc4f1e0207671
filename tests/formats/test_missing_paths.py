"""The near-miss search behind every missing path."""

import os

import numpy as np
import pytest

import safeio
from safeio._storage import missing as _missing
from safeio._storage.missing import missing_file

NAMES = [
    "train.rec",
    "train.idx",
    "val.rec",
    "Labels.TXT",
    "img_5.png",
    "img_6.jpg",
    "train_set_small.h5",
    *(f"net_iter_{i}.{kind}.h5" for i in (9000, 10000, 70000) for kind in ("caffemodel", "state")),
]


@pytest.fixture(autouse=True)
def fresh_allowances(monkeypatch):
    monkeypatch.setattr(_missing, "_listed", _missing._Allowance(100_000, 0, 200))
    monkeypatch.setattr(_missing, "_compared", _missing._Allowance(30_000, 0, 8))


@pytest.fixture
def compared(monkeypatch):
    """How many names each search compares."""
    sizes, search = [], _missing.near_names
    monkeypatch.setattr(
        _missing, "near_names", lambda name, names: sizes.append(len(names)) or search(name, names)
    )
    return sizes


@pytest.fixture(params=[0, 300], ids=["small", "crowded"])
def folder(request, tmp_path):
    for name in [*NAMES, *(f"photo_{i}.jpg" for i in range(request.param))]:
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("trian.rec", "train.rec"),
        ("train", "train.idx"),
        ("train.rec ", "train.rec"),
        ("train.recc", "train.rec"),
        ("labels.txt", "Labels.TXT"),
        ("img_5.jpg", "img_5.png"),
        ("img_006.jpg", "img_6.jpg"),
        ("small_train_set.h5", "train_set_small.h5"),
        ("train_small.h5", "train_set_small.h5"),
        ("trainset-small.hdf5", "train_set_small.h5"),
        ("net_10000.state.h5", "net_iter_10000.state.h5"),
        ("net_iter_10000.state", "net_iter_10000.state.h5"),
        ("net_iter_9900.state.h5", "net_iter_9000.state.h5"),
        ("net_iter_7000.caffemodel.h5", "net_iter_70000.caffemodel.h5"),
        ("rtain.rec", "train.rec"),
        ("trian", "train.idx"),
        ("brain.jpg", None),
        ("zebra.wav", None),
        ("zebra.rec", None),
    ],
)
def test_the_likeliest_comes_first(folder, given, meant):
    suggestions = missing_file(str(folder / given)).suggestions
    assert suggestions[:1] == ([str(folder / meant)] if meant else [])


def test_a_slip_in_a_folder_or_in_the_spelling_of_the_path(tmp_path, monkeypatch):
    real = tmp_path / "Data" / "train" / "a.rec"
    real.parent.mkdir(parents=True)
    real.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for given in "data/trian/a.rec", "Data\\train\\a.rec", "~/Data/train/a.rec":
        with pytest.raises(safeio.MissingFileError, match="working directory") as caught:
            safeio.RecordSource(given)
        assert caught.value.suggestions == [str(real)]
        assert caught.value.path == str(tmp_path / given)
    assert "no folder" in missing_file("elsewhere/a.rec").hint


def test_a_link_whose_target_is_gone(tmp_path):
    (tmp_path / "a.rec").symlink_to("/unmounted/a.rec")
    assert "link to /unmounted/a.rec" in missing_file(str(tmp_path / "a.rec")).cause


def test_it_never_raises(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    pieces = [
        "",
        "/",
        ".",
        "..",
        "a",
        "İ",
        "²",
        "٣",
        "\0",
        "\udcff",
        "9" * 5000,
        "x" * 300,
        "~",
        " ",
    ]
    (tmp_path / "a\udcff²9").touch()
    for _ in range(300):
        path = "".join(pieces[i] for i in random.integers(len(pieces), size=3))
        assert all(map(os.path.exists, missing_file(f"{tmp_path}/{path}").suggestions))
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert missing_file("a.rec").path == "a.rec"


def test_the_work_is_bounded_in_a_huge_folder(tmp_path, monkeypatch, compared):
    for i in range(600):
        (tmp_path / f"n{i:05}.JPEG").touch()
    os.utime(tmp_path, (0, 0))
    listings, scandir = [], os.scandir
    monkeypatch.setattr(_missing, "_compared", _missing._Allowance(300, 0, 8))
    monkeypatch.setattr(_missing, "_MOST_ENTRIES", 100)
    monkeypatch.setattr(os, "scandir", lambda path: listings.append(path) or scandir(path))
    for i in range(0, 600, 12):
        suggestions = missing_file(str(tmp_path / f"n{i:05}.jpg")).suggestions
        assert suggestions[0] == str(tmp_path / f"n{i:05}.JPEG")
    assert len(listings) == 1 and compared[:3] == [100] * 3 and max(compared[3:]) == 8


def test_the_work_is_bounded_over_many_folders(tmp_path, monkeypatch, compared):
    for folder, i in np.ndindex(8, 50):
        (tmp_path / str(folder)).mkdir(exist_ok=True)
        (tmp_path / str(folder) / f"{i}.png").touch()
    monkeypatch.setattr(_missing, "_listed", _missing._Allowance(100, 0, 5))
    for folder in range(8):
        assert missing_file(f"{tmp_path}/{folder}/7.jpg").suggestions[0].endswith("/7.png")
    assert compared == [50, 50, 5, 5, 5, 5, 5, 5]
