"""Many files, list files, MATLAB's files, the block shuffle, and processes."""

import itertools
import os
import pickle
import shutil

import h5py
import numpy as np
import pytest

import safeio
from safeio import HDF5Source, SchemaError
from safeio._formats.hdf5.headers import describe_file
from support.data import run_python
from support.hdf5 import assert_holds, numbers, write, write_mat

GZIP = {"compression": "gzip", "compression_opts": 1}


def test_files_add_their_rows_however_each_is_stored(tmp_path):
    x, y = numbers((50, 3)), np.arange(50)
    ways = [{}, {"chunks": (4, 2), **GZIP}, {}, {"chunks": (1, 3)}]
    cuts = [0, 11, 30, 30, 50]
    files = [
        write(tmp_path / f"{i}.h5", x=(x[a:b].astype("<>"[i % 2] + "f4"), ways[i]), y=y[a:b])
        for i, (a, b) in enumerate(itertools.pairwise(cuts))
    ]
    assert_holds(HDF5Source(files), x, y)
    assert_holds(HDF5Source(tmp_path, ["y", "/x"]), y, x)

    labels = write(tmp_path / "labels.hdf5", classes=-y)
    source = HDF5Source(files, {"image": "x", "label": (labels, "classes")})
    assert source.fields == ("image", "label")
    assert_holds(pickle.loads(pickle.dumps(source)), x, -y)
    with pytest.raises(SchemaError, match=r"30 in 2 files, but 'classes' .* has 50 in 1"):
        HDF5Source(files[:2], {"image": "x", "label": (labels, "classes")})
    with pytest.raises(SchemaError, match="file of its own"):
        HDF5Source([files[0], labels], ["x", "classes"])


@pytest.mark.parametrize(
    "text",
    [
        b"sub/a.h5\nb c.h5\nsub/a.h5\n",
        b"\xef\xbb\xbfsub/a.h5 \r\n\r\nb c.h5\r\nsub\\a.h5",
        "sub/a.h5\r\n# A note\r\nb c.h5\r\nsub/a.h5".encode("utf-16"),
        b"sub/a.h5\tb.h5 sub/a.h5",
    ],
)
def test_list_files(tmp_path, text):
    (tmp_path / "sub").mkdir()
    for name, value in ("sub/a.h5", 1), ("b c.h5", 2), ("b.h5", 2):
        write(tmp_path / name, x=[value])
    (tmp_path / "list.txt").write_bytes(text)
    assert_holds(HDF5Source(tmp_path / "list.txt"), np.array([1, 2, 1]))


def test_a_list_is_tried_from_the_working_directory_first(tmp_path, monkeypatch):
    (tmp_path / "lists").mkdir()
    for name, value in ("a.h5", 1), ("lists/a.h5", 2), ("lists/part_b.h5", 3):
        write(tmp_path / name, x=[value])
    (tmp_path / "lists/all").write_text("a.h5\npart_b.h5\n")
    monkeypatch.chdir(tmp_path)
    source = HDF5Source("lists/all")
    (tmp_path / "lists/all").write_text("a.h5\n\nb_part.h5\n")
    with pytest.raises(safeio.MissingFileError, match=r"line 3 of .*all names") as caught:
        HDF5Source("lists/all")
    assert caught.value.suggestions[0] == str(tmp_path / "lists/part_b.h5")
    monkeypatch.chdir("/")
    assert_holds(pickle.loads(pickle.dumps(source)), np.array([1, 3]))


def test_text_that_is_no_list(tmp_path):
    (tmp_path / "net.prototxt").write_text('layer { name: "data" }\n')
    with pytest.raises(safeio.MissingFileError, match="taken for a list"):
        HDF5Source(tmp_path / "net.prototxt")


def test_a_forgotten_permute_is_explained_and_can_be_read(tmp_path):
    x, y = numbers((200, 6000), "f8"), np.arange(200.0)
    path = write(tmp_path / "a.h5", new_train_x=x.T, label_train=y)
    with pytest.raises(SchemaError) as caught:
        HDF5Source(path, ["new_train_x", "label_train"])
    for words in "'new_train_x' (6000, 200)", "'label_train' (200,)", "MATLAB reverses the axes":
        assert words in caught.value.cause
    assert 'order="matlab"' in caught.value.hint
    assert "permute(new_train_x, [2 1])" in caught.value.hint
    assert_holds(HDF5Source(path, ["new_train_x", "label_train"], "matlab"), x, y)


