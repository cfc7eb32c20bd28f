"""`find_order` and `score_order`: labels and settings in, solvers wired together, a result out."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult
from orderopt.graphs.indexed import index_nodes
from orderopt.learning.grise import check_settings
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import Width, width_of
from orderopt.ordering.elimination import eliminate
from orderopt.ordering.objectives import OBJECTIVES
from orderopt.ordering.objectives.interface import Objective
from orderopt.solvers.budget import Budget
from orderopt.solvers.methods import METHODS
from orderopt.solvers.phases import Phases
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Study
from orderopt.solvers.scored.fitting import MAX_SCORED_NODES
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings import DEFAULT_MEMORY_MB, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT
from orderopt.support.settings.search import SearchOptions

_MAX_TIE_BREAK_NODES = 1024


def score_order(graph: Any, order: Order, *, model_order: int = DEFAULT_MODEL_ORDER) -> OrderScore:
    """Score a sampling order, given as labels, as an earlier result, or by name, such as "diagonal"."""
    check_settings(model_order, None)
    labelled = LabelledGraph.of(graph)
    return OrderScore(labelled.labels, model_order, labelled.name, labelled.tree(order))


def find_order(
    graph: Any,
    *,
    method: str = "auto",
    objective: str = "dk",
    model_order: int = DEFAULT_MODEL_ORDER,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    start: Order | None = None,
    first: Iterable[Hashable] = (),
    samples: Any = None,
    l1: float | None = None,
    max_d: int | None = None,
    train_count: int = DEFAULT_TRAIN_COUNT,
    memory: int = DEFAULT_MEMORY_MB,
    storage: str | None = None,
    study: str | None = None,
    progress: Callable[[str], None] | None = None,
    tie_break: bool = True,
) -> SearchResult:
    """Find a sampling order. The arguments are the flags of `orderopt search`.

    `samples`, or else the graph's couplings, are the data for `objective="fit"` and for the tie-break
    of `"dk"`. Ctrl-C raises `SearchInterrupted`, which holds the best order so far.
    """
    options = SearchOptions(
        method=method,
        objective=objective,
        model_order=model_order,
        time_limit=time_limit,
        steps=steps,
        seed=seed,
        jobs=jobs,
        l1=l1,
        max_d=max_d,
        train_count=train_count,
        memory=memory,
        storage=storage,
        study=study,
        no_tie_break=not tie_break,
    )
    return search_orders(LabelledGraph.of(graph), options, start, first, samples, progress)


def search_orders(
    graph: LabelledGraph,
    options: SearchOptions,
    start: Order | None,
    first: Iterable[Hashable],
    samples: Any,
    progress: Callable[[str], None] | None,
) -> SearchResult:
    """`find_order`, for a caller that has indexed its graph and holds its options."""
    check_search(options)
    objective = OBJECTIVES[options.objective](options.model_order)
    prefix = Prefix(graph.graph, index_nodes(first, graph.labels, "the list of first variables"))
    orders = graph.baselines if start is None else graph.baselines | {"start": graph.indices_of(start)}
    trees = {name: eliminate(graph.graph, prefix.constrain(order)) for name, order in orders.items()}
    data = _data_of(graph, samples, objective, options)

    budget = Budget(
        deadline=math.inf if options.time_limit is None else clock() + options.time_limit,
        steps=math.inf if options.steps is None else options.steps,
        jobs=cores(options.jobs),
        report=progress or (lambda _: None),
        until_stalled=options.time_limit is None and options.steps is None,
    )
    problem = Problem(graph.graph, memory_mb=options.memory, study=Study(options.storage, options.study))
    search = Phases(problem, prefix, options.method, budget, np.random.default_rng(options.seed))
    with stopping_on_interrupt(budget.stop):
        if objective.width_first:
            found = search.on_width(trees.values(), data)
        elif not objective.needs_loss:
            found = search.on_sizes([search.narrowest(trees.values()), *trees.values()], objective)
        else:
            assert data is not None
            trees = {"dk": search.narrowest(trees.values()), **trees}
            found = search.on_fit(
                list(trees.values()), data, options.model_order, options.l1, options.max_d, options.train_count
            )

    about = graph.labels, options.model_order, graph.name
    lower = search.lower if search.lower.d == width_of(found.sizes).d else Width(search.lower.d, 1)
    baselines = {name: OrderScore(*about, tree) for name, tree in trees.items()}
    result = SearchResult(*about, found, lower, clock() - budget.started, baselines, (*graph.notes, *search.notes))
    if budget.stop.is_set():
        raise SearchInterrupted(result)
    return result


def check_search(options: SearchOptions) -> None:
    method, objective, seconds, steps = options.method, options.objective, options.time_limit, options.steps
    require(method in METHODS, f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    require(objective in OBJECTIVES, f"unknown objective {objective!r}; choose from {', '.join(OBJECTIVES)}")
    require(seconds is None or 0 < seconds < math.inf, f"the time limit must be above 0, not {seconds}")
    require(steps is None or steps > 0, f"the number of steps must be 1 or more, not {steps}")
    require(options.seed >= 0, f"the seed must be 0 or more, not {options.seed}")
    require(options.memory > 0, f"the memory cap must be 1 MB or more, not {options.memory}")
    require(options.train_count > 0, f"the training count must be 1 or more, not {options.train_count}")
    require(method == "optuna" or options.storage is None, "--storage needs --method optuna")
    check_settings(options.model_order, options.l1)


def _data_of(
    graph: LabelledGraph, samples: Any, objective: Objective, options: SearchOptions
) -> Samples | IsingModel | None:
    """What the search may look at besides the graph."""
    matched = None if samples is None else graph.matched(samples)
    if objective.needs_loss:
        require(matched or graph.has_couplings, "the fit objective needs samples, or a graph with couplings")
        require(graph.graph.n <= MAX_SCORED_NODES, f"the fit objective takes at most {MAX_SCORED_NODES:,} variables")
    elif not objective.uses_loss or options.no_tie_break or graph.graph.n > _MAX_TIE_BREAK_NODES:
        return None
    return matched or (graph.model if graph.has_couplings else None)
