"""A seed gives the batches that it gave in each release, and so does a state that one saved.

`seeded.py` says which cases may depend on OpenCV's version.
"""

import json

import pytest

from promises import pickled, seeded, sources
from promises.recorded import RECORDINGS, digest, digest_batches, entries
from safeio import _core
from support.batches import contents

pytestmark = pytest.mark.filterwarnings("ignore:a PNG with 16 bits", "ignore:a compressed shard")


@pytest.mark.parametrize(("recording", "name", "expected"), entries("seeded.json"))
def test_a_seed_gives_the_released_batches(recording, name, expected, monkeypatch):
    monkeypatch.chdir(recording / "inputs")
    actual = digest_batches(seeded.CASES[name]())
    assert actual["order"] == expected["order"]
    if name.startswith("OpenCV") and actual != expected:
        recorded = json.loads((recording / "libraries.json").read_text())["OpenCV"]
        if dict(_core.tools.library_versions())["OpenCV"] != recorded:
            pytest.xfail(f"these pixels were recorded with OpenCV {recorded}")
    assert actual["values"] == expected["values"]


@pytest.mark.parametrize(("recording", "name", "entry"), entries("states.json"))
def test_a_released_state_goes_on_as_it_did(recording, name, entry, monkeypatch):
    monkeypatch.chdir(recording / "inputs")
    loader = sources.LOADERS[entry["loader"]]()
    loader.load_state_dict(entry["state"])
    assert digest(pickled.of_loader(loader)) == entry["then"]


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")
def test_the_first_releases_order_of_blocks_lasts_for_the_rest_of_its_run(monkeypatch):
    from torch.utils.data import DataLoader

    from safeio.torch import IterableDataset

    monkeypatch.chdir(RECORDINGS[0] / "inputs")
    make = sources.LOADERS["split blocks, rank 2 of 3"]
    states = json.loads((RECORDINGS[0] / "states.json").read_text())
    state = states["blocks, rank 2 of 3, fresh"]["state"]
    old, saved_again, in_workers = make(), make(), make()
    passes = DataLoader(IterableDataset(in_workers), None, num_workers=1, persistent_workers=True)
    todays = contents(passes)
    for loader in old, in_workers:
        loader.load_state_dict(state)
    assert contents(passes) == contents(old) != todays == contents(make())
    saved_again.load_state_dict(old.state_dict())
    for loader in old, saved_again:
        loader.set_epoch(9)
    assert contents(saved_again) == contents(old)


@pytest.mark.parametrize("name", ["blocks", "blocks, rank 2 of 3"])
def test_a_seed_alone_gives_the_first_releases_order_of_blocks(name, monkeypatch):
    monkeypatch.chdir(RECORDINGS[0] / "inputs")
    entry = json.loads((RECORDINGS[0] / "states.json").read_text())[f"{name}, fresh"]
    assert digest(pickled.of_loader(sources.LOADERS[name]())) == entry["then"]


def test_the_first_rank_is_told_once_of_the_faster_order(monkeypatch, caplog):
    monkeypatch.chdir(RECORDINGS[0] / "inputs")

    def lines(source, **options):
        caplog.clear()
        sources.two_epochs(sources.table_loader(source, 16, **options))
        return caplog.text.count("split_chunks=True")

    assert [lines(sources.blocks(), shard=shard) for shard in [(0, 3), (1, 3), (0, 1)]] == [1, 0, 0]
    assert lines(sources.blocks(), shard=(0, 3), seed=None) == 0
    assert lines(sources.blocks(split_chunks=True), shard=(0, 3)) == 0


def test_the_first_release_is_recorded():
    """With no recording, the other tests would only be skipped."""
    assert "0.1.0" in [folder.parent.name for folder in RECORDINGS]
