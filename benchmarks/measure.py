"""What every benchmark shares: taking turns, ratios, the machine's description, and tables.

    rates = take_turns({"ours": partial(rate, ours, 1.0), "theirs": partial(rate, theirs, 1.0)})
    print_table(["", "rows/s", "ratio"], [["ours", f"{Spread.of(rates['ours']).median:,.0f}",
                                           ratio(rates["ours"], rates["theirs"])]])

Only the standard library is used, so that this module imports in every peer's environment.
"""

from __future__ import annotations

import json
import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bench"
"""Where benchmarks keep prepared data and, by default, results."""


def peer_environment(name: str) -> Path:
    """Where benchmarks/peers.sh installs a peer."""
    return Path(os.environ.get("SAFEIO_PEERS", ROOT / "build" / "peers")).absolute() / name


@dataclass(frozen=True)
class Spread:
    """The median of some measurements, with the lowest and the highest."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Spread:
        ordered = sorted(values)
        return cls(statistics.median(ordered), ordered[0], ordered[-1])

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.median:{spec}} ({self.low:{spec}}-{self.high:{spec}})"


def rate(step: Callable[[], int], seconds: float) -> float:
    """Call ``step``, which returns how many items it handled, for ``seconds``; give items/s."""
    start = time.perf_counter()
    items = step()
    while (elapsed := time.perf_counter() - start) < seconds:
        items += step()
    return items / elapsed


def take_turns(
    contenders: Mapping[str, Callable[[], float]], rounds: int = 5, warm_up: bool = True
) -> dict[str, list[float]]:
    """Measure each contender once a round, and return each one's measurements in round order.

    The order reverses every round, so that a drift in the machine's speed favours nobody. A
    contender must leave nothing running, or prefetching, between its turns.
    """
    names = list(contenders)
    if warm_up:
        for name in names:
            contenders[name]()
    results: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            results[name].append(contenders[name]())
        names.reverse()
    return results


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> Spread:
    """The spread of the round-by-round ratios of two results of `take_turns`."""
    return Spread.of(a / b for a, b in zip(ours, theirs, strict=True))


def proc_field(path: str, name: str) -> str | None:
    """The value of the first ``name: value`` line of a file under /proc, if there is one."""
    try:
        lines = Path(path).read_text().splitlines()
    except OSError:
        return None
    pairs = (line.partition(":") for line in lines)
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)


def proc_bytes(path: str, name: str) -> int:
    """A ``name: 123 kB`` field of a file under /proc, in bytes; 0 if there is none."""
    return int((proc_field(path, name) or "0").split()[0]) * 1024


def peak_memory() -> int:
    """This process's peak resident bytes, and the pages that its children do not share."""
    tasks = Path("/proc/self/task").glob("*/children")
    total = proc_bytes("/proc/self/status", "VmHWM")
    for task in tasks:
        try:
            children = task.read_text().split()
        except OSError:  # The thread has ended.
            continue
        for child in children:
            for field in ("Private_Clean", "Private_Dirty"):
                total += proc_bytes(f"/proc/{child}/smaps_rollup", field)
    return total


def cpu_seconds() -> tuple[float, float]:
    """The whole system's busy CPU time so far, and what a hypervisor has withheld from it."""
    user, nice, system, *_, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    ticks = os.sysconf("SC_CLK_TCK")
    return (user + nice + system) / ticks, stolen / ticks


def background_load(seconds: float = 0.1) -> float:
    """How many CPUs other programs keep busy while this one sleeps."""
    before = cpu_seconds()[0]
    time.sleep(seconds)
    return (cpu_seconds()[0] - before) / seconds


def machine() -> str:
    """One line on the hardware and the system, to stand beside every figure."""
    cpu = proc_field("/proc/cpuinfo", "model name") or platform.processor() or "unknown CPU"
    family, model = (proc_field("/proc/cpuinfo", name) for name in ("cpu family", "model"))
    if family and model:
        cpu += f" (family {family}, model {model})"
    memory = proc_bytes("/proc/meminfo", "MemTotal") / 2**30
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} CPUs, {memory:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a Markdown table whose first ``left`` columns align left, and the others right."""
    cells = [list(header), *([format(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * (w - 1) + ("-" if i < left else ":") for i, w in enumerate(widths)])
    for line in cells:
        padded = (
            cell.ljust(widths[i]) if i < left else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        )
        print(f"| {' | '.join(padded)} |", flush=True)


def save_json(path: Path, results: Mapping[str, object]) -> None:
    """Write ``results``, which may hold dataclasses, with the machine's description."""
    path.parent.mkdir(parents=True, exist_ok=True)
    document = {"version": 1, "machine": machine(), **results}
    path.write_text(json.dumps(document, indent=1, default=asdict) + "\n")
