"""The benchmarks' referee: turns, ratios, and the check that loaders give the same output."""

import math
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks import measure
from benchmarks.images import contender
from benchmarks.images.compare import add_ratios, check_outputs
from benchmarks.images.contender import Contender, Result
from benchmarks.images.data import prepare, whole_batches_of
from benchmarks.images.job import DataSet, Job
from benchmarks.images.workloads import WORKLOADS, Row

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


def result(name, library="safeio", cold=False, **fields):
    return Result(Row(name, name, library, cold=cold), **fields)


def test_turns_alternate_and_the_warm_up_is_not_counted():
    clock = iter(range(100))
    turns = measure.take_turns({"a": clock.__next__, "b": clock.__next__}, rounds=3)
    assert turns == {"a": [2, 5, 6], "b": [3, 4, 7]}


def test_ratios_are_by_round_with_the_fastest_valid_peer_first():
    ours = result("ours", rates=[30, 80, 20])
    cold = result("cold", cold=True, rates=[6, 6, 6])
    peers = [
        result("slow", "mxnet", rates=[5, 5, 5]),
        result("fast", "dali", rates=[10, 20, 10]),
        result("wrong", "ffcv", rates=[99, 99, 99], problem="failed"),
        result("cold peer", "mxnet", cold=True, rates=[3, 3, 3]),
    ]
    add_ratios([ours, cold, *peers])
    assert list(ours.ratios) == ["fast", "slow"]
    assert ours.ratios["fast"] == measure.Spread(3, 2, 4)
    assert cold.ratios == {"cold peer": measure.Spread(2, 2, 2)}


@pytest.mark.parametrize(
    ("output", "value", "valid"),
    [
        ("float32", 0.05, True),
        ("uint8", 0, False),
        ("float32", 0.4, False),
        ("float32", math.nan, False),
    ],
)
def test_a_row_with_other_output_is_disqualified(output, value, valid):
    ours = result("ours", output=output, statistics=[value])
    peer = result("peer", "mxnet", output="float32", statistics=[0])
    check_outputs(WORKLOADS["train"], [ours, peer])
    assert (not ours.problem, peer.problem) == (valid, "")


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(contender, "WORK", tmp_path)
    monkeypatch.setenv("SAFEIO_PEERS", str(tmp_path))
    data = DataSet(tmp_path)
    (data.folder / "0").mkdir(parents=True)
    cv2.imwrite(str(data.folder / "0" / "0.jpg"), np.full((8, 6, 3), 100, np.uint8))
    return data


def start(data, library):
    each = Contender(Job(WORKLOADS["decode"], Row(library, library, library), data, 1))
    each.start()
    return closing(each)


def test_a_loader_is_stopped_between_turns_and_gone_after_them(data):
    with start(data, "opencv") as each:
        assert each.result.output == "uint8[1, 8, 6, 3]"
        assert each.turn(0.01) > 0
        status = f"/proc/{each._process.pid}/status"
        assert "stopped" in measure.proc_field(status, "State")
    assert not Path(status).exists()


def test_absent_and_failing_loaders_are_reported(data):
    with start(data, "dali") as each:
        assert each.result.problem.startswith("absent")
    data.files()[0].write_bytes(b"")
    with start(data, "opencv") as each:
        assert each.result.problem.startswith("failed: error: OpenCV")
        assert math.isnan(each.turn(0.01))


def test_photographs_can_be_met_once_an_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.images.data.WORK", tmp_path / "work")
    (photos := tmp_path / "photos").mkdir()
    for number in range(150):
        cv2.imwrite(str(photos / f"{number}.png"), np.full((2, 2), number, np.uint8))
    files = prepare(photos, "photos", whole_batches_of(photos, 1024)).files()
    assert len(files) == len({file.read_bytes() for file in files}) == 128
