"""s3:// against a real server."""

import pickle
import traceback

import pytest

import safeio
from safeio._storage import files
from safeio._storage.paths import located
from safeio._storage.urls import shown
from support import cli
from support.batches import contents, make_loader
from support.data import run_python
from support.engine import flat_images, own_positions
from support.http_server import Server
from support.remote import heavy_rec
from support.s3_server import SECRET, s3_bucket
from support.shards import Tars, write_set


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    images = {f"photos/é {i % 3}/{i}+#%41.png": image for i, image in enumerate(flat_images(12))}
    cli.write_files(folder, {**images, "records/empty": b""})
    for name in ("a", "b"):
        heavy_rec(folder / f"records/{name}.rec", 100)
    (folder / "tars").mkdir()
    write_set(Tars, folder / "tars", [9, 4, 7])
    assert cli.run("index", str(folder / "tars/train-0001.tar")).code == 0
    return folder


@pytest.fixture(scope="module")
def bucket(tmp_path_factory, local):
    with s3_bucket(tmp_path_factory.mktemp("server")) as bucket:
        bucket.upload(local)
        yield bucket


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (safeio.RecordSource, "records"),
        (safeio.FolderSource, "photos"),
        (safeio.TarSource, "tars/train-*"),
    ],
)
def test_batches_equal_the_disks(bucket, local, kind, name):
    source = kind(f"{bucket.url}/{name}", storage_options=bucket.options)
    assert contents(make_loader(source)) == contents(make_loader(kind(local / name)))
    assert sorted(own_positions(make_loader(source, shuffle=True))) == [*range(len(source))]
    assert f"from s3://data/{name.rstrip('*')}" in repr(source)


def test_another_process_opens_a_pickle(bucket, tmp_path):
    source = safeio.RecordSource(f"{bucket.url}/records/a.rec", storage_options=bucket.options)
    (tmp_path / "p").write_bytes(pickle.dumps(source.subset([70, 3])))
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[0]['label'])"
    assert run_python(code, tmp_path / "p").stdout == "70\n"


def test_patterns_and_missing_keys(bucket):
    found = files.glob(located("path", f"{bucket.url}/*/?.rec", bucket.options))
    assert list(map(shown, found)) == ["s3://data/records/a.rec", "s3://data/records/b.rec"]
    for name in ("s3://data/records/a.recc", "s3://no-bucket/a.rec"):
        with pytest.raises(safeio.MissingFileError) as caught:
            safeio.RecordSource(name, storage_options=bucket.options)
        assert caught.value.path == name


def test_a_wrong_secret_is_told_without_it_and_spoils_no_other_source(bucket):
    url = f"{bucket.url}/records/a.rec"
    source = safeio.RecordSource(url, storage_options=bucket.options)
    options = bucket.options | {"secret": SECRET * 2}
    with pytest.raises(safeio.StorageError, match="403 SignatureDoesNotMatch") as caught:
        safeio.RecordSource(url, storage_options=options)
    assert "dummy" not in "".join(traceback.format_exception(caught.value))
    assert source[50]["label"] == 50


def test_a_replaced_object_is_noticed(bucket, local):
    data = (local / "records/a.rec").read_bytes()
    bucket.client.pipe("data/changing.rec", data)
    blob = files.StoredFile(located("path", f"{bucket.url}/changing.rec", bucket.options))
    bucket.client.pipe("data/changing.rec", data[::-1])
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        blob.read_at(9000, 10)


def test_a_presigned_url(bucket, local):
    source = safeio.RecordSource(bucket.client.sign("data/records/a.rec"))
    expected = contents(make_loader(safeio.RecordSource(local / "records/a.rec")))
    assert contents(make_loader(source)) == expected and "?" not in repr(source)


def test_the_command(bucket):
    options = [f"--storage-option={k}={v}".replace("'", '"') for k, v in bucket.options.items()]
    report = cli.run("check", f"{bucket.url}/records/a.rec", "--json", *options).json
    assert (report["path"], report["samples"], report["ok"]) == (
        "s3://data/records/a.rec",
        100,
        True,
    )


@pytest.mark.parametrize("fault", [429, 503, "drop", "cut", "short"])
def test_faults_through_the_s3_client(bucket, local, fault):
    with Server(local) as web:
        options = bucket.options | {"endpoint_url": web.url}
        blob = files.StoredFile(located("path", "s3://records/a.rec", options))
        web.fail(fault, 4)
        assert blob.read() == (local / "records/a.rec").read_bytes()
        web.fail(fault, 100)
        with pytest.raises(safeio.StorageError, match="tried 8 times"):
            blob.read_at(9000, 100)
