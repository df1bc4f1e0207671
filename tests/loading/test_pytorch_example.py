import importlib.util
import os
import socket
import subprocess
import sys
from unittest import mock

import pytest

from support.examples import EXAMPLES, last_result, run_here
from support.ranks import run_program

torch = pytest.importorskip("torch")
pytest.importorskip("sklearn")


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    run_here("pack_digits.py", folder)
    return [folder / "train.rec", folder / "val.rec", "--device", "cpu"]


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


@pytest.mark.skipif(not importlib.util.find_spec("lightning"), reason="there is no Lightning")
def test_it_learns_under_lightning_on_two_ranks(digits, tmp_path):
    output = run_program(EXAMPLES / "train_lightning.py", *digits[:2], "--checkpoints", tmp_path)
    accuracy, images = last_result(output)
    assert accuracy >= 0.9
    assert images == 1797 // 5
    assert (tmp_path / "last.ckpt").exists()
