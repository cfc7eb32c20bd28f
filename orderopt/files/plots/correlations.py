"""The pictures of a fitted model's check, and of learned couplings."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orderopt.files.plots.style import BLUE, RED, TWO_PANELS
from orderopt.fitting.correlations import Comparisons, CorrelationCheck

_MAX_NAMED = 30
"""Spins whose labels fit along an axis."""
_MAX_STRENGTHS, _MAX_LETTERS = 100_000, 24


def correlation_figure(check: CorrelationCheck) -> Figure:
    """The model's covariances and means against the data's, and the variables in which they differ."""
    figure = Figure(figsize=(1.6 * TWO_PANELS[0], TWO_PANELS[1]), layout="constrained")
    *panels, matrix = figure.subplots(1, 3)
    is_table = check.kind == "indicators"
    for axes, are_means in zip(panels, (False, True), strict=True):
        _scatter(axes, [group for group in check.groups if group.are_means == are_means])
        title = ("Proportions" if is_table else "Means") if are_means else f"Covariances of {check.kind}"
        axes.set(title=title, xlabel=check.against.replace("reads", "rows" if is_table else "reads"), ylabel="model")
        axes.locator_params(nbins=6)
    colours = colormaps["Blues"].with_extremes(over=RED, bad="0.85")
    image = matrix.imshow(check.by_variable, cmap=colours, vmin=0, vmax=check.threshold)
    figure.colorbar(image, shrink=0.8, extend="max", label="standard errors")
    matrix.set(title="Largest difference, by column")
    _name_axes(matrix, check.labels)
    return figure


def _scatter(axes: Axes, groups: Sequence[Comparisons]) -> None:
    area = float(np.clip(4000 / max(1, sum(group.total for group in groups)), 4, 24))
    for group in groups:
        colour, name = (RED, "beyond sampling error") if group.are_beyond_noise else (BLUE, "within sampling error")
        label = f"{name}: {group.total:,}"
        axes.scatter(group.of_data, group.of_model, s=area, c=colour, lw=0, label=label, rasterized=True)
    values = np.concatenate([[-0.05, 0.05], *(np.append(group.of_data, group.of_model) for group in groups)])
    margin = 0.05 * np.ptp(values)
    limits = values.min() - margin, values.max() + margin
    axes.plot(limits, limits, color="0.6", lw=0.8, zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    axes.legend(frameon=False, loc="upper left", markerscale=1.5)


def _name_axes(matrix: Axes, labels: Sequence[Hashable]) -> None:
    names = [str(label)[:_MAX_LETTERS] for label in labels]
    matrix.set_xticks(range(len(names)), names, rotation=90, fontsize=7, parse_math=False)
    matrix.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)


def coupling_figure(estimates: np.ndarray, threshold: float, labels: Sequence[Hashable]) -> Figure:
    """`estimates` is symmetric, with the fields on its diagonal."""
    figure = Figure(figsize=TWO_PANELS, layout="constrained")
    matrix, ranked = figure.subplots(1, 2)
    reach = np.abs(estimates).max() or 1
    figure.colorbar(matrix.imshow(estimates, cmap="RdBu_r", vmin=-reach, vmax=reach), shrink=0.8)
    matrix.set(title="Couplings, with fields on the diagonal")
    if len(labels) <= _MAX_NAMED:
        _name_axes(matrix, labels)
    strengths = np.sort(np.abs(estimates[np.triu(estimates != 0, 1)]))[::-1][:_MAX_STRENGTHS]
    ranked.plot(1 + np.arange(len(strengths)), strengths, ".", color=BLUE, rasterized=True)
    ranked.axhline(threshold, color=RED, lw=0.8, label=f"threshold {threshold:.3g}")
    ranked.set(title="Strengths of the couplings", xlabel="rank", yscale="log" if len(strengths) else "linear")
    ranked.legend(frameon=False)
    return figure
