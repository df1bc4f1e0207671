"""Members, strings, a group for each sample and sparse matrices, against h5py and NumPy."""

import pickle

import h5py
import numpy as np
import pytest

import safeio
from safeio import ConfigError, HDF5Source, SchemaError
from safeio import transforms as T
from support.data import cv2_decode, encode, picture
from support.hdf5 import assert_holds, assert_same, numbers, sequences, write, write_sparse

STORAGE = [{}, {"chunks": True, "compression": "gzip", "shuffle": True}]
WORDS = ["a dog", "", "un café", "猫 "]


def jets(shape, seed=0, align=False):
    hit = [("xy", ">f8", (2,)), ("ok", "?")]
    members = [("pt", "f2"), ("label", ">i4"), ("hits", hit, (3,)), ("a/b", "c8")]
    table = np.zeros(shape, np.dtype(members, align=align))
    for column in (
        table["pt"],
        table["label"],
        table["hits"]["xy"],
        table["hits"]["ok"],
        table["a/b"],
    ):
        column[...] = numbers(column.shape, column.dtype, seed)
    return table


def columns(table):
    return table["pt"], table["label"], table["hits"]["xy"], table["hits"]["ok"], table["a/b"]


@pytest.mark.parametrize("options", STORAGE, ids=str)
@pytest.mark.parametrize("shape", [(30,), (30, 4)], ids=str)
def test_members(tmp_path, shape, options):
    table = jets(shape)
    source = HDF5Source(write(tmp_path / "a.h5", jets=(table, options)))
    assert source.fields == ("jets/pt", "jets/label", "jets/hits/xy", "jets/hits/ok", "jets/a/b")
    assert_holds(source, *columns(table))
    assert len(source._rows.blocks_read()) == 1  # They share their chunks.


def test_members_of_files_that_lay_them_out_differently(tmp_path):
    tables = jets(9), jets(7, 1, align=True)
    files = [write(tmp_path / f"{i}.h5", jets=t, x=t["pt"]) for i, t in enumerate(tables)]
    assert HDF5Source(files).fields == ("x",)
    label, x = (np.concatenate([t[name] for t in tables]) for name in ("label", "pt"))
    assert_holds(HDF5Source(files, {"y": "jets/label", "x": "x"}), label, x)
    with pytest.raises(SchemaError, match="did you mean 'jets/label'"):
        HDF5Source(files, "jets/lable")
    with pytest.raises(SchemaError, match="name its members: 'jets/pt'"):
        HDF5Source(files, "jets")


def test_sequences_in_records_and_records_in_sequences(tmp_path):
    pair = np.dtype([("x", "f4"), ("n", "i2")])
    hits = [np.array([(i, j) for j in range(i + 1)], pair) for i in range(4)]
    events = np.zeros(4, [("id", "u1"), ("energy", h5py.vlen_dtype("f4")), ("name", "S4")])
    events["energy"], events["name"] = sequences([h["x"].copy() for h in hits], "f4"), b"ab"
    path = write(tmp_path / "a.h5", events=events, hits=sequences(hits, pair))
    energy, name, n = HDF5Source(path, ["events/energy", "events/name", "hits/n"])[2]
    assert (energy.tolist(), name, n.tolist()) == ([2, 2, 2], "ab", [0, 1, 2])


@pytest.mark.parametrize("options", STORAGE, ids=str)
@pytest.mark.parametrize(
    "dtype", [h5py.string_dtype(), h5py.string_dtype("utf-8", 12), "S9"], ids=str
)
def test_strings(tmp_path, dtype, options):
    words = np.array([word.encode() for word in WORDS], dtype)
    pairs = np.stack([words, words[::-1]], 1)
    path = write(tmp_path / "a.h5", x=np.arange(4), word=(words, options), pair=(pairs, options))
    assert HDF5Source(path).fields == ("x",)
    source = pickle.loads(pickle.dumps(HDF5Source(path, ["word", "pair", "x"])))
    assert tuple(source[2]) == (WORDS[2], [WORDS[2], WORDS[1]], 2)
    assert source.read([])["word"] == [] and source.read([3, 0])["word"] == [WORDS[3], WORDS[0]]
    for batch in safeio.Loader(source, 3, shuffle=True):
        assert batch["word"] == [WORDS[i] for i in batch["x"]] and not batch.lengths
        assert batch["pair"] == [[WORDS[i], WORDS[3 - i]] for i in batch["x"]]
    assert HDF5Source(path, "pair", sample_axis=1)[1]["pair"] == WORDS[::-1]


def test_strings_pass_through_torch_and_the_tools(tmp_path):
    torch = pytest.importorskip("torch")
    path = write(tmp_path / "a.h5", word=WORDS, pair=[[word, "b"] for word in WORDS], x=np.ones(4))
    source = HDF5Source(path, ["word", "pair", "x"])
    ((words, pairs, x),) = safeio.Loader(source, 4, output="torch")
    assert words == WORDS and pairs[2] == [WORDS[2], "b"] and isinstance(x, torch.Tensor)
    report = safeio.check(source)
    assert report.ok and not report.warnings


