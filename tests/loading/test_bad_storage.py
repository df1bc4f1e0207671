"""Storage that is slow, hangs or fails for a moment, under every kind of source."""

import functools
import shutil

import pytest

import safeio
from support.bad_storage import KINDS, compile_shim, run_on_bad_storage, write_all
from support.engine import flat_source


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return compile_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("data"))
    return folder


@pytest.fixture
def run(shim, folder):
    return functools.partial(run_on_bad_storage, shim, folder)


@pytest.mark.parametrize("kind", KINDS)
def test_slow_reads_overlap_and_change_no_byte(run, kind):
    run(f"""
        def epoch(delay_us):
            loader = safeio.Loader(open_kind(folder, {kind!r}), 16, shuffle=True, threads=2)
            disk.delay_us, disk.by_workers, disk.most_waiting = delay_us, 0, 0
            return list(loader)

        cached, slow = epoch(0), epoch(20_000)
        assert positions_of(slow) == positions_of(cached)
        for one, other in zip(cached, slow):
            assert all(np.array_equal(a, b) for a, b in zip(one, other))
        assert disk.most_waiting >= 8, disk.most_waiting
        assert disk.by_workers < 40, disk.by_workers
    """)


def test_cached_reads_stay_on_the_workers(run):
    run("""
        loader = safeio.Loader(open_kind(folder, "rec"), 16, shuffle=True, threads=2)
        disk.reads = disk.by_workers = 0
        list(loader)
        assert disk.reads == disk.by_workers == ROWS
    """)


@pytest.mark.parametrize("kind", ["rec", "ctf", "ark", "contiguous"])
def test_neighbours_share_a_request(run, kind):
    run(f"""
        loader = safeio.Loader(open_kind(folder, {kind!r}), 16, threads=2)
        disk.delay_us, disk.reads = 20_000, 0
        assert positions_of(loader) == list(range(ROWS))
        assert disk.reads < ROWS / 2, disk.reads
    """)


def test_what_is_fetched_ahead_is_bounded(shim, tmp_path):
    (tmp_path / "class").mkdir()
    for i in range(200):
        with open(tmp_path / f"class/{i}.png", "wb") as file:
            file.truncate(2**23)
    code = """
        from safeio import _core
        pipeline = _core.Pipeline(safeio.FolderSource(folder)._native, None, 1, 1)
        order = dict(own_rows=200, batches=200, full=False, seed=0, epoch=0, first_place=0)
        disk.delay_us = 20_000
        run = _core.Run(pipeline, positions=np.arange(200), **order, first_batch=0, threads=1)
        for _ in range(4):
            run.next()
        reads = None
        while reads != (reads := disk.reads) or disk.waiting:
            time.sleep(0.3)
        assert 16 < reads <= 4 + 2 + 256 // 8, reads
        for _ in range(60):
            run.next()
    """
    run_on_bad_storage(shim, tmp_path, code)


@pytest.mark.parametrize("kind", KINDS)
def test_a_hung_read_holds_nothing_up(run, kind):
    run(f"""
        def interrupted(action):
            def send(before=disk.waiting):
                while disk.waiting == before:
                    time.sleep(0.005)
                time.sleep(0.02)
                os.kill(os.getpid(), signal.SIGINT)

            threading.Thread(target=send).start()
            try:
                action()
            except KeyboardInterrupt:
                return True

        source = open_kind(folder, {kind!r})
        loader = safeio.Loader(source, 16, shuffle=True, threads=2, read_timeout=None)
        disk.hang = 1
        assert interrupted(lambda: source[ROWS - 1])
        assert interrupted(lambda: next(iter(loader)))
        dropped, closed, left_running = iter(loader), iter(loader), iter(loader)
        time.sleep(0.05)
        if (child := os.fork()) == 0:
            disk.hang = 0
            os._exit(sorted(positions_of(left_running)) != list(range(ROWS)))
        assert os.waitpid(child, 0)[1] == 0
        del dropped
        loader.close()
        assert disk.waiting
    """)


@pytest.mark.parametrize("kind", ["rec", "ctf", "ark", "contiguous"])
def test_ctrl_c_breaks_off_a_hung_opening(run, kind):
    run(f"""
        from safeio import _core
        path, limits = os.fsencode(os.path.join(folder, {kind!r})), _core.Limits()
        labels = _core.LabelOptions(None, None)
        opener = dict(
            rec=lambda: _core.recordio.RecordSource([(path, None)], labels, limits),
            ctf=lambda: _core.tables.infer_streams(path, limits),
            ark=lambda: _core.tables.KaldiSource(path, False, b"", False, limits),
            contiguous=lambda: _core.hdf5.read_headers(path, None, True, limits),
        )[{kind!r}]
        disk.hang = 1
        send = lambda: (disk.until_stuck(), os.kill(os.getpid(), signal.SIGINT))
        threading.Thread(target=send).start()
        try:
            opener()
        except KeyboardInterrupt:
            disk.hang = 2
            assert len(open_kind(folder, {kind!r})) == ROWS
        else:
            sys.exit("nothing hung")
    """)


