"""One search from its settings, as `search` and `batch` run it: read, split, learn, search and evaluate."""

from dataclasses import dataclass, replace
from pathlib import Path

from orderopt.api.comparison import Comparison, check_evaluation, compare
from orderopt.api.finding import check_search, find_order
from orderopt.api.results import SearchInterrupted, SearchResult
from orderopt.batch.inputs import Inputs, Progress, load_inputs, load_order, split_labels
from orderopt.learning.grise import check_settings
from orderopt.models.ising import has_couplings
from orderopt.support.settings import DEFAULT_HOLDOUT
from orderopt.support.settings.search import Settings


@dataclass(frozen=True)
class Finished:
    result: SearchResult
    comparison: Comparison | None = None
    interrupted: bool = False


def _holdout(settings: Settings) -> float:
    return DEFAULT_HOLDOUT * settings.evaluate if settings.holdout is None else settings.holdout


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
    needs_model = settings.evaluate or settings.objective == "fit"
    inputs = load_inputs(settings, progress, settings.seed, _holdout(settings), needs_model)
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
