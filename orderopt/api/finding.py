"""`find_order` and `score_order`: labels and settings in, solvers wired together, a result out."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path

import numpy as np
from scipy import sparse

from orderopt.api.comparison import check_evaluation, check_spins, evaluate_orders
from orderopt.api.data_input import SamplesLike
from orderopt.api.labelled import Given, LabelledGraph, Order
from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult, score_of
from orderopt.api.search_inputs import SearchInputs, search_inputs
from orderopt.core.graph import index_nodes
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.files.graphs.sources import GraphLike
from orderopt.fitting.choice import best_fit, break_ties, choose_order
from orderopt.fitting.learning.grise import check_settings
from orderopt.fitting.orders import MAX_SCORED_NODES, TIES_UNBROKEN, DataSearch
from orderopt.fitting.scored.sources import ModelSource, SampleSource, TableSource
from orderopt.solvers.methods import METHODS
from orderopt.solvers.phases import GraphSearch
from orderopt.solvers.prepare.prefix import NO_NODES, Prefix
from orderopt.support.arguments import seed_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import require, warn_of_input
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
from orderopt.support.settings.search import Settings


def score_order(
    graph: GraphLike | LabelledGraph,
    order: Order,
    *,
    model_order: int = DEFAULT_MODEL_ORDER,
    given: Given = None,
) -> OrderScore:
    """The parent sets, (d, K), term count and table size of a given order.

    Args:
        graph: anything that `find_order` takes.
        order: labels in sampling order, an earlier result, a file, or a baseline's name, such as "diagonal".
        model_order: the O at which terms are counted.
        given: observed values by label, as in `find_order`. Those variables are moved to the front.

    >>> import orderopt
    >>> orderopt.score_order("grid:5", "diagonal")
    OrderScore(d=5, K=6, nodes=25)
    """
    check_settings(model_order, None)
    labelled = LabelledGraph.of(graph)
    tree, (observed, values) = labelled.tree(order), _observed(labelled, given)
    notes = []
    if not np.isin(tree.order[: len(observed)], observed).all():
        notes.append("the observed variables were moved to the front of the order")
        tree = eliminate(labelled.graph, Prefix(labelled.graph, observed).constrain(tree.order))
    warn_of_input(notes)
    name = Path(order).name if isinstance(order, str | PathLike) else "given"
    return replace(score_of(labelled, tree, model_order, values), name=name, notes=(*labelled.notes, *notes))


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
    observed, values = _observed(graph, given)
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
    source = None if breaks_ties_on_tables else _source_of(inputs, objective, settings, search.notes)

    budget = Budget.of(settings.time_limit, steps=settings.steps, jobs=cores(settings.jobs), progress=report)
    budget.started, budget.deadline = budget.started - spent, budget.deadline - spent
    budget.until_stalled = settings.time_limit is None and settings.steps is None
    trees = {name: eliminate(graph.graph, search.prefix.constrain(order)) for name, order in orders.items()}
    narrowest, ratio = None, None
    with stopping_on_interrupt(budget.stop):
        if breaks_ties_on_tables:
            found = search.narrowest_with_small_tables(values, list(trees.values()), budget)
        elif source is None:
            found = search.run(objective, list(trees.values()), budget)
        else:
            choose = choose_order if may_choose else break_ties if objective.width_first else best_fit
            found, narrowest, ratio = choose(DataSearch(search, source, budget), list(trees.values()))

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
        comparison = evaluate_orders(inputs.truth, scores, inputs.train, inputs.test, settings, report)
    except KeyboardInterrupt:
        raise SearchInterrupted(result) from None
    return replace(result, comparison=comparison)


def _observed(graph: LabelledGraph, given: Given) -> tuple[np.ndarray, np.ndarray]:
    """The observed nodes, and how many values each node has once they are known."""
    observed, values = np.array(list(graph.evidence(given or None)), np.int64), graph.cardinalities.copy()
    values[observed] = 1
    return observed, values


def _source_of(inputs: SearchInputs, objective: Objective, settings: Settings, notes: list[str]) -> TableSource | None:
    """What the search may look at besides the graph. It adds to `notes` if there is data that it cannot use."""
    graph, name = inputs.graph, f"the {settings.objective} objective"
    if objective.needs_loss:
        check_spins(graph, name, has_samples=inputs.train is not None)
    matched = None if inputs.train is None else graph.matched(inputs.train)
    is_wanted = objective.needs_loss or (objective.width_first and not settings.no_tie_break)
    if not (is_wanted and (matched or (graph.has_couplings and not graph.has_tables))):
        require(not objective.needs_loss, f"{name} needs samples, or a graph with couplings")
    elif graph.graph.n > MAX_SCORED_NODES:
        limit = f"the search on data takes at most {MAX_SCORED_NODES:,} variables"
        require(not objective.needs_loss, limit)
        notes.append(f"{TIES_UNBROKEN}: {limit}")
    elif matched:
        return SampleSource(matched)
    elif not objective.needs_loss and graph.fault:
        notes.append(f"{TIES_UNBROKEN}: {graph.fault}")
    else:
        # The order should suit the reads that are left to fit it to.
        return ModelSource(graph.ising, max(1, round(settings.train_count * (1 - (settings.holdout or 0)))))
    return None