@pytest.mark.parametrize("kind", ["rec", "few chunks", "varying"])
@pytest.mark.parametrize("wakes", [False, True])
def test_exit_with_many_reads_hung(run, kind, wakes):
    run(f"""
        loader = safeio.Loader(open_kind(folder, {kind!r}), 4, shuffle=True, threads=2)
        disk.delay_us = 20_000
        batches = iter(loader)
        while disk.waiting < 4:
            time.sleep(0.001)
        disk.hang = 1

        class Wake:  # While the interpreter is torn down.
            def __del__(self, disk=disk, sleep=time.sleep):
                disk.hang = {int(not wakes)}
                sleep(0.1)

        wake = Wake()
        time.sleep(0.05)
    """)


@pytest.mark.parametrize("kind", KINDS)
def test_after_a_time_out_the_epoch_goes_on(run, kind):
    run(f"""
        source = open_kind(folder, {kind!r})
        loader = safeio.Loader(source, 16, threads=2, on_error="skip", read_timeout=0.3)
        disk.hang = 1
        batches, seen = iter(loader), []
        try:
            for batch in batches:
                seen.append(batch)
        except safeio.StorageError as error:
            assert error.path.startswith(folder) and error.errno == errno.ETIMEDOUT
        else:
            sys.exit("nothing hung")
        disk.hang = 2  # The reads that hang never return.
        assert positions_of([*seen, *batches]) == list(range(ROWS)) and not loader.errors
    """)


def test_making_a_loader_can_time_out(run):
    run("""
        source = open_kind(folder, "folder")
        disk.hang = 1
        try:
            safeio.Loader(source, 16, read_timeout=0.1)
        except safeio.StorageError as error:
            assert error.errno == errno.ETIMEDOUT
        else:
            sys.exit("nothing hung")
    """)


@pytest.mark.parametrize("value", [0, -1, float("nan"), True, "1"])
def test_a_bad_time_out(tmp_path, value):
    with pytest.raises(safeio.ConfigError, match="read_timeout"):
        safeio.Loader(flat_source(tmp_path, 2), 1, read_timeout=value)


def test_a_passing_failure_is_retried_and_a_lasting_one_raises(run):
    run("""
        for kind in KINDS:
            for disk.error in errno.EINTR, errno.ESTALE:
                loader = safeio.Loader(open_kind(folder, kind), 16, threads=2)
                disk.failures = 3
                assert positions_of(loader) == list(range(ROWS)) and disk.failures <= 0, kind
            loader = safeio.Loader(open_kind(folder, kind), 16, threads=2)
            disk.mount += 1
            assert positions_of(loader) == list(range(ROWS)), kind

        for disk.error in errno.ESTALE, errno.EIO:
            loader = safeio.Loader(open_kind(folder, "varying"), 16, on_error="skip", threads=1)
            disk.failures = 10**9
            try:
                list(loader)
            except safeio.StorageError as error:
                assert error.errno == disk.error
            else:
                sys.exit("nothing failed")
            disk.failures = 0
    """)


def test_a_stale_handle_is_not_replaced_by_another_file(shim, folder, tmp_path):
    shutil.copy(folder / "ctf", tmp_path)
    lines = (folder / "ctf").read_text().splitlines(keepends=True)
    lines[100], lines[101] = lines[101], lines[100]
    (tmp_path / "new").write_text("".join(lines))
    code = """
        source = open_kind(folder, "ctf")
        os.replace(folder + "/new", folder + "/ctf")
        disk.mount += 1
        try:
            source[100]
        except safeio.StorageError as error:
            assert "after it was opened" in error.cause
        else:
            sys.exit("the other file was read")
    """
    run_on_bad_storage(shim, tmp_path, code)


@pytest.mark.parametrize("kind", ["many chunks", "varying", "virtual", "external"])
def test_no_file_is_reopened_for_each_row(run, kind):
    run(f"""
        copies = os.path.join(folder, "copies of " + {kind!r})
        os.mkdir(copies)
        for i in range(40):
            os.symlink(os.path.join(folder, {kind!r}), f"{{copies}}/{{i}}.h5")
        loader = safeio.Loader(safeio.HDF5Source(copies), 200, shuffle=True, threads=2)
        disk.opens = 0
        assert sum(len(batch.index) for batch in loader) == 40 * ROWS
        assert disk.opens <= 80, disk.opens
    """)


def test_threads_start_or_raise_under_a_tight_address_space(run):
    run("""
        import resource
        import numpy.random
        loader = safeio.Loader(open_kind(folder, "rec"), 8, sampler=range(16), threads=16)
        outcomes = set()
        for spare in range(2**23, 2**25, 2**19 + 2**12):
            if (child := os.fork()) == 0:
                with open("/proc/self/statm") as file:
                    limit = int(file.read().split()[0]) * resource.getpagesize() + spare
                resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
                try:
                    list(loader)
                except (MemoryError, safeio.ConfigError):
                    os._exit(3)
                os._exit(0)
            outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        assert outcomes <= {0, 3} and 3 in outcomes, outcomes
    """)