def test_a_mat_file_is_read_in_the_one_way_that_fits(tmp_path):
    x, y = numbers((9, 4, 5), "f8"), numbers((9, 1), "f8")
    first = write_mat(tmp_path / "first.mat", x=x, y=y, classes=np.ones((1, 1)))
    assert_holds(HDF5Source(first), x, y)
    last = write_mat(tmp_path / "last.mat", x=x.transpose(1, 2, 0), y=y.T)
    assert_holds(HDF5Source(last), x.transpose(0, 2, 1), y)
    assert_holds(HDF5Source(last, order="matlab", sample_axis=-1), x, y)
    with pytest.raises(SchemaError, match='order="c"'):
        HDF5Source(last, order="matlab")
    with pytest.raises(SchemaError, match=r'"matlab" for 9 samples of .4, 5., or order="c" for 5'):
        HDF5Source(first, "x")
    with pytest.raises(SchemaError, match="disagree"):
        HDF5Source(write_mat(tmp_path / "neither.mat", x=x, y=y[:8]))


def test_matlab_variables_that_only_look_like_numbers(tmp_path):
    path = write_mat(tmp_path / "a.mat", x=np.ones((3, 2)), text=np.ones((1, 3)), none=np.ones(2))
    with h5py.File(path, "r+") as file:
        file["text"].attrs["MATLAB_class"] = np.bytes_("char")
        file["none"].attrs["MATLAB_empty"] = np.uint8(1)
        file["#refs#/a"] = np.ones(7)
    assert HDF5Source(path, order="matlab").fields == ("x",)
    none, text, x = describe_file(str(path))
    assert (none.holds, text.holds, text.dtype) == ("an empty MATLAB array", "MATLAB text", None)
    assert (x.shape, x.layout, x.filters, x.matlab_class) == (
        (2, 3),
        "chunked",
        ("gzip",),
        "double",
    )


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """200 chunks of 64 KiB, with a field whose chunks don't line up with them, and labels."""
    rows = np.arange(6400, dtype="i4")
    return write(
        tmp_path_factory.mktemp("blocks") / "a.h5",
        x=(rows[:, None].repeat(512, 1), {"chunks": (32, 512), **GZIP}),
        y=(rows, {"chunks": (1000,), **GZIP}),
        z=(rows[:, None].repeat(128, 1), {"chunks": (10, 128), **GZIP}),
    )


def epoch(source, **options):
    return np.concatenate([batch.index for batch in safeio.Loader(source, 50, **options)])


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_chunk_is_inflated_about_once_an_epoch(blocks, shuffle):
    source = HDF5Source(blocks, chunk_memory=2**21)
    assert sorted(epoch(source, shuffle=shuffle, threads=1)) == list(range(6400))
    x, y, z = source._rows.blocks_read()
    assert (x, y) == (200, 7) and 640 <= z <= 640 + 200


