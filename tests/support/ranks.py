"""For programs that run on two ranks over loopback, and the tests that read what they saw."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

from support.batches import NORMALIZED, make_loader

ROOT = Path(__file__).resolve().parents[2]
SAMPLES, BATCH_SIZE, EPOCHS = 23, 3, 3
SEED = 100  # Rank 0's, which the programs give to torch alone.


def trainers_loader(source, **options):
    defaults = {"transforms": NORMALIZED, "shuffle": True, "output": "torch", "seed": SEED}
    return make_loader(source, BATCH_SIZE, **{**defaults, **options})


def trace(images, labels):
    """A batch's positions, which are its labels, and a checksum of its pixels."""
    return [labels.tolist(), zlib.crc32(np.ascontiguousarray(images.float()))]


def expected_epochs(source, shard, **options):
    loader = trainers_loader(source, shard=shard, **options)
    return [[trace(*batch) for batch in loader] for _ in range(EPOCHS)]


def joined(lists):
    return [item for items in lists for item in items]


def positions(*ranks):
    return [position for traces in ranks for labels, _ in traces for position in labels]


def meeting_place():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}


def run_program(program, *arguments):
    """Returns its output. It is offline, and can import the examples and this package."""
    paths = [ROOT / "tests", ROOT / "examples", *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        **meeting_place(),
    }
    command = [sys.executable, program, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert result.returncode == 0, result.stderr[-6000:]
    return result.stdout


def fork_ranks(main, variables, count=2):
    """Runs `main(rank)` with `variables(rank)` set. Forking spares each rank the imports."""

    def start(rank):
        os.environ.update(place | {name: str(value) for name, value in variables(rank).items()})
        main(rank)

    place, context = meeting_place(), multiprocessing.get_context("fork")
    ranks = [context.Process(target=start, args=(rank,)) for rank in range(count)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert [process.exitcode for process in ranks] == [0] * count


def report(folder, name, rank, seen):
    Path(folder, f"{name}.{rank}.json").write_text(json.dumps(seen))


def reports(folder, name):
    """One for each rank."""
    files = sorted(Path(folder).glob(f"{name}.?.json"))
    assert files
    return [json.loads(file.read_text()) for file in files]
