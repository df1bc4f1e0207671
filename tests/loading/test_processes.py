"""Fork, pickling, resets, signals, exit, and files that change."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import safeio
from safeio._base.cpus import cgroup_quotas, default_threads
from support.data import encode, picture, run_python, write_rec
from support.engine import (
    assert_rows_are_their_own,
    colour_of,
    flat_images,
    flat_source,
    own_positions,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def first_pixel(source, position):
    return tuple(source[position][0][0, 0].tolist())


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_source_in_worker_processes(tmp_path, method):
    source = flat_source(tmp_path, 20, bad={19})
    with multiprocessing.get_context(method).Pool(2) as pool:
        colours = pool.starmap(first_pixel, [(source, i) for i in range(19)])
        with pytest.raises(safeio.DecodeError) as caught:
            pool.apply(first_pixel, (source, 19))
    assert colours == [colour_of(i) for i in range(19)]
    assert caught.value.record == 19


def test_a_source_in_threads(tmp_path):
    source = flat_source(tmp_path, 200)
    with ThreadPoolExecutor(8) as pool:
        colours = list(pool.map(first_pixel, [source] * 200, range(200)))
    assert colours == [colour_of(i) for i in range(200)]


def test_a_live_iterator_goes_on_in_both_processes_after_a_fork(tmp_path):
    loader = safeio.Loader(flat_source(tmp_path, 400), 4, threads=4)
    for _ in range(10):
        batches = iter(loader)
        next(batches)

        def finish(batches=batches):
            rest = list(batches)
            assert own_positions(rest) == list(range(4, 400))
            assert_rows_are_their_own(rest[-1])

        child = multiprocessing.get_context("fork").Process(target=finish)
        child.start()
        finish()
        child.join()
        assert child.exitcode == 0


def test_a_thousand_abandoned_iterators_leave_nothing(tmp_path):
    path = write_rec(tmp_path / "a.rec", [encode(picture(96, 96))] * 64)
    process = psutil.Process()

    def churn(times):
        for i in range(times):
            if i % 10 == 0:
                loader = safeio.Loader(safeio.RecordSource(path), 4, threads=3)
            next(iter(loader))
        return len(os.listdir("/proc/self/task")), process.num_fds(), process.memory_info().rss

    before, after = churn(100), churn(1000)
    assert after[0] <= before[0] + 3  # The kernel may still list threads that were just joined.
    assert after[1] <= before[1]
    assert after[2] < before[2] + 30 * 2**20


def test_close_ends_live_iterators(tmp_path):
    with safeio.Loader(flat_source(tmp_path, 100), 2) as loader:
        batches = iter(loader)
        next(batches)
    assert list(batches) == []


SLOW_LOADER = """
    import os, signal, sys, threading, safeio
    from safeio import transforms as T
    transforms = [T.Resize((3000, 3000)), T.Resize((1, 1))]
    source = safeio.RecordSource(sys.argv[1])
    # One batch would take hours.
    options = dict(transforms=transforms, sampler=[0] * 10**6, threads=1, prefetch=1)
    loader = safeio.Loader(source, 10**6, **options)
