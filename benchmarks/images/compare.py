"""Runs one workload: its loaders take turns, and their outputs and rates are compared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from statistics import mean, median

from benchmarks.images.contender import Contender, Result
from benchmarks.images.job import Job
from benchmarks.images.workloads import Workload
from benchmarks.measure import background_load, cpu_seconds, ratio, take_turns


def compare(jobs: Sequence[Job], rounds: int, seconds: float) -> list[Result]:
    with ThreadPoolExecutor(2) as starters, ExitStack() as stack:
        contenders = {job.row.name: stack.enter_context(closing(Contender(job))) for job in jobs}
        # Peers come last in a table, and take the longest to start.
        list(starters.map(Contender.start, reversed(contenders.values())))
        turns = {name: partial(each.turn, seconds) for name, each in contenders.items()}
        jobs[0].data.load_into_page_cache(files=any(job.row.folder for job in jobs))
        for name, rates in _watched_turns(turns, rounds).items():
            if not contenders[name].result.problem:
                contenders[name].result.rates = rates
    results = [each.result for each in contenders.values()]
    check_outputs(jobs[0].workload, results)
    add_ratios(results)
    return results


def _watched_turns(turns: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Take turns, and warn if the loaders did not have the CPUs to themselves."""
    before = cpu_seconds()
    rates = take_turns({**turns, "others": background_load}, rounds, warm_up=False)
    busy, stolen = (now - then for now, then in zip(cpu_seconds(), before, strict=True))
    if (load := mean(rates.pop("others"))) > 0.25:
        print(f"Warning: other programs kept {load:.1f} CPUs busy during these rounds.\n")
    if stolen > max(0.05 * busy, 0.1):
        share = stolen / (stolen + busy)
        print(f"Warning: the hypervisor withheld {share:.0%} of the CPU time in these rounds.\n")
    return rates


def check_outputs(workload: Workload, results: Sequence[Result]) -> None:
    """Disqualify each row whose batches are unlike the first peer's."""
    working = sorted((r for r in results if not r.problem), key=lambda r: not r.row.is_peer)
    # In standard deviations of a pixel. Random recipes compare different random samples.
    tolerance = 0.25 if workload.random else 0.1
    for result in working[1:]:
        model = working[0]
        if result.output != model.output:
            result.problem = f"failed: gives {result.output}, {model.row.label} {model.output}"
            continue
        pairs = zip(result.statistics, model.statistics, strict=True)
        if not all(abs(ours - theirs) <= tolerance for ours, theirs in pairs):
            result.problem = f"failed: its values differ from those of {model.row.label}"


def add_ratios(results: Sequence[Result]) -> None:
    """Give each row its ratio to every peer that read from the same kind of storage."""
    working = sorted((r for r in results if not r.problem), key=lambda r: -median(r.rates))
    for result in working:
        result.ratios = {
            peer.row.label: ratio(result.rates, peer.rates)
            for peer in working
            if peer.row.is_peer and peer.row.cold == result.row.cold
        }
