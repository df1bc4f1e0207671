"""Starts one loader's process, gives it turns, and collects what it reports."""

from __future__ import annotations

import json
import math
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.images.job import Job
from benchmarks.images.workloads import Row
from benchmarks.measure import ROOT, WORK, Spread, peer_environment

_OWN_ENVIRONMENT = ("mxnet", "dali", "ffcv", "turboloader", "spdl")
_PATIENCE_SECONDS = 300


@dataclass
class Result:
    row: Row
    version: str = ""
    output: str = ""  # dtype and shape
    statistics: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)  # images/s, one for each round
    memory: int = 0
    ratios: dict[str, Spread] = field(default_factory=dict)  # to each peer, the fastest first
    problem: str = ""  # why this row has no valid rate


class Contender:
    """A worker process. Whatever goes wrong in it ends up in ``result.problem``."""

    def __init__(self, job: Job) -> None:
        self.result = Result(job.row)
        self._job = job
        self._log = WORK / "logs" / f"{job.workload.name}-{job.row.name}.log"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Return once the loader has warmed up and stopped."""
        python = Path(sys.executable)
        environment = {**os.environ, "OMP_NUM_THREADS": str(self._job.threads)}
        if (library := self._job.row.library) in _OWN_ENVIRONMENT:
            python = peer_environment(library) / "bin" / "python"
            if not python.exists():
                self.result.problem = f"absent: run benchmarks/peers.sh {library}"
                return
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, "-m", "benchmarks.images.worker"],
                cwd=ROOT,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )
        if answer := self._ask(self._job):
            self.result = Result(self._job.row, **answer)

    def turn(self, seconds: float) -> float:
        """Let the loader run for about ``seconds``; give its images/s."""
        # The clock starts here: the loader's threads may wake before its main thread does.
        answer = self._ask((time.monotonic(), seconds))
        if not answer:
            return math.nan
        self.result.memory = max(self.result.memory, answer["memory"])
        return float(answer["rate"])

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with process:
                _signal_group(process, signal.SIGKILL)
                process.kill()

    def _ask(self, request: object) -> dict[str, Any] | None:
        process = self._process
        if not (process and process.stdin and process.stdout):
            return None
        with suppress(BrokenPipeError):
            process.stdin.write(pickle.dumps(request))
        _signal_group(process, signal.SIGCONT)
        answer: dict[str, Any]
        if not select.select([process.stdout], [], [], _PATIENCE_SECONDS)[0]:
            answer = {"problem": f"failed: no answer in {_PATIENCE_SECONDS} s; see {self._log}"}
        elif line := process.stdout.readline():
            answer = json.loads(line)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        else:
            answer = {"problem": f"failed: died with status {process.wait()}; see {self._log}"}
        if "problem" in answer:
            self.result.problem = answer["problem"]
            self.close()
            return None
        return answer


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError):  # It has not made its group yet, or has gone.
        os.killpg(process.pid, number)
