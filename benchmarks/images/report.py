"""The benchmark's tables and its chart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.images.contender import Result
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import Spread, print_table, ratio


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


def _charted(result: Result) -> bool:
    """Side questions stay in the tables, so that the chart compares like with like."""
    row = result.row
    cached = row.cache or row.cache_dir
    aside = row.cold or cached or row.reduced_decode or row.name in ("folder", "one-thread")
    return not (result.problem or aside)


def save_chart(path: Path, results: Mapping[str, Sequence[Result]], caption: str) -> bool:
    """Draw one panel of bars for each workload; false if there is nothing to draw."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {name: bars for name, rows in results.items() if (bars := [*filter(_charted, rows)])}
    if not panels:
        return False
    columns = min(2, len(panels))
    sizes = [len(bars) for bars in panels.values()]
    heights = [max(sizes[i : i + columns]) for i in range(0, len(sizes), columns)]
    with rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "safeio"}):
        inches = (5.6 * columns, 0.23 * sum(heights) + 0.5 * len(heights) + 0.4)
        figure = Figure(figsize=inches, layout="constrained")
        grid = figure.add_gridspec(len(heights), columns, height_ratios=heights, hspace=0.06)
        for place, (name, bars) in enumerate(panels.items()):
            axes = figure.add_subplot(grid[divmod(place, columns)])
            bars.sort(key=lambda result: (result.row.is_peer, -median(result.rates)))
            spreads = [Spread.of(result.rates) for result in bars]
            for y, (result, spread) in enumerate(zip(bars, spreads, strict=True)):
                row = result.row
                colour = "#b4bac2" if row.is_peer else "#7fb2e5" if row.first_epoch else "#1f6fc4"
                axes.barh(y, spread.median, 0.72, color=colour)
                axes.hlines(y, spread.low, spread.high, color="#30363d", linewidth=0.8)
                text = f"{spread.median:,.0f}"
                if result.ratios and not row.is_peer:
                    text += f"  ({next(iter(result.ratios.values())).median:.1f}x)"
                axes.annotate(
                    text, (spread.high, y), (4, 0), textcoords="offset points", va="center"
                )
            axes.set_yticks(range(len(bars)), [result.row.label for result in bars])
            axes.set_xticks([])
            axes.set_xlim(0, 1.45 * max(spread.high for spread in spreads))
            axes.set_ylim(heights[place // columns] - 0.5, -0.5)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
            title = f"{name}: {WORKLOADS[name].title}"
            axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
        figure.supxlabel(caption, fontsize=8, color="#57606a")
        for suffix in (".svg", ".png"):
            figure.savefig(path.with_suffix(suffix), dpi=110, metadata={"Date": None})
    return True
