"""Ray's read tasks, called directly, and on a real cluster that can reach only loopback."""

import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import safeio
import safeio.ray
from safeio import transforms as T
from support.batches import small_source
from support.data import encode, picture
from support.memory import shade
from support.parquet import spoil, write_shards

ray = pytest.importorskip("ray")

STEPS = [T.RandomResizedCrop(8), T.RandomHorizontalFlip()]


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    """`read` gives its datasource and its options, and nothing in this process starts Ray."""
    import ray.data

    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setattr(ray.data, "read_datasource", lambda source, **options: (source, options))


def tasks(source, batch_size=4, parallelism=3, limit=None, **options):
    """As a worker gets them."""
    datasource, _ = safeio.ray.read(source, batch_size, **options)
    made = datasource.get_read_tasks(parallelism, per_task_row_limit=limit)
    return [pickle.loads(ray.cloudpickle.dumps(task)) for task in made]


def rows(*tasks):
    from ray.data.block import BlockAccessor

    blocks = [BlockAccessor.for_block(table) for task in tasks for table in task()]
    return [row for block in blocks for row in block.iter_rows(public_row_format=True)]


def listed(rows, *names):
    return [[np.asarray(row[name]).tolist() for name in names] for row in rows]


@pytest.fixture
def source(tmp_path):
    return small_source(tmp_path / "a.rec", 23)


@pytest.mark.parametrize("parallelism", [1, 3, 7, 100])
@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
def test_rows_are_the_loaders_however_many_tasks_there_are(source, parallelism, layout):
    options = {"transforms": STEPS, "seed": 3, "dtype": "float16", "layout": layout}
    (batch,) = safeio.Loader(source, 23, **options)
    expected = list(map(list, zip(*(a.tolist() for a in (*batch, batch.key)), strict=True)))
    made = tasks(source, 4, parallelism, **options)
    assert len(made) == min(parallelism, 23)
    for _ in "first try", "second try":
        assert listed(rows(*made), "data", "label", "key") == expected
    assert [task.metadata.num_rows for task in made] == [len(rows(task)) for task in made]
    stored = sum(table.nbytes for task in made for table in task())
    assert sum(task.metadata.size_bytes for task in made) == pytest.approx(stored, rel=0.1)


def test_skipped_rows_leave_no_filler_and_no_count(tmp_path):
    source = small_source(tmp_path / "a.rec", 12, bad=[1, 4, 5, 6, 7])
    made = tasks(source, 2, transforms=STEPS, on_error="skip")
    assert [row["label"] for row in rows(*made)] == [0, 2, 3, 8, 9, 10, 11]
    assert [task.metadata.num_rows for task in made] == [None] * 3
    limited = tasks(source, 2, limit=2, transforms=STEPS, on_error="skip")
    assert [row["label"] for row in rows(*limited)] == [0, 2, 8, 9]
    with pytest.raises(safeio.DecodeError) as caught:
        rows(tasks(source, transforms=STEPS)[1])
    assert caught.value.record == 4


def test_a_limit_on_rows_is_in_the_count(source):
    made = tasks(source, limit=5, transforms=STEPS)
    assert [(task.metadata.num_rows, len(rows(task))) for task in made] == [(5, 5)] * 3


def test_text_lists_and_views_have_no_trace_of_their_batch():
    table = {
        "data": [shade(i) for i in range(3)],
        "name": ["a", "", os.fsdecode(b"\xff")],
        "points": [np.ones((count, 2), np.float32) for count in (2, 0, 1)],
    }
    views = T.Views([[T.CenterCrop(1)], [T.Lambda(lambda image: image + 1), T.CenterCrop(2)]])
    found = rows(*tasks(safeio.TableSource(table), 3, 1, transforms=[views]))
    assert list(found[0]) == ["data_0", "data_1", "name", "points", "key"]
    assert [row["name"] for row in found] == ["a", "", "\\xff"]
    assert [row["points"].shape for row in found] == [(2, 2), (0, 2), (1, 2)]
    assert listed(found, "data_0", "data_1")[2] == [[[[2]]] * 3, [[[3, 3]] * 2] * 3]


