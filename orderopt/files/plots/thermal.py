"""What `derive` measured, against β."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.plots.style import RED
from orderopt.support.errors import printable

_PANELS = {
    "log_z": "log Z / N",
    "energy": "energy a spin",
    "heat_capacity": "heat capacity a spin",
    "abs_magnetisation": "|magnetisation| a spin",
    "kl": "KL(model ‖ Boltzmann), nats",
    "ess": "effective share of plain draws",
}
_LINEAR_SPAN = 50
"""Values of β that span a larger factor get a logarithmic axis. Chosen by eye."""


def thermal_figure(points: Sequence[Thermodynamics], name: str, spins: int) -> Figure:
    points = sorted(points, key=lambda point: point.beta)
    betas, doubtful = np.array([point.beta for point in points]), np.array([not point.converged for point in points])
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True)
    for axes, (key, label) in zip(panels.flat, _PANELS.items(), strict=True):
        scale = spins if key == "log_z" else 1
        values = np.array([getattr(point, key) for point in points]) / scale
        errors = [getattr(point, f"{key}_error") / scale for point in points] if key not in ("kl", "ess") else None
        axes.errorbar(betas, values, yerr=errors, marker="o", markersize=3.5, linewidth=1, capsize=3)
        axes.plot(betas[doubtful], values[doubtful], "x", color=RED, markersize=10, label="not converged", zorder=3)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    for axes in panels[1]:
        axes.set_xlabel("β")
        axes.set_ylim(bottom=0)
    panels[1, 2].set_ylim(top=1.05)
    if len(warm := betas[betas > 0]) and warm[-1] > _LINEAR_SPAN * warm[0]:
        panels[0, 0].set_xscale("symlog", linthresh=warm[0], linscale=0.3)
        panels[0, 0].set_xlim(-0.3 * warm[0], 1.5 * warm[-1])
    if doubtful.any():
        panels[0, 0].legend()
    figure.suptitle(f"{printable(name)} (bars are one standard error)", parse_math=False)
    return figure
