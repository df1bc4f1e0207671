"""Opening, reading and listing URLs, against a server with faults."""

import gzip
import os
import pickle
import socket
import traceback

import fsspec
import numpy as np
import pytest

import safeio
from safeio._storage import files
from safeio._storage.paths import existing_path, existing_paths
from safeio._storage.urls import locate, shown
from safeio.errors import without_secrets
from support.data import run_python
from support.engine import own_positions
from support.http_server import ServerProcess
from support.remote import heavy_rec

DATA = np.random.default_rng(0).bytes(700_000)

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def blob(tmp_path, web):
    (tmp_path / "blob").write_bytes(DATA)
    return files.StoredFile(f"{web.url}/blob")


def test_any_range_is_fetched_exactly(blob, web):
    assert (blob.size, web.count, web.served) == (len(DATA), 1, 4096)
    web.reset()
    ranges = np.random.default_rng(1).integers(4096, 350_000, (20, 2)).tolist()
    for offset, count in ranges:
        assert blob.read_at(offset, count) == DATA[offset : offset + count]
    assert (web.count, web.served) == (20, sum(count for _, count in ranges))
    assert all("if-match" in request.headers for request in web.requests)
    assert blob.read_at(4000, 200) == DATA[4000:4200]
    assert blob.seek(-5, os.SEEK_END) == blob.tell() and blob.read(9) == DATA[-5:]
    assert blob.read() == b""


def test_pyarrow_reads_one_column_through_it(tmp_path, web):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"n": [1, 2], "heavy": [DATA, DATA[::-1]]}), tmp_path / "t")
    table = pq.ParquetFile(files.StoredFile(f"{web.url}/t")).read(["n"])
    assert table["n"].to_pylist() == [1, 2] and web.served < len(DATA) // 4


@pytest.mark.parametrize("size", [0, 1, 4096, 4097])
@pytest.mark.parametrize("ranges", [True, False])
def test_small_objects(tmp_path, web, size, ranges):
    (tmp_path / "small").write_bytes(DATA[:size])
    web.ranges = ranges
    with files.open(f"{web.url}/small") as file:
        assert file.read() == DATA[:size]


def test_a_server_that_ignores_ranges_sends_the_file_once_for_all_reads(tmp_path, web):
    (tmp_path / "blob").write_bytes(DATA)
    web.ranges = False
    blob = files.StoredFile(f"{web.url}/blob")
    offsets = range(5, len(DATA), 50_000)
    read = files.at_once(lambda at: blob.read_at(at, 9000), offsets)
    assert read == [DATA[at : at + 9000] for at in offsets] and web.count == 2


def test_a_server_that_compresses_unasked(tmp_path, web, monkeypatch):
    def send_file(handler, file, asked, fault):
        handler.reply(200, {"Content-Encoding": "gzip"}, gzip.compress(file.read(), 1))

    (tmp_path / "blob").write_bytes(DATA)
    monkeypatch.setattr(web.RequestHandlerClass, "send_file", send_file)
    blob = files.StoredFile(f"{web.url}/blob")
    assert (blob.size, blob.read_at(600_000, 99), web.count) == (len(DATA), DATA[600_000:][:99], 1)


@pytest.mark.parametrize("fault", [429, 500, 503, "drop", "cut", "short"])
def test_faults_are_tried_again_and_then_are_storage_errors(blob, web, fault):
    web.fail(fault, 5)
    assert blob.read_at(9000, 600_000) == DATA[9000:609_000]
    web.fail(fault, 5)
    again = files.StoredFile(f"{web.url}/blob")
    assert again.read() == DATA
    web.fail(fault, 100)
    with pytest.raises(safeio.StorageError, match="tried 8 times") as caught:
        blob.read_at(9000, 100)
    assert caught.value.path == f"{web.url}/blob"


def test_only_a_404_is_a_missing_file(blob, web):
    with pytest.raises(safeio.MissingFileError, match=f"did you mean {web.url}/blob"):
        existing_path("path", f"{web.url}/blobb")
    web.fail(503, 100)
    for look in (files.exists, files.isfile, files.isdir, safeio.RecordSource):
        with pytest.raises(safeio.StorageError, match="503"):
            look(f"{web.url}/other")
    web.reset()
    web.fail(403, 100)
    with pytest.raises(safeio.StorageError, match="credentials"):
        safeio.RecordSource(f"{web.url}/blob")
    assert web.count == 1


def test_nothing_listens():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(safeio.StorageError, match="tried 8 times"):
            safeio.RecordSource(f"http://127.0.0.1:{closed.getsockname()[1]}/a.rec")


@pytest.mark.parametrize("conditions", [True, False])
@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", "size", "gone"])
def test_a_change_is_noticed(tmp_path, web, validator, conditions):
    (path := tmp_path / "blob").write_bytes(DATA)
    web.conditions = conditions
    web.validators = [validator] if validator[0].isupper() else []
    blob = files.StoredFile(f"{web.url}/blob")
    path.write_bytes(DATA[::-1] + b"x" * (validator == "size"))
    os.utime(path, (2e9, 2e9))
    if validator == "gone":
        path.unlink()
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        blob.read_at(9000, 10)


def test_a_source_opened_later_reads_the_new_version(tmp_path, web):
    heavy_rec(tmp_path / "a.rec", 9)
    old = safeio.RecordSource(f"{web.url}/a.rec")
    heavy_rec(tmp_path / "a.rec", 7)
    assert safeio.RecordSource(f"{web.url}/a.rec")[6]["label"] == 6
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        next(iter(safeio.Loader(old, 4, on_error="skip")))