def test_a_task_opens_only_its_own_parquet_files(tmp_path):
    files = write_shards(tmp_path, [[3, 4], [5], [2, 2, 2]])
    source = safeio.TableSource(files, {"data": "image", "label": "name"})
    made = tasks(source.subset(slice(None)), transforms=[T.CenterCrop(1)])
    assert [task.metadata.num_rows for task in made] == [7, 7, 4]
    files[0].unlink()
    assert listed(rows(*made[1:]), "key", "label") == [[n, n % 3] for n in range(7, 18)]
    with pytest.raises(safeio.StorageError, match="every machine must reach"):
        rows(made[0])


@pytest.mark.parametrize(
    ("options", "cpus", "threads"),
    [
        ({}, 1, 1),
        ({"threads": 3}, 3, 3),
        ({"num_cpus": 2}, 2, 2),
        ({"ray_remote_args": {"num_cpus": 0.5}}, 0.5, 1),
    ],
)
def test_threads_are_the_tasks_cpus(source, monkeypatch, options, cpus, threads):
    assert safeio.ray.read(source, 4, transforms=STEPS, **options)[1]["num_cpus"] == cpus
    (task,) = tasks(source, parallelism=1, transforms=STEPS, **options)
    run, asked = safeio._core.Run, []
    monkeypatch.setattr(safeio._core, "Run", lambda *a, **k: asked.append(k) or run(*a, **k))
    rows(task)
    assert [keywords["threads"] for keywords in asked] == [threads]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shuffle": True}, "random_shuffle"),
        ({"sampler": np.arange(3)}, "subset"),
        ({"device": 0}, "map_batches"),
        ({"dtype": "bfloat16"}, "bfloat16"),
        ({"transform": STEPS}, "did you mean 'transforms'"),
        ({"num_cpus": "2"}, "num_cpus must be"),
        ({"transforms": [*STEPS, T.ToDtype("float32"), T.MixUp(num_classes=23)]}, "its batch"),
        ({"transforms": [*STEPS, T.Lambda(lambda x, lock=threading.Lock(): x)]}, "must pickle"),  # noqa: B008
    ],
)
def test_what_cannot_work_is_refused_before_any_task(source, options, message):
    with pytest.raises(safeio.ConfigError, match=message):
        safeio.ray.read(source, 4, **{"transforms": STEPS, **options})


def test_without_ray_the_error_says_what_to_install(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray.data", None)
    with pytest.raises(safeio.ConfigError, match=r"pip install 'safeio-loader\[ray\]'"):
        safeio.ray.read(source, 4)


def isolation():
    """The command that runs another with no network but a loopback of its own, or None."""
    probe = [sys.executable, "-c", "import socket; assert len(socket.if_nameindex()) == 1"]
    for command in ["unshare", "--net"], ["unshare", "--net", "--map-root-user"]:
        try:
            if subprocess.run([*command, *probe], capture_output=True).returncode == 0:
                return command
        except FileNotFoundError:
            break
    return None


@pytest.mark.timeout(900)
def test_on_a_real_cluster(tmp_path):
    if (command := isolation()) is None:
        pytest.skip("no network namespace can be made, so read tasks were only called directly")
    files = write_shards(tmp_path / "set", [[3, 4], [5], [2, 2]])
    spoil(files[1], 0, "image.bytes")
    (tmp_path / "photos").mkdir()
    for number in range(4):
        (tmp_path / f"photos/{number}.jpg").write_bytes(encode(picture(30, 20, number)))
    program = [sys.executable, Path(__file__).parent / "programs/under_ray.py", tmp_path]
    variables = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
    result = subprocess.run([*command, *program], capture_output=True, text=True, env=variables)
    assert result.returncode == 0, result.stderr[-6000:]

    seen = json.loads((tmp_path / "seen.json").read_text())
    assert sorted(seen["shards"]) == [[n] * 3 for n in range(16) if not 7 <= n < 12]
    photos = safeio.FolderSource(tmp_path / "photos").subset([0, 0, 1, 2, 3])
    (batch,) = safeio.Loader(photos, 5, transforms=STEPS, seed=5)
    expected = sorted(map(list, zip(batch.key, batch["data"].tolist(), strict=True)))
    assert (seen["count"], sorted(seen["photos"])) == (5, expected)
    assert f"{files[1]}, record 7" in seen["error"]
