"""Parquet and CSV files behind URLs."""

import itertools
import pickle
import threading

import pytest

import safeio
from safeio import TableSource
from safeio._formats.table import parquet_file
from support.memory import column, shade, shades
from support.parquet import FIELDS, spoil, write_shards

pytest.importorskip("pyarrow")
pytest.importorskip("aiohttp")

PADDING = 20_000
DATA = 200 * PADDING
CROPPED = {"transforms": [safeio.transforms.CenterCrop(1)], "threads": 2}


@pytest.fixture
def files(tmp_path):
    return write_shards(tmp_path / "set", [[10] * 5] * 4, padding=PADDING)


@pytest.fixture
def url(web, files):
    return f"{web.url}/set/{{000..003}}.parquet"


@pytest.mark.parametrize("name", ["", "*.parquet", "{000..003}.parquet"])
def test_ranks_get_the_disks_batches_and_fetch_each_group_once(web, files, name):
    def epoch(given, rank):
        source = TableSource(given, {"data": "image", "label": "name"}, chunk_memory=DATA // 2)
        loader = safeio.Loader(source, 8, shuffle=True, shard=(rank, 2), **CROPPED)
        loader.state_dict()
        return [(shades([batch]), batch["label"].tolist()) for batch in loader]

    for rank in range(2):
        assert epoch(f"{web.url}/set/{name}", rank) == epoch(files, rank)
    assert DATA < web.served < 1.15 * DATA


def test_groups_and_their_parts_are_fetched_together(web, url, monkeypatch):
    source, meeting = TableSource(url, {"data": "image"}), threading.Barrier(3, timeout=60)
    with monkeypatch.context() as patch:
        patch.setattr(parquet_file, "_LARGEST_REQUEST", 60_000)
        web.reset()
        assert (source[15]["data"].max(), web.count) == (15, 5)  # The footer, and four parts.
    read, calls = parquet_file.ParquetFile.read, itertools.count()

    def once_three_have_come(*arguments):
        if next(calls) < 3:
            meeting.wait()
        return read(*arguments)

    monkeypatch.setattr(parquet_file.ParquetFile, "read", once_three_have_come)
    assert shades(safeio.Loader(source, 8, **CROPPED)) == list(range(200))


def test_a_second_run_with_the_cache_fetches_next_to_nothing(web, url, tmp_path):
    for _ in range(2):
        web.reset()
        source = TableSource(url, FIELDS)
        loader = safeio.Loader(source, 8, shuffle=True, cache_dir=tmp_path / "cache", **CROPPED)
        assert sorted(shades(loader)) == list(range(200))
    assert web.served < 0.05 * DATA


@pytest.mark.parametrize("fault", [503, "cut", "hang"])
def test_a_fault_of_the_server_is_never_a_bad_record(web, url, fault):
    source = TableSource(url, FIELDS)
    loader = safeio.Loader(source, 8, on_error="skip", read_timeout=1, **CROPPED)
    web.fault = lambda request: fault if "002" in request.path else None
    batches, seen = iter(loader), []
    with pytest.raises(safeio.StorageError):
        for batch in batches:
            seen += shades([batch])
    web.fault = lambda request: None
    loader._engine.read_timeout = 60
    assert (seen + shades(batches), loader.errors) == (list(range(200)), [])


def test_a_replaced_object_is_noticed(web, url, files):
    loader = safeio.Loader(TableSource(url, FIELDS), 8, on_error="skip", **CROPPED)
    files[0].write_bytes(files[1].read_bytes() + b"PAR1")
    with pytest.raises(safeio.StorageError, match="after it was opened"):
        list(loader)


def test_damage_names_the_url_without_its_secret(web, url, files):
    spoil(files[1], 0, "image.bytes")
    source = pickle.loads(pickle.dumps(TableSource(f"{url}?token=hush", FIELDS)))
    with pytest.raises(safeio.FormatError) as caught:
        source[50]
    assert caught.value.path == f"{web.url}/set/001.parquet"
    with pytest.raises(safeio.SchemaError) as lacking:
        TableSource(f"{url}?token=hush", {"data": "picture"})
    assert lacking.value.path == f"{web.url}/set/000.parquet"
    assert "hush" not in f"{caught.value} {lacking.value} {source!r}"
    assert {request.query for request in web.requests} == {"token=hush"}


@pytest.mark.parametrize("kind", ["csv", "root", "cells"])
def test_the_paths_in_a_table_get_its_storage_options(web, tmp_path, kind):
    names = [f"{number}.png" for number in range(3)]
    for number, name in enumerate(names):
        (tmp_path / name).write_bytes(shade(number))
    (tmp_path / "a.csv").write_text("file,label\n0.png,0\n1.png,1\n2.png,2\n")
    web.fault = lambda request: None if request.headers.get("x-pass") == "word" else 403
    table, root = {
        "csv": (f"{web.url}/a.csv", None),
        "root": ({"file": names, "label": [0, 1, 2]}, web.url),
        "cells": ({"file": [f"{web.url}/{name}" for name in names], "label": [0, 1, 2]}, None),
    }[kind]
    source = TableSource(table, root=root, storage_options={"headers": {"X-Pass": "word"}})
    loader = safeio.Loader(pickle.loads(pickle.dumps(source)), 2)
    assert shades(loader) == column(loader, "label") == [0, 1, 2]
