"""Order, batches, memory ownership, and the guarantees about bad records."""

import logging

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.data import encode, picture, write_rec
from support.engine import (
    assert_rows_are_their_own,
    drain,
    flat_images,
    flat_source,
    own_positions,
    train_recipe,
)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    files = [encode(picture(90 + seed, 140 - seed, seed)) for seed in range(45)]
    files[7], files[30] = b"junk", files[30][:900]
    return safeio.RecordSource(write_rec(tmp_path_factory.mktemp("photos") / "a.rec", files))


def epochs_as_bytes(source, **options):
    options = {"shuffle": True, "on_error": "skip", "last_batch": "pad", "seed": 5, **options}
    loader = safeio.Loader(source, 8, transforms=train_recipe(), **options)
    return [
        b"".join(a.tobytes() for batch in loader for a in (*batch, batch.index)) for _ in range(3)
    ]


def test_threads_prefetch_and_memory_budgets_change_no_byte(photos):
    expected = epochs_as_bytes(photos, threads=1)
    assert len(set(expected)) == 3
    for options in (
        {"threads": 2},
        {"threads": 8},
        {"threads": 8, "prefetch": 1},
        {"seek_memory": 0},
        {"cache": 10**8},
        {"cache": 300_000, "threads": 8},
    ):
        assert epochs_as_bytes(photos, **options) == expected, options
    assert epochs_as_bytes(photos, seed=6)[0] != expected[0]


@pytest.mark.parametrize("budget", [300_000, 10**8])
def test_the_cache_fills_within_its_budget(photos, budget):
    loader = safeio.Loader(photos, 8, transforms=train_recipe(), on_error="skip", cache=budget)
    list(loader)
    assert min(budget / 2, 43 * 90 * 96 * 3) < loader.stats.cache_bytes <= budget


def test_shuffling_is_over_the_whole_set_and_set_epoch_repeats_it(tmp_path):
    loader = safeio.Loader(flat_source(tmp_path, 500), 50, shuffle=True)
    first, second = own_positions(loader), own_positions(loader)
    assert sorted(first) == sorted(second) == list(range(500))
    assert first != second
    assert abs(np.corrcoef(first, range(500))[0, 1]) < 0.15
    loader.set_epoch(1)
    assert own_positions(loader) == second


def test_shards_draw_different_augmentations(tmp_path):
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", [encode(picture(80, 80))] * 4))
    a, b = (
        next(iter(safeio.Loader(source, 2, transforms=train_recipe(), shard=(r, 2))))
        for r in (0, 1)
    )
    assert not np.array_equal(a[0], b[0])


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("last_batch", ["partial", "pad", "drop"])
def test_the_guarantees_hold_for_random_settings(tmp_path, on_error, last_batch):
    random = np.random.default_rng(3)
    for _ in range(40):
        count, batch_size, world = (int(random.integers(1, most)) for most in (30, 9, 5))
        bad = set(np.flatnonzero(random.random(count) < random.choice([0, 0.2, 0.8])).tolist())
        bad.discard(int(random.integers(count)))
        source, shuffle = flat_source(tmp_path, count, bad), bool(random.integers(2))
        seen, reported, lengths = [], [], set()
        for rank in range(world):
            loader = safeio.Loader(
                source,
                batch_size,
                shuffle=shuffle,
                shard=(rank, world),
                last_batch=last_batch,
                on_error=on_error,
                threads=int(random.integers(1, 5)),
            )
            batches, errors = drain(iter(loader))
            lengths |= {len(loader), len(batches)}
            for batch in batches:
                assert_rows_are_their_own(batch)
                rows = len(batch.index)
                assert rows == batch_size or (last_batch == "partial" and batch.pad in (0, rows))
            seen += own_positions(batches)
            assert not (errors if on_error == "skip" else loader.errors)
            reported += [error.record for error in errors + loader.errors]
        assert len(lengths) == 1
        assert len(set(seen + reported)) == len(seen + reported)
        assert set(reported) <= bad
        assert not set(seen) & bad
        visited = (
            count // world // batch_size * batch_size * world if last_batch == "drop" else count
        )
        assert len(seen + reported) == visited


