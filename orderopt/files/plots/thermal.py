"""What `derive` measured, against β."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.plots.figure import NotebookFigure
from orderopt.files.plots.style import RED
from orderopt.support.errors import printable

_PANELS = {
    "log_z": "log Z / N",
    "energy": "energy / N",
    "heat_capacity": "heat capacity / N",
    "entropy": "entropy / N",
    "abs_magnetisation": "|magnetisation| / N",
    "susceptibility": "susceptibility",
    "binder": "Binder ratio",
    "kl": "KL(model ‖ Boltzmann), nats",
    "ess": "effective share of plain draws",
}
_OF_INEXACT_MODELS = ("kl", "ess")
_LINEAR_SPAN = 50
"""Values of β that span a larger factor get a logarithmic axis. Chosen by eye."""


def thermal_figure(points: Sequence[Thermodynamics], name: str, variables: int) -> Figure:
    """Every β must be finite. A figure that no point has gets no panel."""
    points = sorted(points, key=lambda point: point.beta)
    betas, doubtful = np.array([point.beta for point in points]), np.array([not point.converged for point in points])
    keys = [key for key in _PANELS if any(getattr(point, key) is not None for point in points)]
    if all(point.exact for point in points):
        keys = [key for key in keys if key not in _OF_INEXACT_MODELS]
    rows = 3 if len(keys) > 8 else 2
    columns = -(-len(keys) // rows)
    figure = NotebookFigure((3.7 * columns, 2.9 * rows))
    first = None
    for number, key in enumerate(keys, 1):
        axes = figure.add_subplot(rows, columns, number, sharex=first)
        first = first or axes
        scale = variables if key == "log_z" else 1
        # None becomes NaN, which is not drawn.
        values = np.array([getattr(point, key) for point in points], float) / scale
        errors = np.array([getattr(point, f"{key}_error", None) for point in points], float) / scale
        axes.errorbar(betas, values, yerr=np.nan_to_num(errors), marker="o", markersize=3.5, linewidth=1, capsize=3)
        axes.plot(betas[doubtful], values[doubtful], "x", color=RED, markersize=10, label="not converged", zorder=3)
        axes.set_ylabel(_PANELS[key])
        axes.grid(alpha=0.3)
        if number > len(keys) - columns:
            axes.set_xlabel("β")
        if key in ("abs_magnetisation", "kl", "ess"):
            axes.set_ylim(0, 1.05 if key == "ess" else None)
    assert first is not None
    if len(warm := betas[betas > 0]) and warm[-1] > _LINEAR_SPAN * warm[0]:
        first.set_xscale("symlog", linthresh=warm[0], linscale=0.3)
        first.set_xlim(-0.3 * warm[0], 1.5 * warm[-1])
    if doubtful.any():
        first.legend()
    figure.suptitle(f"{printable(name)} (bars are one standard error)", parse_math=False)
    return figure
