"""What `derive` prints, for one β or several."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from orderopt.api.reports.layout import Grid, Reported, Section
from orderopt.core.evidence import BayesianNetwork
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.cells import label_to_json
from orderopt.files.stored.derivations import DERIVATION_FORMAT
from orderopt.support.errors import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AVERAGES = ("energy", "heat capacity", "entropy", "|magnetisation|", "susceptibility", "Binder ratio")
_WHAT_IS_PROVED = (
    "log Z is proved to lie in its range. Each figure with ± is an estimate, and is not proved, even where it has "
    "converged: its error leaves out any heavy states that no draw or search has reached."
)
_OF_A_NETWORK = ("status", "log Z", "proved range", "seconds")
_SHOWN_VARIABLES = 40
"""A larger lowest state is left to the JSON. A matter of taste: this takes a few lines."""


class Subject(NamedTuple):
    """The model that was derived from, as a report names it."""

    name: str
    heading: str
    nodes: int
    edges: int | None = None
    """None if it is unknown, as for a model from a file."""
    notes: Sequence[str] = ()
    network: BayesianNetwork | None = None


class DerivationReport(Reported):
    _subject: Subject

    @property
    @abstractmethod
    def points(self) -> Sequence[Thermodynamics]:
        """What was measured at each β."""

    @abstractmethod
    def _leading_sections(self) -> list[Section]:
        """What a Bayesian network says in place of the thermal figures, or nothing."""

    def to_json(self) -> dict[str, object]:
        """What `derive --json` prints."""
        subject = self._subject
        return {
            "format": DERIVATION_FORMAT,
            "graph": {"name": subject.name, "nodes": subject.nodes, "edges": subject.edges},
            "points": list(map(_point_json, self.points)),
            "notes": list(subject.notes),
        }

    def plot(self) -> "Figure":
        """A matplotlib figure of log Z and the averages, against each finite β."""
        from orderopt.files.plots.thermal import thermal_figure

        finite = [point for point in self.points if point.beta < math.inf]
        require(finite, "a plot needs a finite β")
        return thermal_figure(finite, self._subject.name, self._subject.nodes)

    def _sections(self) -> list[Section]:
        points = self.points
        if not points:
            return [[self._subject.heading], ["It was interrupted before there was a result."]]
        leading = self._leading_sections()
        remarks = [] if leading else [_lowest_state(points[-1])]
        if not leading and any(point.log_z is not None for point in points):
            remarks.insert(
                0, "Averages are for each variable. Errors are one standard error, and KL is KL(model ‖ Boltzmann)."
            )
        if any(map(proved_range, points)):
            remarks.append(_WHAT_IS_PROVED)
        remarks += [f"Note: {note}." for note in self._subject.notes]
        remarks += [f"Note: at β = {point.beta:g}, {note}." for point in points for note in point.notes]
        if not all(point.converged for point in points):
            remarks.append("Where it has not converged, the errors cannot be trusted. A longer --time-limit may help.")
        return [[self._subject.heading], *leading, *([grid] for grid in _grids(points, bool(leading))), remarks]


def _point_json(point: Thermodynamics) -> dict[str, object]:
    """Without the figures that do not apply. JSON has no infinity, so that β is text."""
    figures = {key: value for key, value in vars(point).items() if value is not None}
    state = {str(label): label_to_json(value) for label, value in (point.lowest_state or {}).items()}
    return figures | {"beta": "inf" if point.beta == math.inf else point.beta, "lowest_state": state}


def with_error(value: float | None, error: float | None) -> str:
    """To the error's second digit. An exact value loses only the noise of rounding."""
    if value is None:
        return ""
    if not error:
        return f"{round(value, 15):z.10g}"
    decimals = min(10, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}"


def proved_range(point: Thermodynamics) -> str:
    """Of log Z, rounded outwards. It is empty for an exact model."""
    if point.exact or point.log_z_lower is None or point.log_z_upper is None:
        return ""
    return f"{math.floor(100 * point.log_z_lower) / 100:z.2f} to {math.ceil(100 * point.log_z_upper) / 100:z.2f}"


def _status(point: Thermodynamics) -> str:
    if not point.converged:
        return "not converged"
    if point.beta == math.inf:
        return "proved" if point.lowest_proved else "best found"
    return "exact" if point.exact else "converged"


def _cells(point: Thermodynamics) -> dict[str, str]:
    """What does not apply is empty."""

    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    is_finite = point.beta < math.inf
    return {
        "β": f"{point.beta:g}",
        "status": _status(point),
        "log Z": with_error(point.log_z, point.log_z_error),
        "proved range": proved_range(point),
        "KL": shown(point.kl, ".3g"),
        "effective share": shown(point.ess, ".2g"),
        "energy": with_error(point.energy, point.energy_error),
        "heat capacity": with_error(point.heat_capacity, point.heat_capacity_error),
        "entropy": with_error(point.entropy, point.entropy_error),
        "|magnetisation|": with_error(point.abs_magnetisation, point.abs_magnetisation_error),
        "susceptibility": with_error(point.susceptibility, point.susceptibility_error),
        "Binder ratio": with_error(point.binder, point.binder_error),
        "lowest energy": f"{shown(point.lowest_energy, 'z.12g')} ({'proved' if point.lowest_proved else 'not proved'})",
        "cut": shown(point.cut, "z.12g"),
        "terms": f"{point.terms:,}" if is_finite else "",
        "order": point.order,
        "seconds": f"{point.seconds:.1f}",
    }


def _grids(points: Sequence[Thermodynamics], is_network: bool) -> list[Grid]:
    cells = [_cells(point) for point in points]
    names = [name for name in (_OF_A_NETWORK if is_network else cells[0]) if any(row[name] for row in cells)]
    if len(cells) == 1:
        return [Grid([(name, cells[0][name]) for name in names], left=[0, 1], has_heading=False)]

    def grid(columns: list[str], left: list[int]) -> Grid:
        return Grid([columns, *([row[name] for name in columns] for row in cells)], left)

    # One table of all the columns would be too wide for a terminal.
    averages = [name for name in names if name in _AVERAGES]
    others = grid([name for name in names if name not in averages], left=[0, 1])
    return [others, grid(["β", *averages], left=[0])] if averages else [others]


def _lowest_state(point: Thermodynamics) -> str:
    state = point.lowest_state or {}
    if len(state) > _SHOWN_VARIABLES:
        return "The lowest energy is a total, and does not depend on β. --json has its state."
    pairs = ", ".join(f"{label}={value}" for label, value in state.items())
    return f"The lowest energy is a total, and does not depend on β. Its state is {pairs}."