"""


def test_ctrl_c_while_waiting(tmp_path):
    code = """
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        next(iter(loader))
    except KeyboardInterrupt:
        print("interrupted")
    """
    done = run_python(SLOW_LOADER + code, write_rec(tmp_path / "a.rec", flat_images(1)))
    assert (done.returncode, done.stdout, done.stderr) == (0, "interrupted\n", "")


@pytest.mark.parametrize(
    "code",
    [
        "batches = iter(loader)",
        "threading.Thread(target=list, args=(iter(loader),), daemon=True).start()",
        "threading.Thread(target=lambda: [source[0] for _ in range(10**9)], daemon=True).start()",
    ],
)
def test_exit_with_live_work(tmp_path, code):
    path = write_rec(tmp_path / "a.rec", flat_images(1))
    done = run_python(f"{SLOW_LOADER}    {code}; threading.Event().wait(0.1)", path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("change", ["shrunk", "rewritten"])
def test_a_file_that_changes_is_an_error_that_is_never_skipped(tmp_path, change):
    batches = iter(safeio.Loader(flat_source(tmp_path, 200), 2, prefetch=1, on_error="skip"))
    next(batches)
    if change == "shrunk":
        os.truncate(tmp_path / "flat.rec", 1000)
    else:
        write_rec(tmp_path / "flat.rec", flat_images(200), labels=range(1, 201))
    for _ in range(2):
        with pytest.raises(safeio.StorageError, match="after it was opened"):
            for batch in batches:
                assert_rows_are_their_own(batch)


@pytest.mark.parametrize("change", ["replaced", "deleted", "touched"])
def test_the_old_data_outlives_its_name(tmp_path, change):
    source, path = flat_source(tmp_path, 50), tmp_path / "flat.rec"
    if change == "replaced":
        os.replace(write_rec(tmp_path / "new.rec", [b"junk"]), path)
    elif change == "deleted":
        path.unlink()
    else:
        os.utime(path, (1, 1))
    assert_rows_are_their_own(next(iter(safeio.Loader(source, 50))))


def test_running_out_of_memory_is_never_skipped(tmp_path):
    transforms = [safeio.transforms.CenterCrop(16000)]
    loader = safeio.Loader(flat_source(tmp_path, 2), 2**20, transforms=transforms, on_error="skip")
    with pytest.raises(MemoryError):
        next(iter(loader))


def test_import_is_light():
    done = run_python("import sys, safeio; print(*sys.modules)")
    assert "safeio._core" in done.stdout.split()
    assert not {"torch", "mxnet", "cv2", "h5py", "typer", "rich"} & set(done.stdout.split())


def test_quotas_are_found_in_both_kinds_of_cgroup(tmp_path):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "cpu").mkdir()
    (tmp_path / "job/cpu.max").write_text("250000 100000\n")
    (tmp_path / "job/step/cpu.max").write_text("max 100000\n")
    (tmp_path / "cpu/cpu.cfs_quota_us").write_text("600000\n")
    (tmp_path / "cpu/cpu.cfs_period_us").write_text("100000\n")
    (tmp_path / "membership").write_text("0::/job/step\n")
    assert sorted(cgroup_quotas(tmp_path / "membership", tmp_path)) == [3, 6]


STEP = {"SLURM_STEP_TASKS_PER_NODE": "4(x2),2,8"}


@pytest.mark.parametrize(
    ("variables", "own", "launchers", "quotas", "counted", "threads"),
    [
        ({}, 16, 16, [], 1, 16),
        ({}, 3, 16, [], 1, 3),
        ({}, 16, 2, [], 1, 16),
        ({}, 16, 16, [], 4, 4),
        ({"LOCAL_WORLD_SIZE": "4"}, 16, 16, [], 2, 4),
        ({"LOCAL_WORLD_SIZE": "4"}, 4, 16, [], 1, 4),
        ({"LOCAL_WORLD_SIZE": "4"}, 2, 16, [], 1, 2),
        ({"LOCAL_WORLD_SIZE": "4"}, 4, 16, [8], 1, 2),
        ({"LOCAL_WORLD_SIZE": "32"}, 16, 16, [], 1, 1),
        ({"LOCAL_WORLD_SIZE": "0", "SLURM_CPUS_PER_TASK": "x"}, 16, 16, [], 1, 16),
        ({"LOCAL_WORLD_SIZE": "8", "OMPI_COMM_WORLD_LOCAL_SIZE": "2", **STEP}, 16, 16, [], 1, 2),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "2", **STEP}, 16, 16, [], 1, 8),
        ({"MPI_LOCALNRANKS": "8", **STEP}, 16, 16, [], 1, 2),
        ({"SLURM_NODEID": "1", **STEP}, 16, 16, [], 1, 4),
        ({"SLURM_NODEID": "2", **STEP}, 16, 16, [], 1, 8),
        ({"SLURM_NODEID": "3", **STEP}, 16, 16, [], 1, 2),
        ({"SLURM_NODEID": "0", "SLURM_CPUS_PER_TASK": "3", **STEP}, 16, 16, [], 1, 3),
        ({"SLURM_NTASKS": "4", "SLURM_TASKS_PER_NODE": "4"}, 16, 16, [], 1, 16),
    ],
)
def test_a_machines_ranks_share_its_cpus(
    monkeypatch, variables, own, launchers, quotas, counted, threads
):
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(launchers if pid else own)))
    monkeypatch.setattr(os, "getppid", lambda: 1)
    monkeypatch.setattr("safeio._base.cpus.cgroup_quotas", lambda: quotas)
    assert default_threads(counted) == threads
