"""`find_order`: labels and settings in, solvers wired together, a result out."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from orderopt.api.data_input import SamplesLike
from orderopt.api.labelled import Given, LabelledGraph, Order, check_spins
from orderopt.api.results import SearchInterrupted, SearchResult, score_of
from orderopt.api.search_inputs import SearchInputs, search_inputs
from orderopt.core.labels import index_nodes
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.files.graphs.sources import GraphLike
from orderopt.solvers.methods import METHODS
from orderopt.solvers.phases import GraphSearch
from orderopt.solvers.prepare.prefix import NO_NODES
from orderopt.support.arguments import seed_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.deferred import Deferred
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress, ProgressLike, reporting
from orderopt.support.settings import (
    DEFAULT_COUNT,
    DEFAULT_HOLDOUT,
    DEFAULT_MEMORY_MB,
    DEFAULT_MODEL_ORDER,
    DEFAULT_PENALTY,
    DEFAULT_TRAIN_COUNT,
)
from orderopt.support.settings.search import Settings, check_evaluation

if TYPE_CHECKING:
    from orderopt.api import comparison, data_search
else:
    comparison = Deferred("orderopt.api.comparison")
    data_search = Deferred("orderopt.api.data_search")


def find_order(
    graph: GraphLike | LabelledGraph | None = None,
    *,
    method: str = "auto",
    objective: str = "auto",
    model_order: int = DEFAULT_MODEL_ORDER,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    jobs: int = 1,
    start: Order | None = None,
    first: Iterable[Hashable] = (),
    samples: SamplesLike | None = None,
    l1: float | None = None,
    max_d: int | None = None,
    train_count: int = DEFAULT_TRAIN_COUNT,
    memory: int = DEFAULT_MEMORY_MB,
    storage: str | PathLike[str] | None = None,
    study: str | None = None,
    progress: ProgressLike = None,
    tie_break: bool = True,
    conditionals: str = "full",
    given: Given = None,
    couplings: str | None = None,
    evaluate: bool = False,
    holdout: float | None = None,
    count: int = DEFAULT_COUNT,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
) -> SearchResult:
    """Find a sampling order. Ctrl-C raises `SearchInterrupted`, which holds the best order so far.

    Args:
        graph: a networkx graph with any hashable labels, a name such as "grid:10", a file, a dimod model, a DataFrame
            of edges, or a (nodes, nodes) matrix. Edges may have a `coupling`, and nodes a `field` or a `cardinality`.
            With none, it is learned from the samples.
        method: "auto", "greedy", "local", "cpsat", "exact" or "optuna".
        objective: "dk" for the least (d, K), "terms" for the fewest terms, "size" for the least table size, or "fit"
            for the least held-out loss. "auto" is "size" where a variable does not have two values, and otherwise
            "dk", unless couplings or samples show a clearly better sampler of the same d.
        model_order, l1, conditionals: the model that the order is for, as in `fit`.
        time_limit, steps: the budget, in seconds or in repeatable steps. With neither, it runs until it stalls.
        seed: with no `time_limit`, it fixes the result. None draws a fresh one.
        jobs: cores to use, or -1 for all.
        start: an order to start from: labels, an earlier result, a file, or a baseline's name.
        first: labels to sample first, in this sequence.
        given: observed values by label, or an evidence file. Those variables come first, and count as having one value.
        samples: (reads, spins) data, or a file, to estimate the held-out loss on. With none, the couplings serve.
        max_d: the largest parent set that "fit" may use. The default is the least d found.
        train_count: with couplings, how many samples the model will be fitted to.
        memory: the cap of the exact search, in MB.
        storage, study: a journal file or database URL for "optuna", and the study's name in it.
        progress: True for a bar, or a function that takes a line of text now and then.
        tie_break: whether "auto" and "dk" go on from the least (d, K) to the held-out loss, where there is data.
        couplings: "ferromagnet", "glass" or "uniform-glass", in place of any model that the graph has.
        evaluate: whether to `compare` the order with the baselines, which gives the result its `comparison`. It does
            not change the order. With no samples, a graph with no model is evaluated as a ferromagnet.
        holdout: the share of the reads that neither the search nor a fit sees, 0.2 by default.
        count: how many samples `evaluate` generates for ε.
        penalty, threshold: as in `learn_ising`, for a graph that is learned.

    >>> import networkx as nx
    >>> import orderopt
    >>> result = orderopt.find_order(nx.path_graph("abc"), first=["c"])
    >>> result.order, result.d, result.K
    (['c', 'b', 'a'], 1, 2)
    """
    settings = Settings(
        method=method,
        objective=objective,
        model_order=model_order,
        time_limit=time_limit,
        steps=steps,
        seed=seed_of(seed),
        jobs=jobs,
        l1=l1,
        max_d=max_d,
        train_count=train_count,
        memory=memory,
        storage=None if storage is None else fspath(storage),
        study=study,
        no_tie_break=not tie_break,
        conditionals=conditionals,
        couplings=couplings,
        evaluate=evaluate,
        holdout=DEFAULT_HOLDOUT if holdout is None else holdout,
        count=count,
        penalty=penalty,
        threshold=threshold,
    )
    check_search(settings)
    with reporting(progress) as report:
        started = clock()
        inputs = search_inputs(graph, samples, settings, report)
        # Reading and learning a graph are no part of the limit, but a sparse matrix needs neither.
        spent = clock() - started if sparse.issparse(graph) and samples is None else 0.0
        if evaluate:
            check_spins(inputs.truth, "--evaluate", has_samples=samples is not None)
        result, was_stopped = _search(inputs, settings, start, list(first), given, report, spent)
        result = replace(result, graph_was_learned=graph is None)
        if was_stopped:
            raise SearchInterrupted(result)
        return _evaluated(result, inputs, settings, report) if evaluate else result


def check_search(settings: Settings) -> None:
    method, objective, steps = settings.method, settings.objective, settings.steps
    require(method in METHODS, f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    objectives = ["auto", *OBJECTIVES]
    require(objective in objectives, f"unknown objective {objective!r}; choose from {', '.join(objectives)}")
    require(steps is None or steps > 0, f"the number of steps must be 1 or more, not {steps}")
    require(settings.memory > 0, f"the memory cap must be 1 MB or more, not {settings.memory}")
    require(settings.train_count > 0, f"the training count must be 1 or more, not {settings.train_count}")
    require(method == "optuna" or settings.storage is None, "--storage needs --method optuna")
    check_evaluation(settings)


def _search(
    inputs: SearchInputs,
    settings: Settings,
    start: Order | None,
    first: list[Hashable],
    given: Given,
    report: Progress,
    spent: float,
) -> tuple[SearchResult, bool]:
    """The best order found, and whether Ctrl-C ended the search."""
    graph = inputs.graph
    observed, values = graph.observed(given)
    is_binary = bool((values == 2).all())
    # Derived conditionals fit equally well in every order.
    may_choose = settings.objective == "auto" and settings.conditionals != "derived"
    if settings.objective == "auto":
        settings = replace(settings, objective="dk" if is_binary else "size")
    # Looking any label up indexes them all, which takes a second on the largest graphs.
    chosen = index_nodes(first, graph.labels, "the list of first variables") if first else NO_NODES
    search = GraphSearch(graph.graph, settings, np.concatenate([observed, chosen[~np.isin(chosen, observed)]]))
    search.notes += inputs.notes
    objective = OBJECTIVES[settings.objective].of(settings.model_order, values)
    orders = graph.baselines | ({} if start is None else {"start": graph.indices_of(start)})
    breaks_ties_on_tables = objective.width_first and not (is_binary or settings.no_tie_break)
    source = None
    if not breaks_ties_on_tables and (objective.needs_loss or inputs.train is not None or graph.has_couplings):
        source = data_search.source_of(inputs, objective, settings, search.notes)

    budget = Budget.of(settings.time_limit, steps=settings.steps, jobs=cores(settings.jobs), progress=report)
    budget.started, budget.deadline = budget.started - spent, budget.deadline - spent
    budget.until_stalled = settings.time_limit is None and settings.steps is None
    trees = {name: eliminate(graph.graph, search.prefix.constrain(order)) for name, order in orders.items()}
    starts, narrowest, ratio = list(trees.values()), None, None
    with stopping_on_interrupt(budget.stop):
        if breaks_ties_on_tables:
            found = search.narrowest_with_small_tables(values, starts, budget)
        elif source is None:
            found = search.run(objective, starts, budget)
        else:
            choice = data_search.search_on(source, search, objective, starts, budget, may_choose=may_choose)
            found, narrowest, ratio = choice

    trees = trees if narrowest is None else {"dk": narrowest, **trees}
    seconds = clock() - budget.started
    score = score_of(graph, found, settings.model_order, values, for_size=objective.has_tables)
    result = SearchResult(
        **vars(replace(score, name="found", notes=tuple(search.notes))),
        # A bound on K holds only at the d that it was proved for.
        lower_bound=search.lower if search.lower.d == width_of(found.sizes).d else Width(search.lower.d, 1),
        seconds=seconds,
        baselines={name: replace(score, _tree=tree, name=name) for name, tree in trees.items()},
        objective=settings.objective if narrowest is None else "fit",
        divergence_ratio=ratio,
        table_size_bound=search.least_size,
    )
    return result, budget.stop.is_set()


def _evaluated(result: SearchResult, inputs: SearchInputs, settings: Settings, report: Progress) -> SearchResult:
    scores = {"found": result, **result.baselines}
    try:
        evaluated = comparison.evaluate_orders(inputs.truth, scores, inputs.train, inputs.test, settings, report)
    except KeyboardInterrupt:
        raise SearchInterrupted(result) from None
    return replace(result, comparison=evaluated)
