from argparse import Namespace
from dataclasses import fields
from functools import partial

import networkx as nx

from orderopt.api.finding import check_search, find_order
from orderopt.api.order_files import write_order
from orderopt.api.results import SearchResult
from orderopt.commands.flag_values import split_labels
from orderopt.commands.flags.common import settings_of
from orderopt.commands.graph_input import load_given, load_graph, with_couplings
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.report import deliver
from orderopt.commands.sample_input import samples_with_notes
from orderopt.files.objects.carried import has_tables
from orderopt.files.objects.models import has_couplings
from orderopt.files.stored.orders import ORDER_SUFFIXES
from orderopt.support.errors import require
from orderopt.support.progress import Progress
from orderopt.support.settings.search import EvaluationOptions, SearchOptions, Settings

_PASSED_ON = {option.name for kind in (SearchOptions, EvaluationOptions) for option in fields(kind)} - {"no_tie_break"}
"""The settings that `find_order` takes as they are."""


def run(arguments: Namespace) -> int:
    settings = settings_of(arguments, Settings)
    _note_unused_flags(arguments, settings)
    return deliver(arguments, partial(search, settings), write_order, ORDER_SUFFIXES)


def search(settings: Settings, progress: Progress | None = None) -> SearchResult:
    """Read what the settings name, and search it. A batch does the same for each of its jobs."""
    require(settings.graph or settings.samples, "give --graph, --samples or both")
    check_search(settings)
    graph = load_graph(settings) if settings.graph else None
    samples = samples_with_notes(settings, None if graph is None else len(graph)) if settings.samples else None
    if graph is not None and samples is None:
        lacks_model = settings.objective == "fit" and not (has_couplings(graph) or has_tables(graph))
        graph = with_couplings(graph, settings, settings.seed) if settings.couplings or lacks_model else graph
    return find_order(
        graph,
        samples=samples,
        given=load_given(settings, nx.empty_graph(samples.labels if samples else ()) if graph is None else graph),
        first=split_labels(settings.first),
        start=settings.start or None,
        tie_break=not settings.no_tie_break,
        evaluate=settings.evaluate,
        penalty=settings.penalty,
        threshold=settings.threshold if graph is None else None,
        progress=progress,
        **{name: getattr(settings, name) for name in _PASSED_ON},
    )


def _note_unused_flags(arguments: Namespace, settings: Settings) -> None:
    if settings.objective != "fit":
        note_no_effect(arguments, "--max-d", because="it needs --objective fit")
    if settings.objective not in ("auto", "dk"):
        note_no_effect(arguments, "--no-tie-break", because="it needs --objective auto or dk")
    if settings.method != "optuna" or not settings.storage:
        note_no_effect(arguments, "--study", because="it needs --method optuna and --storage")
    if settings.method not in ("auto", "exact"):
        note_no_effect(arguments, "--memory", because="it needs --method auto or exact")
    if settings.samples:
        note_no_effect(arguments, "--train-count", because="the samples are given, not drawn from a model")
    if not settings.evaluate:
        note_no_effect(arguments, "--count", because="it needs --evaluate")
        if settings.objective != "fit" and (settings.objective, settings.conditionals) != ("auto", "derived"):
            note_no_effect(arguments, "--conditionals", because="it needs --evaluate or --objective fit")
        if settings.objective in ("terms", "size") or (settings.objective != "fit" and settings.no_tie_break):
            unused = ["--l1"] if settings.samples else ["--l1", "--train-count", "--holdout", "--couplings"]
            note_no_effect(arguments, *unused, because="nothing is fitted without --evaluate")
