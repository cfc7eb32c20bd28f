"""One derivation from its settings, as `derive` and `batch` run it."""

import math
from dataclasses import dataclass, field

from orderopt.api.derivable import energy_offset_of
from orderopt.api.derived_model import DerivedModel
from orderopt.api.deriving import check_derivation, derive_each
from orderopt.api.labelled import LabelledGraph
from orderopt.commands.graph_input import load_given, load_order
from orderopt.commands.jobs.inputs import load_inputs
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files.access import label_to_json
from orderopt.support.compiling import clock
from orderopt.support.errors import InputError
from orderopt.support.progress import Progress
from orderopt.support.settings.deriving import DeriveSettings

DERIVATION_FORMAT = 1


@dataclass
class Derived:
    graph: LabelledGraph
    keeps_model: bool = False
    points: list[Thermodynamics] = field(default_factory=list)
    model: DerivedModel | None = None
    """Of the last β, and only with `keeps_model`, since one model's tables may take most of the memory."""
    interrupted: bool = False

    def add(self, model: DerivedModel) -> None:
        self.points.append(model.report)
        self.model = model if self.keeps_model else None

    def json(self) -> dict[str, object]:
        graph = self.graph
        return {
            "format": DERIVATION_FORMAT,
            "graph": {"name": graph.name, "nodes": graph.graph.n, "edges": graph.graph.edge_count},
            "points": [_point_json(point) for point in self.points],
            "energy_offset": self.energy_offset,
            "notes": graph.notes,
        }

    @property
    def energy_offset(self) -> float:
        """The constant that was dropped on reading."""
        return energy_offset_of(self.graph)


def _point_json(point: Thermodynamics) -> dict[str, object]:
    """Without the figures that do not apply. JSON has no infinity, so that β is text."""
    figures = {key: value for key, value in vars(point).items() if value is not None}
    state = {str(label): label_to_json(value) for label, value in (point.lowest_state or {}).items()}
    return figures | {"beta": "inf" if point.beta == math.inf else point.beta, "lowest_state": state}


def betas_in(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise InputError(f"--beta takes numbers with commas between them, not {text!r}") from error


def run_derivation(settings: DeriveSettings, progress: Progress | None = None, *, keeps_model: bool = False) -> Derived:
    """After Ctrl-C, it returns the points so far."""
    betas = betas_in(settings.beta)
    check_derivation(betas, settings)
    started = clock()
    source = load_inputs(settings, progress, settings.seed).graph
    if settings.samples:
        # Learning the couplings has no limit of its own, and must not use up the derivation's.
        started = clock()
    order = load_order(settings.order, source) if settings.order else None
    given = load_given(settings, source)
    derived = Derived(LabelledGraph.of(source), keeps_model)
    derived.interrupted = derive_each(
        derived.graph, betas, order, settings, given=given, started=started, progress=progress, receive=derived.add
    )
    return derived
