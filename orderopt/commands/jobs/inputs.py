"""A job's graph, samples and orders, from its settings."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import networkx as nx

from orderopt.api.learning import learn_ising
from orderopt.commands.graph_input import load_graph, size_text, with_couplings
from orderopt.commands.sample_input import samples_with_notes
from orderopt.core.data import Data
from orderopt.core.ising import has_couplings
from orderopt.files.objects.factors import has_tables
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings

Progress = Callable[[str], None] | None
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    graph: nx.Graph
    train: Data | None
    test: Data | None


def learn_graph(settings: InputSettings, samples: Data, progress: Progress) -> nx.Graph:
    learned = learn_ising(samples, penalty=settings.penalty, threshold=settings.threshold, progress=progress)
    graph = learned.graph
    graph.name = f"learned from {Path(str(settings.samples)).name}"
    _log.info("learned a graph: %s above the threshold %.3g", size_text(graph), learned.threshold)
    return graph


def load_inputs(
    settings: InputSettings, progress: Progress, seed: int = 0, holdout: float = 0.0, needs_model: bool = False
) -> Inputs:
    """Reads are held out before anything looks at them, the learning of the graph included.

    With `needs_model`, a graph with no model of its own becomes a ferromagnet. The graph's notes include the samples'.
    """
    require(settings.graph or settings.samples, "give --graph, --samples or both")
    graph = load_graph(settings) if settings.graph else None
    if settings.samples:
        samples = samples_with_notes(settings, None if graph is None else len(graph))
        train, test = samples.split(holdout, seed)
        graph = learn_graph(settings, train, progress) if graph is None else graph
        return Inputs(add_notes(graph, *(f"in the samples, {note}" for note in samples.notes)), train, test)
    assert graph is not None
    if settings.couplings or (needs_model and not (has_couplings(graph) or has_tables(graph))):
        graph = with_couplings(graph, settings, seed)
    return Inputs(graph, None, None)
