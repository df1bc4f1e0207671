"""How many threads this process should use."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path


def default_threads() -> int:
    """The CPUs that affinity and cgroup quotas allow, shared among the machine's ranks."""
    cpus = min([len(os.sched_getaffinity(0)), *cgroup_quotas()])
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return max(cpus // max(int(ranks) if ranks.isdecimal() else 1, 1), 1)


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
