"""One search from its settings, as `search` and `batch` run it: read, split, learn, search and evaluate."""

import logging
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.comparison import Comparison, check_evaluation, compare
from orderopt.errors import require
from orderopt.files.graphs import read_graph
from orderopt.files.orders import read_order
from orderopt.files.samples import read_samples
from orderopt.finding import check_search, find_order
from orderopt.graphs.convert import thresholded
from orderopt.graphs.indexed import index_graph
from orderopt.graphs.named import with_broken_nodes
from orderopt.ising.grise import check_settings
from orderopt.ising.model import has_couplings, paper_model
from orderopt.ising.samples import Samples
from orderopt.learning import learn_ising
from orderopt.orders import ORDER_NAMES
from orderopt.results import SearchInterrupted, SearchResult
from orderopt.settings import DEFAULT_HOLDOUT, Settings

Progress = Callable[[str], None] | None
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    graph: nx.Graph
    train: Samples | None
    test: Samples | None


@dataclass(frozen=True)
class Finished:
    result: SearchResult
    comparison: Comparison | None = None
    interrupted: bool = False


def _yes_or_no(answer: str | None, flag: str) -> bool | None:
    require(answer in (None, "yes", "no"), f"{flag} takes yes or no, not {answer!r}")
    return None if answer is None else answer == "yes"


def load_samples(settings: Settings, spins: int | None = None) -> Samples:
    require(settings.samples, "give --samples")
    header = _yes_or_no(settings.header, "--header")
    samples = read_samples(str(settings.samples), header=header, first_column=settings.first_column, spins=spins)
    _log.info("read %s: %r", settings.samples, samples)
    return samples


def load_graph(settings: Settings) -> nx.Graph:
    header = _yes_or_no(settings.graph_header, "--graph-header")
    graph = read_graph(str(settings.graph), format=settings.graph_format, header=header)
    _log.info("read %s: %s, %s", settings.graph, graph.graph.get("read_as", "named graph"), _size(graph))
    if settings.threshold is not None:
        graph = thresholded(graph, settings.threshold)
    return with_broken_nodes(graph, settings.broken) if settings.broken else graph


def _size(graph: nx.Graph) -> str:
    return f"{len(graph):,} nodes, {graph.number_of_edges():,} edges"


def learn_graph(settings: Settings, samples: Samples, progress: Progress) -> nx.Graph:
    learned = learn_ising(samples, penalty=settings.penalty, threshold=settings.threshold, progress=progress)
    graph = learned.graph
    graph.name = f"learned from {Path(str(settings.samples)).name}"
    _log.info("learned a graph: %s above the threshold %.3g", _size(graph), learned.threshold)
    return graph


def load_order(name_or_path: str, graph: nx.Graph) -> str | list[Hashable]:
    """A name is left for the library to resolve, and so is a bare word that is no file, so that it lists the names."""
    path = Path(name_or_path)
    is_name = name_or_path in ORDER_NAMES or not (path.exists() or path.suffix)
    return name_or_path if is_name else read_order(path, graph)


def split_labels(text: str | None) -> list[str]:
    """The labels between commas. Commas inside a tuple's brackets do not count."""
    return [label for part in re.findall(r"(?:\([^()]*\)|[^,])+", text or "") if (label := part.strip())]


def _holdout(settings: Settings) -> float:
    return DEFAULT_HOLDOUT * settings.evaluate if settings.holdout is None else settings.holdout


def load_inputs(settings: Settings, progress: Progress) -> Inputs:
    """Reads are held out before anything looks at them, the learning of the graph included."""
    require(settings.graph or settings.samples, "give --graph, --samples or both")
    graph = load_graph(settings) if settings.graph else None
    if settings.samples:
        samples = load_samples(settings, None if graph is None else len(graph))
        train, test = samples.split(_holdout(settings), settings.seed)
        return Inputs(learn_graph(settings, train, progress) if graph is None else graph, train, test)
    assert graph is not None
    if settings.couplings or ((settings.evaluate or settings.objective == "fit") and not has_couplings(graph)):
        family = settings.couplings or "ferromagnet"
        indexed, labels = index_graph(graph)
        with_model = paper_model(indexed, family, np.random.default_rng(settings.seed)).to_networkx(labels)
        with_model.graph = {**graph.graph, "family_of_couplings": family}
        graph = with_model
    return Inputs(graph, None, None)


def run_search(settings: Settings, progress: Progress = None) -> Finished:
    """After Ctrl-C in the search or the evaluation, it returns the best order so far."""
    check_search(
        settings.method,
        settings.objective,
        settings.time_limit,
        settings.steps,
        settings.seed,
        settings.jobs,
        settings.memory,
    )
    check_settings(settings.model_order, settings.l1)
    check_evaluation(settings.count, _holdout(settings), settings.train_count)
    inputs = load_inputs(settings, progress)
    try:
        result = _search(settings, inputs, progress)
    except SearchInterrupted as interruption:
        return Finished(interruption.result, interrupted=True)
    has_data = inputs.train is not None or has_couplings(inputs.graph)
    if settings.objective == "dk" and has_data and settings.model_order - 1 < result.d:
        advice = f"O = {settings.model_order} truncates the conditionals, so --objective fit may give better samples"
        result = replace(result, notes=(*result.notes, advice))
    try:
        return Finished(result, _evaluate(settings, inputs, result, progress) if settings.evaluate else None)
    except KeyboardInterrupt:
        return Finished(result, interrupted=True)


def _search(settings: Settings, inputs: Inputs, progress: Progress) -> SearchResult:
    return find_order(
        inputs.graph,
        method=settings.method,
        objective=settings.objective,
        model_order=settings.model_order,
        time_limit=settings.time_limit,
        steps=settings.steps,
        seed=settings.seed,
        jobs=settings.jobs,
        start=load_order(settings.start, inputs.graph) if settings.start else None,
        first=split_labels(settings.first),
        samples=inputs.train,
        l1=settings.l1,
        max_d=settings.max_d,
        train_count=max(1, round(settings.train_count * (1 - _holdout(settings)))),
        memory=settings.memory,
        storage=settings.storage,
        study=settings.study,
        progress=progress,
    )


def _evaluate(settings: Settings, inputs: Inputs, result: SearchResult, progress: Progress) -> Comparison:
    comparison = compare(
        inputs.graph,
        {"found": result, **result.baselines},
        inputs.train,
        test_samples=inputs.test,
        model_order=settings.model_order,
        l1=settings.l1,
        count=settings.count,
        train_count=settings.train_count,
        holdout=_holdout(settings),
        seed=settings.seed,
        progress=progress,
    )
    family = inputs.graph.graph.get("family_of_couplings")
    origin = f"exact samples of {f'a {family} on the graph' if family else 'the couplings that come with the graph'}"
    return replace(comparison, data=Path(settings.samples).name if settings.samples else origin)
