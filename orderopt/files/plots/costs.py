"""Pictures of what orders and contraction paths cost."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orderopt.files.plots.figure import NotebookFigure
from orderopt.files.plots.style import BLUE, RED, TWO_PANELS

_MOST_MARKED_STEPS = 100
"""Chosen by eye: more markers run together."""


class Panel(NamedTuple):
    """One measure of every order."""

    title: str
    values: Sequence[tuple[float | None, float | None]]
    """Each with its standard error. None is what cannot be had."""
    floor: float | None = None


def comparison_figure(names: Sequence[str], panels: Sequence[Panel]) -> Figure:
    figure = NotebookFigure((TWO_PANELS[0], 1.4 + 0.5 * len(names)))
    for axes, panel in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        for row, (value, error) in enumerate(panel.values):
            if value is None:
                axes.annotate("not measured", (0.5, row), xycoords=axes.get_yaxis_transform(), ha="center", color="0.4")
            else:
                axes.errorbar(value, row, xerr=error, fmt="o", color=BLUE, capsize=3)
        if panel.floor is not None:
            axes.axvline(panel.floor, color=RED, linestyle="--", linewidth=1, label="a perfect sampler")
            axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_xlabel(panel.title, parse_math=False)
        axes.set(ylim=(len(names) - 0.5, -0.5), axisbelow=True)
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.grid(axis="y", color="0.9")
    figure.suptitle("Lower is better. A bar is one standard error.", fontsize=11)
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
