"""The graph and the reads of a search, from whatever its caller gave."""

import logging
from typing import NamedTuple

import networkx as nx

from orderopt.api.data_input import SamplesLike, as_samples
from orderopt.api.labelled import LabelledGraph
from orderopt.core.data import Data
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.files.graphs.reading import size_text
from orderopt.files.graphs.sources import GraphLike
from orderopt.support.errors import require
from orderopt.support.progress import Progress
from orderopt.support.settings.search import Settings

_log = logging.getLogger(__name__)


class SearchInputs(NamedTuple):
    graph: LabelledGraph
    train: Data | None
    test: Data | None
    notes: list[str]


def learned_graph(samples: Data, penalty: float, threshold: float | None, report: Progress) -> nx.Graph:
    from orderopt.api.learning import learn_ising  # It brings in all of fitting, which most searches do without.

    learned = learn_ising(samples, penalty=penalty, threshold=threshold, progress=report)
    graph = learned.graph
    graph.name = f"learned from {samples.name or 'the samples'}"
    _log.info("learned a graph: %s above the threshold %.3g", size_text(graph), learned.threshold)
    return graph


def search_inputs(
    graph: GraphLike | LabelledGraph | None, samples: SamplesLike | None, settings: Settings, report: Progress
) -> SearchInputs:
    """Reads are held out before anything looks at them, the learning of the graph included."""
    labelled = None
    if graph is not None:
        require(settings.threshold is None, "the threshold is for a learned graph; give it to read_graph instead")
        needs_model = samples is None and (settings.evaluate or OBJECTIVES[settings.objective].needs_loss)
        labelled = (LabelledGraph.of_model if needs_model else LabelledGraph.of)(
            graph, settings.couplings, settings.seed
        )
    if samples is None:
        require(labelled, "give a graph, samples or both")
        assert labelled
        if settings.evaluate and not (labelled.has_couplings or labelled.has_tables):
            labelled = LabelledGraph.of(labelled, "ferromagnet", settings.seed)
        return SearchInputs(labelled, None, None, labelled.notes)
    data = as_samples(samples, spins=labelled.graph.n if labelled else None)
    train, test = data.split(settings.holdout or 0.0, settings.seed)
    labelled = labelled or LabelledGraph.of(learned_graph(train, settings.penalty, settings.threshold, report))
    return SearchInputs(labelled, train, test, [*labelled.notes, *(f"in the samples, {note}" for note in data.notes)])
