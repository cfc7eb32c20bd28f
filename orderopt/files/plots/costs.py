"""Pictures of what orders and contraction paths cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orderopt.files.plots.figure import NotebookFigure
from orderopt.files.plots.style import BLUE, RED, TWO_PANELS

_MOST_MARKED_STEPS = 100
"""Chosen by eye: more markers run together."""
_MOST_INCHES = 100
_CAMPAIGN_PANELS = {
    "kl": "KL divergence, in nats",
    "nll_test": "held-out NLL, in nats",
    "log10_table_size": "log₁₀ of the table size",
    "d": "d",
    "K": "K",
}


class Panel(NamedTuple):
    """One measure of every order."""

    title: str
    values: Sequence[tuple[float | None, float | None]]
    """Each with its standard error. None is what cannot be had."""
    floor: float | None = None


def draw_panel(axes: Axes, names: Sequence[str], panel: Panel) -> None:
    for row, (value, error) in enumerate(panel.values):
        if value is None:
            axes.annotate("not measured", (0.5, row), xycoords=axes.get_yaxis_transform(), ha="center", color="0.4")
        else:
            axes.errorbar(value, row, xerr=error, fmt="o", color=BLUE, capsize=3)
    if panel.floor is not None:
        axes.axvline(panel.floor, color=RED, linestyle="--", linewidth=1, label="a perfect sampler")
        axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    _label_rows(axes, names, panel.title)
    axes.xaxis.set_major_locator(MaxNLocator(5))


def _label_rows(axes: Axes, names: Sequence[str], title: str) -> None:
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_xlabel(title, parse_math=False)
    axes.set(ylim=(len(names) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="y", color="0.9")


def comparison_figure(names: Sequence[str], panels: Sequence[Panel]) -> Figure:
    figure = NotebookFigure((TWO_PANELS[0], 1.4 + 0.5 * len(names)))
    for axes, panel in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        draw_panel(axes, names, panel)
    figure.suptitle("Lower is better. A bar is one standard error.", fontsize=11)
    return figure


def campaign_figure(rows: Mapping[str, Sequence[Mapping[str, Mapping[str, float | None]]]]) -> Figure:
    """Each row has some runs, each run its orders by name, and each order its figures. A mark is one order of a run."""
    marks = [
        (row, name, order) for row, runs in enumerate(rows.values()) for run in runs for name, order in run.items()
    ]
    names = list(dict.fromkeys(name for _, name, _ in marks))
    keys = [key for key in _CAMPAIGN_PANELS if any(order.get(key) is not None for *_, order in marks)]
    keys = [key for key in keys if key != "nll_test" or "kl" not in keys]
    figure = NotebookFigure((4 + 3 * len(keys), min(1.6 + 0.7 * len(rows), _MOST_INCHES)))
    for axes, key in zip(figure.subplots(1, len(keys), sharey=True, squeeze=False)[0], keys, strict=True):
        for place, name in enumerate(names):
            shift = 0.7 * ((place + 0.5) / len(names) - 0.5)
            own = [(order.get(key), row + shift) for row, other, order in marks if other == name]
            values, heights = np.array(own, float).T
            axes.plot(values, heights, f"{'os^vD'[place % 5]}C{place}", alpha=0.7, ms=5, label=name)
        least, most = axes.dataLim.intervalx
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=key in ("d", "K"), min_n_ticks=1))
        if 0 < 10 * least < most:
            axes.set_xscale("log")
        _label_rows(axes, list(rows), _CAMPAIGN_PANELS[key])
    title = "Lower is better. A mark is one job."
    figure.legend(
        handles=figure.axes[0].lines, loc="outside upper center", ncols=len(names), frameon=False, title=title
    )
    return figure


def path_figure(log2_sizes: Sequence[float], log2_limit: float | None, title: str) -> Figure:
    """The size of each step's result."""
    figure = NotebookFigure(TWO_PANELS)
    axes, is_short = figure.subplots(), len(log2_sizes) <= _MOST_MARKED_STEPS
    axes.plot(range(1, len(log2_sizes) + 1), log2_sizes, "o-" if is_short else "-", color=BLUE, ms=4, lw=0.8)
    if log2_limit is not None:
        axes.axhline(log2_limit, color=RED, linestyle="--", linewidth=1, label="the largest size allowed")
        axes.legend(frameon=False)
    axes.set(xlabel="contraction", ylabel="log₂ of the entries of its result", title=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
