"""The paper's figures, each with the exact error beside the sampled one. Sizes and colours were chosen by eye."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

import orderopt
from evaluation.fitted import SEARCH_STEPS
from evaluation.harness import Row, grouped
from orderopt.api.results import tree_of
from orderopt.files.plots.orders import draw_order, positions_of
from orderopt.files.plots.style import BLUE

_COLOURS = {"sequential": "C0", "checkerboard": "C1", "diagonal": "C2", "cross": "C2", "found": "C3", "fit": "C4"}
_NAMES = {"found": "found, (d, K)", "fit": "found, fit"}
_AXES = {
    "reads": "training samples",
    "generated": "generated samples",
    "epsilon": "sampled ε",
    "epsilon_exact": "exact ε",
    "kl": "exact KL (nats)",
}


def orders_figure(graph_name: str) -> Figure:
    """Figures 2 and 6."""
    found = orderopt.find_order(graph_name, objective="dk", steps=10 * SEARCH_STEPS)
    scores, positions = {**found.baselines, "found": found}, positions_of(tree_of(found).graph)
    size = 3.4 if len(found.labels) < 40 else 4.8
    figure = Figure(figsize=(size * len(scores), size + 0.5), layout="constrained")
    for axes, (name, score) in zip(figure.subplots(1, len(scores)), scores.items(), strict=True):
        draw_order(axes, tree_of(score), score.labels, name, positions)
    figure.supxlabel("Dark variables are drawn first. Red rings mark the K hardest.", fontsize=10)
    return figure


def curves_figure(means: Sequence[Row], panels: str, x: str, metrics: Sequence[str]) -> Figure:
    """A column for each value of `panels`, and a row for each metric."""
    columns = grouped(means, panels)
    figure = Figure(figsize=(max(4.4 * len(columns), 6), 3.3 * len(metrics)), layout="constrained")
    grid = figure.subplots(len(metrics), len(columns), squeeze=False)
    for column, ((value,), rows) in enumerate(columns.items()):
        grid[0, column].set_title(f"O = {value}" if panels == "model_order" else value)
        for axes, metric in zip(grid[:, column], metrics, strict=True):
            (_draw_curves if metric == "epsilon" or x == "reads" else _draw_bars)(axes, rows, x, metric)
            axes.set_ylabel(_AXES[metric])
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_curves(axes: Axes, rows: Sequence[Row], x: str, metric: str) -> None:
    curves = grouped(rows, "order")
    for place, ((order,), points) in enumerate(curves.items()):
        # Each curve is shifted a little, so that the error bars do not hide each other.
        xs = np.array([point[x] for point in points]) * 1.025 ** (place - len(curves) / 2)
        ys, spread = (np.array([point.get(key, np.nan) for point in points]) for key in (metric, f"{metric}_sd"))
        bars = [np.minimum(spread, 0.7 * ys), spread]  # on a logarithmic axis, a bar must not reach 0
        label = _NAMES.get(order, order)
        axes.errorbar(xs, ys, yerr=bars, lw=1.2, elinewidth=0.6, color=_COLOURS[order], label=label, marker="o", ms=3)
    first = next(iter(curves.values()))
    ticks = [point[x] for point in first]
    if metric == "epsilon":
        axes.plot(ticks, [point["floor"] for point in first], "k--", lw=1, label="sampling floor")
    axes.set(xscale="log", yscale="log", xlabel=f"{_AXES[x]} (thousands)")
    axes.set_xticks(ticks, [f"{tick // 1000:,}" for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
    _plain_log_labels(axes)


def _plain_log_labels(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if high < 4 * low:
        axes.yaxis.set_major_locator(MaxNLocator(5))
    elif high < 100 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_locator(NullLocator())


def _draw_bars(axes: Axes, rows: Sequence[Row], x: str, metric: str) -> None:
    """An exact error does not depend on how many samples are generated."""
    values = {row["order"]: row[metric] for row in rows}
    bars = axes.bar(list(values), list(values.values()), color=[_COLOURS[order] for order in values])
    axes.bar_label(bars, fmt="%.3g", fontsize=8)
    axes.tick_params(axis="x", labelsize=8, labelrotation=15)
    axes.margins(y=0.1)


def hypothesis_figure(rows: Sequence[Row]) -> Figure:
    panels = grouped(rows, "truncation", "family")
    figure = Figure(figsize=(9, 6.6), layout="constrained")
    for axes, (truncation, family) in zip(figure.subplots(2, 2).ravel(), sorted(panels, reverse=True), strict=True):
        for instance in grouped(panels[truncation, family], "repeat").values():
            kl = np.array([row["kl"] for row in instance])
            places = [row["d"] + min(row["K"], 17) / 20 for row in instance]
            axes.scatter(places, kl / np.median(kl), s=7, alpha=0.5, color=BLUE, linewidths=0)
        title = f"5×5 {family}, {'full model order' if truncation == 'full' else truncation}"
        axes.set(yscale="log", xlabel="d + K / 20", ylabel="exact KL over the instance's median", title=title)
        _plain_log_labels(axes)
    return figure
