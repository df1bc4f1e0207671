"""How many threads this process should use."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from safeio._base.arguments import whole_number


def default_threads(ranks_counted: int = 1) -> int:
    """The launcher's CPUs shared among the machine's ranks, but no more than this rank's own.

    `ranks_counted` serves if the launcher does not say how many ranks the machine has.
    """
    own = set(os.sched_getaffinity(0))
    launchers = set(own)  # A rank that is bound to cores has had its share already.
    with contextlib.suppress(OSError):
        launchers.update(os.sched_getaffinity(os.getppid()))
    share = min([len(launchers), *cgroup_quotas()]) // (_local_ranks() or ranks_counted)
    return max(min(share, len(own), count_in("SLURM_CPUS_PER_TASK") or share), 1)


def thread_count(threads: int | None) -> int:
    return default_threads() if threads is None else whole_number("threads", threads, 1, 4096)


def count_in(*variables: str) -> int:
    """The first positive number among these environment variables, or 0."""
    values = (os.environ.get(name, "") for name in variables)
    return next(filter(None, (int(value) for value in values if value.isdecimal())), 0)


def _local_ranks() -> int:
    """0 if no launcher tells. torchrun and mpirun come first, as they may run inside srun."""
    if told := count_in("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"):
        return told
    node = count_in("SLURM_NODEID")
    runs = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")  # Such as "4(x2),3".
    for tasks, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", runs):
        node -= int(nodes or 1)
        if node < 0:
            return int(tasks)
    return 0


def cgroup_quotas(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """The quota, in CPUs, of each cgroup that has one from this process's own upwards."""
    groups = {Path("/")}
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                groups |= {Path(group), *Path(group).parents}
    for path in groups:
        unified, legacy = root / path.relative_to("/"), root / "cpu" / path.relative_to("/")
        for files in (
            [unified / "cpu.max"],
            [legacy / "cpu.cfs_quota_us", legacy / "cpu.cfs_period_us"],
        ):
            with contextlib.suppress(OSError, ValueError):  # No such file, or "max".
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                if quota > 0:
                    yield math.ceil(quota / period)
