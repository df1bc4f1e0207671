import os
import re
import runpy
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("sklearn")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run_here(script, *arguments):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with mock.patch.object(sys, "argv", [script, *map(str, arguments)]):
            runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    finally:
        torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    run_here("pack_digits.py", folder)
    return [folder / "train.rec", folder / "val.rec", "--device", "cpu"]


def last_result(output):
    accuracy, images = re.findall(r"accuracy ([\d.]+) on (\d+) images", output)[-1]
    return float(accuracy), int(images)


def test_it_learns_the_digits(digits, capsys):
    run_here("train_pytorch.py", *digits)
    accuracy, images = last_result(capsys.readouterr().out)
    assert accuracy >= 0.95
    assert images == 1797 // 5


def test_a_stopped_run_ends_with_the_same_weights(digits, tmp_path):
    arguments = [*digits, "--epochs", 2, "--save-every", 30, "--checkpoint"]
    run_here("train_pytorch.py", *arguments, tmp_path / "whole.pt")
    stop = mock.patch.object(torch.nn.Module, "eval", side_effect=KeyboardInterrupt)
    with stop, pytest.raises(KeyboardInterrupt):
        run_here("train_pytorch.py", *arguments, tmp_path / "stopped.pt")
    assert torch.load(tmp_path / "stopped.pt")["loader"]["batch"] == 30
    run_here("train_pytorch.py", *arguments, tmp_path / "stopped.pt")
    whole, stopped = (torch.load(tmp_path / name)["model"] for name in ("whole.pt", "stopped.pt"))
    torch.testing.assert_close(stopped, whole, rtol=0, atol=0)


def test_it_learns_under_torchrun(digits):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script = [EXAMPLES / "train_pytorch.py", *digits, "--batch-size=16"]
    result = subprocess.run(
        [sys.executable, *launcher, f"--master-port={port}", *script],
        capture_output=True,
        text=True,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
    )
    assert result.returncode == 0, result.stderr
    accuracy, images = last_result(result.stdout)
    assert accuracy >= 0.95
    assert images == 1797 // 5