def test_the_block_shuffle_mixes_well_and_ignores_threads(blocks):
    source = HDF5Source(blocks, ["x", "y"], chunk_memory=2**21)
    order = epoch(source, shuffle=True, threads=1)
    assert min(len(set(batch // 32)) for batch in order.reshape(-1, 50)) >= 15
    assert abs(np.corrcoef(order, np.arange(6400))[0, 1]) < 0.3
    assert (order == epoch(source, shuffle=True, threads=4)).all()
    assert (order != epoch(source, shuffle=True, seed=1)).mean() > 0.99
    shards = [epoch(source, shuffle=True, shard=(rank, 2)) for rank in range(2)]
    assert sorted(np.concatenate(shards)) == list(range(6400))


def test_data_that_fits_is_shuffled_whole_and_inflated_once(blocks, tmp_path):
    source, plain = HDF5Source(blocks, "x"), HDF5Source(write(tmp_path / "a.h5", x=np.ones(6400)))
    for _ in range(2):
        assert (epoch(source, shuffle=True, threads=4) == epoch(plain, shuffle=True)).all()
    assert source._rows.blocks_read() == [200]


def test_read_inflates_each_chunk_once_whatever_the_order(blocks):
    source = HDF5Source(blocks, "x", chunk_memory=2**19)
    indices = np.arange(40) % 20 * 32 + np.arange(40) // 20
    assert (source.read(indices)["x"] == indices[:, None]).all()
    assert source._rows.blocks_read() == [20]


def test_a_budget_below_one_chunk_warns_and_still_loads(blocks):
    with pytest.warns(safeio.DataWarning, match="spans 32 rows.*raise chunk_memory"):
        source = HDF5Source(blocks, "x", chunk_memory=2**16)
    assert (source.read([70, 5, 31])["x"][:, -1] == [70, 5, 31]).all()


def test_memory_stays_within_the_budget_on_a_file_ten_times_larger(tmp_path):
    budget, chunk = 24 * 2**20, numbers((64, 4096), "u1")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = file.create_dataset("x", (64 * 960, 4096), "u1", chunks=chunk.shape, **GZIP)
        x[:64] = chunk
        stored = x.id.read_direct_chunk((0, 0))[1]
        for row in range(64, len(x), 64):
            x.id.write_direct_chunk((row, 0), stored)
    assert (tmp_path / "a.h5").stat().st_size >= 10 * budget
    result = run_python(
        """
        import sys, safeio
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        def run(source, **options):
            loader = safeio.Loader(source, 100, threads=2, prefetch=4, **options)
            return sum(len(batch["x"]) for _ in range(2) for batch in loader)
        run(safeio.HDF5Source(sys.argv[1]), sampler=[0] * 1000)  # Batches, threads, the library.
        before = peak()
        rows = run(safeio.HDF5Source(sys.argv[1], chunk_memory=int(sys.argv[2])), shuffle=True)
        print(rows, peak() - before)
        """,
        tmp_path / "a.h5",
        budget,
    )
    (tmp_path / "a.h5").unlink()
    rows, growth = map(int, result.stdout.split())
    assert rows == 2 * 64 * 960 and budget / 2 < growth <= budget + 2**22, result.stderr


@pytest.mark.parametrize("joined", [False, True], ids=["listed", "virtual"])
def test_more_files_than_descriptors(tmp_path, joined):
    count = 300 if joined else 2000
    write(tmp_path / "0.h5", x=(np.ones((2, 2), "i4"), {"scaleoffset": 0}))
    for i in range(1, count):
        shutil.copy(tmp_path / "0.h5", tmp_path / f"{i}.h5")
    if joined:
        layout = h5py.VirtualLayout((2 * count, 2), "i4")
        for i in range(count):
            layout[2 * i : 2 * i + 2] = h5py.VirtualSource(f"{i}.h5", "x", (2, 2))
        with h5py.File(tmp_path / "all.h5", "w") as file:
            file.create_virtual_dataset("x", layout)
    result = run_python(
        """
        import resource, sys, safeio
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        loader = safeio.Loader(safeio.HDF5Source(sys.argv[1]), 1000, threads=2)
        print(sum(batch["x"].sum() for batch in loader))
        """,
        tmp_path / "all.h5" if joined else tmp_path,
    )
    assert (result.stdout, result.stderr) == (f"{4 * count}\n", "")


def test_forks_while_workers_read(blocks):
    result = run_python(
        """
        import os, signal, sys, safeio
        source = safeio.HDF5Source(sys.argv[1], chunk_memory=2**20)
        def good(batch):
            return all((rows.T == batch.index).all() for rows in batch)
        batches = iter(safeio.Loader(source, 200, shuffle=True, threads=3))
        for batch in batches:
            if (child := os.fork()) == 0:
                signal.alarm(100)
                os._exit(0 if good(next(batches, batch)) and good(source.read([9, 6000])) else 1)
            assert good(batch) and os.waitpid(child, 0)[1] == 0
        left_running = iter(safeio.Loader(source, 200, shuffle=True))
        """,
        blocks,
    )
    assert result.returncode == 0 and "HDF5" not in result.stderr, result.stderr


def test_a_dropped_source_lets_go_of_its_files(tmp_path):
    path = write(tmp_path / "a.h5", x=(np.arange(600), {"chunks": (2,), "scaleoffset": 0}))
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        assert HDF5Source(path).read([599])["x"] == 599
    assert len(os.listdir("/proc/self/fd")) <= before
    write(path, x=[1])