def test_characters_and_bytes(tmp_path):
    letters = np.array([b"ACGT", b"\xe9A"]).view("S1").reshape(2, 4)
    blobs = np.array([b"\0a\0", b"bc\0"], "V3")
    source = HDF5Source(write(tmp_path / "a.h5", letters=letters, raw=blobs))
    assert source[0]["letters"] == "ACGT"
    assert source[1]["letters"].encode(errors="surrogateescape") == b"\xe9A"
    assert source.read([0, 1])["raw"].tobytes() == blobs.tobytes()


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_group_for_each_sample(tmp_path, libver):
    images, names = numbers((30, 8, 8)), [f"patient{i:02}" for i in range(30)]
    for part in range(2):
        with h5py.File(tmp_path / f"{part}.h5", "w", libver=libver) as file:
            file["about"] = np.ones(3)
            for i in range(15 * part, 15 * part + 15):
                file.create_dataset(f"{names[i]}/image", data=images[i], **STORAGE[i % 2])
                file[f"{names[i]}/label"], file[f"{names[i]}/beats"] = i % 2, np.arange(i)
                file[names[i]].attrs.update(site=WORDS[i % 4], age=i + 0.5)
    assert HDF5Source(tmp_path).fields == ("beats", "image", "label")
    source = HDF5Source(tmp_path, {"x": "*/image", "y": "*/label", "age": "*/age"})
    assert_holds(pickle.loads(pickle.dumps(source)), images, np.arange(30) % 2, np.arange(30) + 0.5)
    batch = HDF5Source(tmp_path, ["patient*/beats", "patient*/site"]).read([22, 3])
    assert batch.key == ["22", "03"] and batch["patient*/site"] == WORDS[2:]
    assert batch.lengths["patient*/beats"].tolist() == [22, 3]
    assert_same(batch["patient*/beats"][0], np.arange(22))
    assert source[17].key == names[17] and safeio.check(tmp_path / "0.h5").ok


def test_a_sample_that_lacks_a_field_is_a_bad_record(tmp_path):
    datasets = {f"{kind}/{c}/{i}": [i] for kind in ("in", "out") for c in "ab" for i in range(3)}
    del datasets["out/a/1"]
    source = HDF5Source(write(tmp_path / "a.h5", **datasets), ["in/*/*", "out/*/*"])
    loader = safeio.Loader(source, 6, on_error="skip")
    (batch,) = loader
    assert batch.key == ["a/0", "a/2", "b/0", "b/1", "b/2"]
    assert [(e.record, e.key, e.dataset) for e in loader.errors] == [(1, "a/1", "out/a/1")]


@pytest.mark.parametrize("encoded", [False, True])
def test_images_of_many_sizes_in_a_dataset_each(tmp_path, encoded):
    files = [encode(picture(20 + i, 16 + 2 * i, i), ".png") for i in range(4)]
    images = [cv2_decode(file) for file in files]
    stored = [np.frombuffer(file, "u1") for file in files] if encoded else images
    source = HDF5Source(write(tmp_path / "a.h5", **dict(zip("abcd", stored, strict=True))), "*")
    assert_same(source[3]["*"], images[3])
    ((got,),) = safeio.Loader(source, 4, transforms=[T.CenterCrop(200)], layout="NHWC")
    assert got.sum(axis=(1, 2, 3)).tolist() == [image.sum() for image in images]


def test_groups_that_may_be_either_samples_or_tables(tmp_path):
    alike = {f"run{i}/{name}": np.ones((5, 2)) for i in range(4) for name in "xy"}
    with pytest.warns(safeio.DataWarning, match=r"4 groups is a sample, pass .*'x': '\*/x'"):
        assert len(HDF5Source(write(tmp_path / "a.h5", **alike))) == 5
    path = write(
        tmp_path / "b.h5", **alike, **{"run4/x": np.ones((6, 2)), "run4/y": np.ones((6, 3))}
    )
    with pytest.raises(SchemaError, match="5 groups is a sample"):
        HDF5Source(path)
    with pytest.raises(SchemaError, match=r"'run0/y' is float64 of \(5, 2\), but 'run4/y'"):
        HDF5Source(path, "*/y")
    with pytest.raises(SchemaError, match="no dataset fits '\\*/z'"):
        HDF5Source(path, ["*/x", "*/z"])
    for fields in ["*/x", "run0/y"], "**":
        with pytest.raises(ConfigError, match="stars"):
            HDF5Source(path, fields)


@pytest.mark.parametrize("density", [0, 0.2, 1])
def test_sparse_matlab_matrices_come_dense(tmp_path, density):
    matrix = numbers((17, 5), "f8") * (np.random.default_rng(0).random((17, 5)) < density)
    with h5py.File(tmp_path / "a.mat", "w") as file:
        write_sparse(file, "y", matrix)
    assert_holds(HDF5Source(tmp_path / "a.mat", order="matlab"), matrix)
    assert_holds(HDF5Source(tmp_path / "a.mat", "y", order="c"), matrix.T)
    with pytest.raises(SchemaError, match="part of a sparse MATLAB matrix"):
        HDF5Source(tmp_path / "a.mat", "y/jc")


def test_a_sparse_matrix_whose_parts_disagree(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w") as file:
        write_sparse(file, "y", np.eye(3))
        file["y/ir"][1] = 3
    with pytest.raises(safeio.FormatError, match="sparse MATLAB matrix is damaged"):
        HDF5Source(tmp_path / "a.mat", order="matlab")
