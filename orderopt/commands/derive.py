import json
import math
import textwrap
from argparse import Namespace

from orderopt.commands.flags.common import settings_of
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.terminal import Progress, format_table, say
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_figure
from orderopt.files.stored.models import write_model
from orderopt.jobs.derive import Derived, betas_in, run_derivation
from orderopt.support.errors import printable, require
from orderopt.support.settings.deriving import DeriveSettings


def run(arguments: Namespace) -> int:
    if arguments.plot:
        check_output(arguments.plot, PLOT_SUFFIXES)
    if arguments.out:
        check_output(arguments.out, [".npz"])
        require(len(betas_in(arguments.beta)) < 2, "--out saves the model of one β; give one, or drop --out")
    with Progress() as progress:
        derived = run_derivation(settings_of(arguments, DeriveSettings), progress)
    if derived.interrupted:
        say("interrupted: this is the best model so far")
    try:
        if arguments.out and derived.model:
            write_model(derived.model, arguments.out)
    finally:
        print(json.dumps(derived.json()) if arguments.json else _report(derived), flush=True)
    if arguments.plot:
        from orderopt.files.plots.thermal import thermal_figure

        figure = thermal_figure(derived.points, derived.graph.name, derived.graph.graph.n)
        write_figure(figure, arguments.plot)
    return INTERRUPTED if derived.interrupted else 0


def with_error(value: float | None, error: float | None) -> str:
    """To the error's second digit."""
    if value is None:
        return ""
    if not error:
        return f"{value:.10g}"
    decimals = min(10, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}"


def _status(point: Thermodynamics) -> str:
    if not point.converged:
        return "not converged"
    return "exact" if point.exact else "converged"


def _cells(point: Thermodynamics) -> dict[str, str]:
    return {
        "β": f"{point.beta:g}",
        "status": _status(point),
        "log Z": with_error(point.log_z, point.log_z_error),
        "bound": f"{point.log_z_bound:.3f}",
        "KL": f"{point.kl:.3g}",
        "effective share": f"{point.ess:.2g}",
        "energy": with_error(point.energy, point.energy_error),
        "heat capacity": with_error(point.heat_capacity, point.heat_capacity_error),
        "|magnetisation|": with_error(point.abs_magnetisation, point.abs_magnetisation_error),
        "terms": f"{point.terms:,}",
        "order": point.order,
        "seconds": f"{point.seconds:.1f}",
    }


def _report(derived: Derived) -> str:
    graph = derived.graph
    cells = [_cells(point) for point in derived.points]
    if len(cells) == 1:
        table = format_table(list(cells[0].items()), left=[0, 1])
    else:
        table = format_table([list(cells[0]), *(list(row.values()) for row in cells)], left=[0, 1])
    notes = [*graph.notes, *(f"at β = {point.beta:g}, {note}" for point in derived.points for note in point.notes)]
    if offset := derived.energy_offset:
        notes.append(f"for the file's own energy, add {-offset:.10g}·β to log Z, and {offset:.10g} / N to the energy")
    paragraphs = ["Averages are for each spin. Errors are one standard error, and KL is KL(model ‖ Boltzmann)."]
    paragraphs += [f"Note: {printable(note)}." for note in notes]
    if not all(point.converged for point in derived.points):
        paragraphs.append("Where it has not converged, the errors cannot be trusted. A longer --time-limit may help.")
    heading = f"{printable(graph.name)}: {graph.graph.n:,} nodes, {graph.graph.edge_count:,} edges"
    return "\n".join(
        [heading, "", table, "", *(textwrap.fill(text, 100, subsequent_indent="  ") for text in paragraphs)]
    )