def test_an_error_comes_in_its_turn_with_its_place(tmp_path):
    files = flat_images(12)
    files[9] = b"junk"
    path = write_rec(tmp_path / "a.rec", files, keys=range(100, 112))
    batches = iter(safeio.Loader(safeio.RecordSource(path), 4, threads=4))
    assert own_positions([next(batches), next(batches)]) == list(range(8))
    with pytest.raises(safeio.DecodeError) as caught:
        next(batches)
    error, offset = caught.value, int(path.with_suffix(".idx").read_text().split()[19])
    assert (error.path, error.record, error.key, error.offset) == (str(path), 9, 109, offset)
    assert str(error).splitlines()[1] == f"  in {path}, record 9 (key 109, byte {offset:,})"
    assert 'on_error="skip"' in str(error).splitlines()[2]
    assert own_positions(batches) == [8, 10, 11]


def test_a_skipped_record_is_logged_and_listed_once(tmp_path, caplog):
    loader = safeio.Loader(flat_source(tmp_path, 10, {2, 6}), 4, on_error="skip", max_errors=2)
    with caplog.at_level(logging.WARNING, "safeio"):
        for _ in range(3):
            assert len(own_positions(loader)) == 8
    assert [error.record for error in loader.errors] == [2, 6]
    assert len(caplog.records) == 2


@pytest.mark.parametrize(("max_errors", "allowed"), [(0, 0), (3, 3), (0.1, 30), (None, 100)])
def test_max_errors_cannot_be_skipped(tmp_path, max_errors, allowed):
    source = flat_source(tmp_path, 300, range(1, 300, 2))
    loader = safeio.Loader(source, 16, on_error="skip", max_errors=max_errors)
    batches = iter(loader)
    for _ in range(2):
        with pytest.raises(safeio.LimitError, match="max_errors"):
            list(batches)
    assert len(loader.errors) == allowed


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_source_with_no_good_sample_raises(tmp_path, on_error):
    source = flat_source(tmp_path, 6, range(6))
    for transforms in ([], [T.CenterCrop(4)]):
        with pytest.raises(safeio.DecodeError, match="no good sample"):
            list(safeio.Loader(source, 2, transforms=transforms, on_error=on_error))


def test_filler_stays_inside_a_samplers_subset(tmp_path):
    loader = safeio.Loader(flat_source(tmp_path, 9, {4, 5}), 2, sampler=[4, 5, 8], on_error="skip")
    assert [(batch.index.tolist(), batch.pad) for batch in loader] == [([8, 8], 2), ([8], 0)]


def test_kept_batches_are_never_overwritten(tmp_path):
    loader = safeio.Loader(flat_source(tmp_path, 64), 2, prefetch=1, shuffle=True)
    kept = [*loader, *loader]
    del loader
    for batch in kept:
        assert_rows_are_their_own(batch)


def test_dropped_batches_are_reused(tmp_path):
    loader = safeio.Loader(flat_source(tmp_path, 200), 2, prefetch=2)
    assert len({batch[0].ctypes.data for batch in loader}) <= 4


def test_images_of_different_sizes(tmp_path):
    files = [encode(picture(20 + seed, 10, seed)) for seed in range(4)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files))
    assert [batch[0].shape[-1] for batch in safeio.Loader(source, 1)] == [20, 21, 22, 23]
    with pytest.raises(safeio.SchemaError, match=r"20x10, 21x10"):
        safeio.Loader(source, 2)
    one_odd = safeio.RecordSource(write_rec(tmp_path / "b.rec", [files[3], *files[:1] * 4]))
    loader = safeio.Loader(one_odd, 2, on_error="skip")
    assert own_positions(loader) == [1, 2, 3, 4]
    assert "23x10, but the others as 20x10" in str(loader.errors[0])


def test_stats_account_for_the_work(photos):
    loader = safeio.Loader(photos, 8, transforms=train_recipe(), on_error="skip")
    list(loader)
    stats = loader.stats
    assert (stats.batches, stats.samples) == (6, 43)
    assert (
        min(stats.wait_seconds, stats.read_seconds, stats.decode_seconds, stats.write_seconds) > 0
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shufle": True}, "did you mean 'shuffle'"),
        ({"last_batch": "dorp"}, "did you mean 'drop'"),
        ({"layout": "nhwc"}, "did you mean 'NHWC'"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2.5}, "batch_size"),
        ({"threads": 0}, "threads"),
        ({"channels": 2}, "channels"),
        ({"dtype": np.int32}, "dtype"),
        ({"max_errors": 1.5}, "max_errors"),
        ({"cache": True}, "number of bytes"),
        ({"shard": (2, 2)}, "rank"),
    ],
)
def test_bad_arguments_are_named(photos, options, message):
    with pytest.raises(safeio.ConfigError, match=message):
        safeio.Loader(photos, **{"batch_size": 1, **options})