def test_any_other_file_system_of_fsspec(tmp_path):
    memory = fsspec.filesystem("memory")
    heavy_rec(tmp_path / "a.rec", 20)
    memory.put(f"{tmp_path}/", "/set/", recursive=True)
    source = safeio.RecordSource("memory://set")
    assert sorted(own_positions(safeio.Loader(source, 4, shuffle=True))) == [*range(20)]
    memory.pipe("/set/a.rec", (tmp_path / "a.rec").read_bytes()[::-1])
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        source[9]
    memory.rm("/set", recursive=True)
    assert len(safeio.RecordSource((tmp_path / "a.rec").as_uri())) == 20
    with pytest.raises(safeio.ConfigError, match="nosuch"):
        safeio.RecordSource("nosuch://bucket/a.rec")


def test_listing_and_patterns_match_the_disks(tmp_path, web):
    names = ["a/1.tar", "a/b/2.tar", "a/.3.tar", "é #1/4 5.tar", "a/6.txt", "7.tar", "50%/8.tar"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    for pattern in ["*.tar", "*/*.tar", "**/*.tar", "a/[0-6].t*", "a/.*", "*/b/2.tar", "no/*"]:
        found = files.glob(f"{web.url}/{pattern}")
        on_disk = files.glob(f"{tmp_path}/{pattern}")
        assert [u.removeprefix(web.url) for u in found] == [
            p[len(str(tmp_path)) :] for p in on_disk
        ]
        assert list(map(files.getsize, found)) == list(map(os.path.getsize, on_disk))
    assert files.entries(f"{web.url}/a") == files.entries(f"{tmp_path}/a")
    assert files.isdir(f"{web.url}/a") and not files.isdir(f"{web.url}/7.tar")


def test_many_urls_are_opened_at_once_and_only_once(tmp_path):
    for number in range(40):
        (tmp_path / str(number)).write_bytes(bytes(number))
    with ServerProcess(tmp_path, delay=0.2) as server:
        names = existing_paths("path", [f"{server.url}/{number}" for number in range(40)])
        assert [files.StoredFile(name).size for name in names] == [*range(40)]
        assert server.stats()["count"] == 40 and server.stats()["most_at_once"] > 8


def test_secrets_reach_the_server_and_nothing_else(tmp_path, web):
    heavy_rec(tmp_path / "a.rec", 30)
    url = web.url.replace("://", "://me:hush1@") + "/a.rec?sig=hush2%2F&v=1"
    source = safeio.RecordSource(url, storage_options={"headers": {"X-Key": "hush3"}})
    loader = safeio.Loader(source, 4)
    told = [repr(source), repr(loader.state_dict()), str(safeio.check(source).to_dict())]
    assert pickle.loads(pickle.dumps(source))[20]["label"] == 20
    for request in web.requests:
        assert request.query == "sig=hush2%2F&v=1" and request.headers["x-key"] == "hush3"
        assert request.headers["authorization"] == "Basic bWU6aHVzaDE="
    for fault in (403, 404, 503, "drop", "cut"):
        web.fail(fault, 1000)
        for attempt in (lambda: list(loader), lambda: safeio.RecordSource(url)):
            with pytest.raises(safeio.SafeIOError) as caught:
                attempt()
            assert caught.value.path == f"{web.url}/a.rec"
            told += [*traceback.format_exception(caught.value), repr(vars(caught.value))]
    assert f"from {web.url}/a.rec>" in told[0] and "hush" not in "".join(told)


def test_urls_that_differ_only_in_what_is_hidden_stay_apart():
    names = [locate("http://127.0.0.1/get?id=1"), locate("http://127.0.0.1/get?id=2")]
    names += [locate("http://127.0.0.1/get", {"headers": {"a": n}}) for n in "121"]
    assert len(set(names)) == 4 and set(map(shown, names)) == {"http://127.0.0.1/get"}


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("in https://me:p@ss@h/a.jpg?s=1&t=2, line 3", "in https://h/a.jpg, line 3"),
        ("'HTTP://token@h/a?x' fails", "'HTTP://h/a' fails"),
        ("did you mean s3://b/k?", None),
        ("s3://b/train-??.tar and abfs://box@account/a", None),
        ("ftp://me:secret@h/a@b", "ftp://h/a@b"),
        ("http://h/my cat.jpg?sig=1", "http://h/my cat.jpg"),
    ],
)
def test_what_a_message_keeps_of_a_url(text, cleaned):
    assert without_secrets(text) == (cleaned or text)


def test_a_forked_child_reads_and_exits_without_harm_to_its_parent(tmp_path, web):
    heavy_rec(tmp_path / "a.rec", 40)
    code = """
        import os, sys, safeio
        loader = safeio.Loader(safeio.RecordSource(sys.argv[1]), 4, shuffle=True, read_timeout=50)
        batches = iter(loader)
        next(batches)
        if (child := os.fork()) == 0:
            sys.exit(len(list(batches)) != 9 or len(list(loader)) != 10)
        assert os.waitpid(child, 0)[1] == 0
        assert len(list(loader)) == 10
        running = iter(loader)
    """
    done = run_python(code, f"{web.url}/a.rec")
    assert (done.returncode, done.stderr) == (0, "")


def test_without_the_extra():
    code = """
        import sys, safeio
        assert "fsspec" not in sys.modules
        sys.modules["fsspec"] = None
        safeio.RecordSource("http://127.0.0.1:1/a.rec")
    """
    assert "pip install 'safeio-loader[remote]'" in run_python(code).stderr


def test_wrong_options(web):
    with pytest.raises(safeio.ConfigError, match="must be a dictionary"):
        safeio.RecordSource(f"{web.url}/a.rec", storage_options="anon")
    with pytest.raises(safeio.ConfigError, match="anon"):
        safeio.RecordSource(f"{web.url}/a.rec", storage_options={"anon": True})
