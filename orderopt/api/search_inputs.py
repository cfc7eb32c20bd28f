"""The graph and the reads of a search, from whatever its caller gave."""

import logging
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx

from orderopt.api.data_input import SamplesLike, as_samples
from orderopt.api.labelled import LabelledGraph
from orderopt.core.data import Data
from orderopt.files.graphs.reading import size_text
from orderopt.files.graphs.sources import GraphLike
from orderopt.support.deferred import Deferred
from orderopt.support.errors import require
from orderopt.support.progress import Progress
from orderopt.support.settings.search import Settings

if TYPE_CHECKING:
    from orderopt.api import learning
else:
    learning = Deferred("orderopt.api.learning")

_log = logging.getLogger(__name__)


class SearchInputs(NamedTuple):
    graph: LabelledGraph
    train: Data | None
    test: Data | None
    notes: list[str]
    truth: LabelledGraph
    """What an evaluation draws from. Where that is not `graph`, the search does not see it."""


def learned_graph(samples: Data, penalty: float, threshold: float | None, report: Progress) -> nx.Graph:
    learned = learning.learn_ising(samples, penalty=penalty, threshold=threshold, progress=report)
    graph = learned.graph
    graph.name = f"learned from {samples.name or 'the samples'}"
    _log.info("learned a graph: %s above the threshold %.3g", size_text(graph), learned.threshold)
    return graph


def search_inputs(
    graph: GraphLike | LabelledGraph | None, samples: SamplesLike | None, settings: Settings, report: Progress
) -> SearchInputs:
    """Reads are held out before anything looks at them, the learning of the graph included.

    The search gets the same inputs with an evaluation as without, so that it finds the same order.
    """
    labelled = None
    if graph is not None:
        require(settings.threshold is None, "the threshold is for a learned graph; give it to read_graph instead")
        needs_model = samples is None and settings.objective == "fit"
        read = LabelledGraph.of_model if needs_model else LabelledGraph.of
        labelled = read(graph, settings.couplings, settings.seed)
    if samples is None:
        require(labelled, "give a graph, samples or both")
        assert labelled
        if settings.evaluate and not (labelled.has_couplings or labelled.has_tables):
            truth = LabelledGraph.of_model(labelled.source)
            truth = truth if truth.has_couplings else LabelledGraph.of(labelled, "ferromagnet", settings.seed)
            if settings.objective == "fit":
                return SearchInputs(truth, None, None, truth.notes, truth)
            remedy = f"add --couplings {truth.family}" if truth.family else "give the edges a `coupling`"
            note = f"the graph has no couplings, so the search did not see the model that is evaluated; {remedy}"
            return SearchInputs(labelled, None, None, [*truth.notes, note], truth)
        return SearchInputs(labelled, None, None, labelled.notes, labelled)
    data = as_samples(samples, spins=labelled.graph.n if labelled else None)
    train, test = data.split(settings.holdout or 0.0, settings.seed)
    labelled = labelled or LabelledGraph.of(learned_graph(train, settings.penalty, settings.threshold, report))
    notes = [*labelled.notes, *(f"in the samples, {note}" for note in data.notes)]
    return SearchInputs(labelled, train, test, notes, labelled)
