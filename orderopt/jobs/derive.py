"""One derivation from its settings, as `derive` and `batch` run it."""

from dataclasses import asdict, dataclass, field

from orderopt.api.derived_model import DerivedModel
from orderopt.api.deriving import check_derivation, derive_each
from orderopt.api.labelled import LabelledGraph
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.jobs.inputs import load_inputs, load_order
from orderopt.support.budget import Progress
from orderopt.support.compiling import clock
from orderopt.support.errors import InputError
from orderopt.support.settings.deriving import DeriveSettings

DERIVATION_FORMAT = 1


@dataclass
class Derived:
    graph: LabelledGraph
    points: list[Thermodynamics] = field(default_factory=list)
    model: DerivedModel | None = None
    """Of the last β. The others are let go, since a long list of them would fill the memory."""
    interrupted: bool = False

    def add(self, model: DerivedModel) -> None:
        self.points.append(model.report)
        self.model = model

    def json(self) -> dict[str, object]:
        graph = self.graph
        return {
            "format": DERIVATION_FORMAT,
            "graph": {"name": graph.name, "nodes": graph.graph.n, "edges": graph.graph.edge_count},
            "points": [asdict(point) for point in self.points],
            "energy_offset": self.energy_offset,
            "notes": graph.notes,
        }

    @property
    def energy_offset(self) -> float:
        """The constant that was dropped on reading."""
        return float(self.graph.source.graph.get("energy_offset", 0.0))


def betas_in(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise InputError(f"--beta takes numbers with commas between them, not {text!r}") from error


def run_derivation(settings: DeriveSettings, progress: Progress | None = None) -> Derived:
    """After Ctrl-C, it returns the points so far."""
    betas = betas_in(settings.beta)
    check_derivation(betas, settings)
    started = clock()
    source = load_inputs(settings, progress, settings.seed).graph
    if settings.samples:
        # Learning the couplings has no limit of its own, and must not use up the derivation's.
        started = clock()
    order = load_order(settings.order, source) if settings.order else None
    derived = Derived(LabelledGraph.of(source))
    derived.interrupted = derive_each(
        derived.graph, betas, order, settings, started=started, progress=progress, receive=derived.add
    )
    return derived
