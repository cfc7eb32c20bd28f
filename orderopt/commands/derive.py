import json
import math
import textwrap
from argparse import Namespace
from collections.abc import Sequence

from orderopt.api.derived_model import DerivedModel
from orderopt.api.model_files import write_model
from orderopt.api.reports.layout import format_table
from orderopt.commands.flags.common import settings_of
from orderopt.commands.jobs.derive import Derived, betas_in, run_derivation
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.report import heading
from orderopt.commands.terminal import Progress, say
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_csv, write_figure
from orderopt.support.errors import printable, require
from orderopt.support.settings.deriving import DeriveSettings

_AVERAGES = ("energy", "heat capacity", "entropy", "|magnetisation|", "susceptibility", "Binder ratio")
_SHOWN_VARIABLES = 40
"""A larger lowest state is left to the JSON. A matter of taste: this takes a few lines."""


def run(arguments: Namespace) -> int:
    if arguments.plot:
        check_output(arguments.plot, PLOT_SUFFIXES)
        require(min(betas_in(arguments.beta), default=0) < math.inf, "--plot needs a finite β")
    for flag, path, suffix in ("--out", arguments.out, ".npz"), ("--marginals", arguments.marginals, ".csv"):
        if path:
            check_output(path, [suffix])
            require(len(betas_in(arguments.beta)) < 2, f"{flag} is for the model of one β; give one, or drop {flag}")
    if arguments.marginals:
        require(math.inf not in betas_in(arguments.beta), "--marginals needs a finite β")
    with Progress() as progress:
        keeps_model = bool(arguments.out or arguments.marginals)
        derived = run_derivation(settings_of(arguments, DeriveSettings), progress, keeps_model=keeps_model)
    if not derived.points:
        say("interrupted before the exact tables were filled, so there is no result")
        return INTERRUPTED
    if derived.interrupted:
        say("interrupted: this is the best model so far")
    try:
        if arguments.out and derived.model:
            write_model(derived.model, arguments.out)
        if arguments.marginals and derived.model:
            _write_marginals(derived.model, arguments.marginals, is_interrupted=derived.interrupted)
    finally:
        print(json.dumps(derived.json(), allow_nan=False) if arguments.json else _report(derived), flush=True)
    if arguments.plot and (finite := [point for point in derived.points if point.beta < math.inf]):
        from orderopt.files.plots.thermal import thermal_figure

        write_figure(thermal_figure(finite, derived.graph.name, derived.graph.graph.n), arguments.plot)
    return INTERRUPTED if derived.interrupted else 0


def _write_marginals(model: DerivedModel, path: str, *, is_interrupted: bool) -> None:
    if is_interrupted and not model.report.converged:
        say(f"{path} is not written, since the marginals were cut short")
        return
    errors = model.marginal_errors()
    rows = [
        {"variable": label, "value": value, "probability": probability, "error": errors[label][value]}
        for label, probabilities in model.marginals().items()
        for value, probability in probabilities.items()
    ]
    write_csv(path, rows)


def with_error(value: float | None, error: float | None) -> str:
    """To the error's second digit. An exact value loses only the noise of rounding."""
    if value is None:
        return ""
    if not error:
        return f"{round(value, 15):z.10g}"
    decimals = min(10, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}"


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
        "bound": shown(point.log_z_bound, "z.3f"),
        "KL": shown(point.kl, ".3g"),
        "effective share": shown(point.ess, ".2g"),
        "energy": with_error(point.energy, point.energy_error),
        "heat capacity": with_error(point.heat_capacity, point.heat_capacity_error),
        "entropy": with_error(point.entropy, point.entropy_error),
        "|magnetisation|": with_error(point.abs_magnetisation, point.abs_magnetisation_error),
        "susceptibility": with_error(point.susceptibility, point.susceptibility_error),
        "Binder ratio": with_error(point.binder, point.binder_error),
        "lowest energy": shown(point.lowest_energy, "z.12g")
        + (" (proved)" if point.lowest_proved else " (not proved)"),
        "terms": f"{point.terms:,}" if is_finite else "",
        "order": point.order,
        "seconds": f"{point.seconds:.1f}",
    }


def _table(points: Sequence[Thermodynamics]) -> str:
    cells = [_cells(point) for point in points]
    names = [name for name in cells[0] if any(row[name] for row in cells)]
    if len(cells) == 1:
        return format_table([(name, cells[0][name]) for name in names], left=[0, 1])
    # One table of all the columns would be too wide for a terminal.
    averages = [name for name in names if name in _AVERAGES]
    parts = [[name for name in names if name not in averages], *([["β", *averages]] if averages else [])]
    tables = ([part, *([row[name] for name in part] for row in cells)] for part in parts)
    return "\n\n".join(format_table(rows, left=[0, 1] if "status" in rows[0] else [0]) for rows in tables)


def _lowest_state(point: Thermodynamics) -> str:
    state = point.lowest_state or {}
    if len(state) > _SHOWN_VARIABLES:
        return "The lowest energy is a total, at β = 1. --json has its state."
    pairs = ", ".join(f"{label}={value}" for label, value in state.items())
    return f"The lowest energy is a total, at β = 1. Its state is {printable(pairs)}."


def _report(derived: Derived) -> str:
    graph = derived.graph
    notes = [*graph.notes, *(f"at β = {point.beta:g}, {note}" for point in derived.points for note in point.notes)]
    paragraphs = [_lowest_state(derived.points[-1])]
    if any(point.log_z is not None for point in derived.points):
        paragraphs.insert(
            0, "Averages are for each variable. Errors are one standard error, and KL is KL(model ‖ Boltzmann)."
        )
        if offset := derived.energy_offset:
            notes.append(
                f"for the file's own energy, add {-offset:.10g}·β to log Z, and {offset:.10g} / N to the energy; "
                "the lowest energy has it already"
            )
    paragraphs += [f"Note: {printable(note)}." for note in notes]
    if not all(point.converged for point in derived.points):
        paragraphs.append("Where it has not converged, the errors cannot be trusted. A longer --time-limit may help.")
    return "\n".join(
        [
            heading(graph),
            "",
            _table(derived.points),
            "",
            *(textwrap.fill(text, 100, break_on_hyphens=False, subsequent_indent="  ") for text in paragraphs),
        ]
    )
