"""The benchmark's tables."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from benchmarks.images.contender import Result
from benchmarks.measure import print_table, ratio


def print_results(results: Sequence[Result]) -> None:
    working = {result.row.name: result for result in results if not result.problem}
    print_table(
        ["Loader", "Images/s", "Ratio to the fastest peer", "Peak MB"],
        (
            [
                result.row.label,
                f"{median(result.rates):,.0f}",
                next(iter(result.ratios.values()), "no peer"),
                f"{result.memory / 1e6:,.0f}",
            ]
            for result in working.values()
        ),
    )
    notes = [f"{result.row.label}: {result.problem}" for result in results if result.problem]
    ours = next((result for result in working.values() if not result.row.is_peer), None)
    if ours and len(ours.ratios) > 1:
        each = ", ".join(f"{peer} {spread.median:.2f}" for peer, spread in ours.ratios.items())
        notes.append(f"{ours.row.label} against each peer: {each}")
    if "loader" in working and "one-thread" in working:
        scaling = ratio(working["loader"].rates, working["one-thread"].rates)
        notes.append(f"safeio Loader, all threads against one: {scaling}")
    if notes:
        print("".join(f"\n- {note}" for note in notes), flush=True)
