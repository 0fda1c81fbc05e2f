"""The chart of the docs: our time over the fastest peer's, in every cell of the matrix."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .records import Results
from .suite import Suite
from .targets import figure_of

_STYLES = {"float32": ("o", "#0072b2"), "float64": ("D", "#d55e00"), "other": ("s", "#555555")}


def _label_and_series(cell_name: str) -> tuple[str, str]:
    function, dtype, layout = cell_name.split("/")
    if dtype in _STYLES:
        return f"{function}, {layout.replace(':', ' axis ')}", dtype
    return f"{function}, {dtype}", "other"


def _panel(axes: Axes, suite: Suite, results: Results, rows: list[str]) -> None:
    points: dict[str, list[tuple[float, int]]] = {series: [] for series in _STYLES}
    for cell in results["cells"]:
        if (ratio := figure_of(cell, suite.ratios["ours / best"])) is not None:
            label, series = _label_and_series(cell["name"])
            points[series].append((ratio, rows.index(label)))
    for series, (marker, color) in _STYLES.items():
        if points[series]:
            x, y = zip(*points[series], strict=True)
            axes.scatter(x, y, s=22, marker=marker, color=color, label=series, alpha=0.8, zorder=2)
    axes.set_xscale("log", base=2)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0.45), max(high, 2.2))
    axes.axvspan(1, axes.get_xlim()[1], color="#f6e9e4", zorder=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if x >= 1 else f"1/{1 / x:g}")
    axes.set_xlabel("clreduce's time over the fastest peer's\n(left of 1, clreduce is faster)")
    axes.set_title(f"{suite.title}\n{results['device'][:48]}", fontsize=9)
    axes.grid(color="#dddddd", linewidth=0.5)


def draw(panels: list[tuple[Suite, Results]], path: Path) -> None:
    names = [cell["name"] for _, results in panels for cell in results["cells"]]
    rows = list(dict.fromkeys(_label_and_series(name)[0] for name in names))
    with matplotlib.rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure = Figure((1.5 + 4 * len(panels), 1.5 + 0.17 * len(rows)), layout="constrained")
        row_of_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (suite, results) in zip(row_of_axes, panels, strict=True):
            _panel(axes, suite, results, rows)
        first = row_of_axes[0]
        first.set_yticks(range(len(rows)), rows)
        first.set_ylim(len(rows), -1)
        figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.savefig(path, metadata={"Date": None})
