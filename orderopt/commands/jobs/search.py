"""One search from its settings, as `search` and `batch` run it: read, split, learn, search and evaluate."""

from dataclasses import dataclass, replace
from pathlib import Path

from orderopt.api.comparison import Comparison, check_evaluation, check_spins, evaluate_orders
from orderopt.api.finding import check_search, search_orders
from orderopt.api.labelled import LabelledGraph
from orderopt.api.results import SearchInterrupted, SearchResult
from orderopt.commands.flag_values import split_labels
from orderopt.commands.graph_input import load_given, load_order
from orderopt.commands.jobs.advice import advice
from orderopt.commands.jobs.inputs import Inputs, Progress, load_inputs
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.support.cores import cores
from orderopt.support.settings import DEFAULT_HOLDOUT
from orderopt.support.settings.search import Settings


@dataclass(frozen=True)
class Finished:
    graph: LabelledGraph
    result: SearchResult
    comparison: Comparison | None = None
    interrupted: bool = False


def run_search(settings: Settings, progress: Progress = None) -> Finished:
    """After Ctrl-C in the search or the evaluation, it returns the best order so far."""
    default_holdout = DEFAULT_HOLDOUT if settings.evaluate else 0.0
    holdout = default_holdout if settings.holdout is None else settings.holdout
    settings = replace(settings, holdout=holdout, jobs=cores(settings.jobs))
    check_search(settings)
    check_evaluation(settings)
    needs_model = settings.evaluate or OBJECTIVES[settings.objective].needs_loss
    inputs = load_inputs(settings, progress, seed=settings.seed, holdout=holdout, needs_model=needs_model)
    graph = LabelledGraph.of(inputs.graph)
    given = load_given(settings, inputs.graph)
    if settings.evaluate:
        check_spins(graph, "--evaluate", has_samples=inputs.train is not None)
    start = load_order(settings.start, inputs.graph) if settings.start else None
    # The order should suit the reads that are left to fit it to.
    options = replace(settings, train_count=max(1, round(settings.train_count * (1 - holdout))))
    try:
        result = search_orders(graph, options, start, split_labels(settings.first), inputs.train, progress, given)
    except SearchInterrupted as interruption:
        return Finished(graph, replace(interruption.result, graph_was_learned=not settings.graph), interrupted=True)
    result = replace(result, graph_was_learned=not settings.graph)
    if not settings.evaluate:
        return Finished(graph, result)
    try:
        comparison = _evaluate(settings, graph, inputs, result, progress)
    except KeyboardInterrupt:
        return Finished(graph, result, interrupted=True)
    return Finished(graph, replace(result, notes=(*result.notes, *advice(settings, result, comparison))), comparison)


def _evaluate(
    settings: Settings, graph: LabelledGraph, inputs: Inputs, result: SearchResult, progress: Progress
) -> Comparison:
    orders = {"found": result, **result.baselines}
    comparison = evaluate_orders(graph, orders, inputs.train, inputs.test, settings, progress)
    family = inputs.graph.graph.get("family_of_couplings")
    origin = f"samples of a {family} on the graph" if family else "samples of the couplings that come with the graph"
    return replace(comparison, data=Path(settings.samples).name if settings.samples else origin)
