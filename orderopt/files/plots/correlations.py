"""The picture of `fit --plot`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orderopt.files.plots.style import BLUE, RED, TWO_PANELS
from orderopt.fitting.checking import CorrelationCheck, HeldOutCheck

_MAX_POINTS = 40_000
"""Of each colour in a panel. Not tuned: more take longer to draw, and show nothing new."""


def correlation_figure(held_out: HeldOutCheck) -> Figure:
    """The model's covariances and means against the data's."""
    check = held_out.correlations
    figure = Figure(figsize=TWO_PANELS, layout="constrained")
    is_mean = check.pairs[:, 0] == check.pairs[:, 1]
    panels = (f"Covariances of {held_out.kind}", ~is_mean), ("Means", is_mean)
    for axes, (title, shown) in zip(figure.subplots(1, 2), panels, strict=True):
        _draw(axes, check, shown)
        axes.set(title=title, xlabel=held_out.data_name, ylabel="model")
        axes.locator_params(nbins=6)
    return figure


def _draw(axes: Axes, check: CorrelationCheck, shown: np.ndarray) -> None:
    beyond = check.beyond_noise
    for chosen, colour, name in (
        (shown & ~beyond, BLUE, "within noise"),
        (shown & beyond, RED, "beyond noise"),
    ):
        # Of very many points, those nearest to the origin would only cover each other.
        sizes = np.abs(check.of_data[chosen]) + np.abs(check.of_model[chosen])
        points = np.flatnonzero(chosen)[np.argsort(-sizes)[:_MAX_POINTS]]
        area = float(np.clip(4000 / max(1, shown.sum()), 4, 24))
        label = f"{name}: {chosen.sum():,}"
        axes.scatter(
            check.of_data[points], check.of_model[points], s=area, c=colour, lw=0, label=label, rasterized=True
        )
    values = np.concatenate([check.of_data[shown], check.of_model[shown], [-0.05, 0.05]])
    margin = 0.05 * np.ptp(values)
    limits = values.min() - margin, values.max() + margin
    axes.plot(limits, limits, color="0.6", lw=0.8, zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    axes.legend(frameon=False, loc="upper left", markerscale=1.5)
