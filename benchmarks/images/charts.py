"""The benchmark's charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.images.contender import Result
from benchmarks.images.workloads import WORKLOADS
from benchmarks.measure import Spread

_STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "safeio"}
_HEADLINES = {
    ("train", "loader"): "ImageNet training",
    ("train", "loader-first"): "its first epoch",
    ("train", "cache-dir"): "with a warm cache_dir",
    ("jitter", "iter"): "With colour jitter",
    ("val", "loader"): "Validation",
    ("faces", "iter"): "Faces of 112 pixels",
    ("cifar", "iter"): "CIFAR style",
}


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
    with rc_context(_STYLE):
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


def save_ratios(path: Path, results: Mapping[str, Sequence[Result]]) -> bool:
    """Draw the headline: a bar for each of `_HEADLINES` that ran; false if none did."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    found = {(name, each.row.name): each for name, rows in results.items() for each in rows}
    bars = {
        title: next(iter(found[key].ratios.values())).median
        for key, title in _HEADLINES.items()
        if key in found and found[key].ratios
    }
    if not bars:
        return False
    with rc_context(_STYLE):
        figure = Figure(figsize=(6.4, 0.26 * len(bars) + 0.7), layout="constrained")
        axes = figure.add_subplot()
        drawn = axes.barh(list(bars), list(bars.values()), 0.7, color="#1f6fc4")
        axes.bar_label(drawn, fmt="%.1f\N{MULTIPLICATION SIGN}", padding=3)
        axes.axvline(1, color="#30363d", linewidth=0.8)
        axes.set_xticks([1], ["the fastest other loader"])
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.02)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        figure.savefig(path, metadata={"Date": None})
    return True
