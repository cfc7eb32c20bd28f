"""`find_order` and `score_order`: labels and settings in, solvers wired together, a result out."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np
from joblib import cpu_count

from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult
from orderopt.graphs.convert import as_graph
from orderopt.graphs.indexed import Graph, index_graph, index_nodes, index_order
from orderopt.learning.grise import check_settings
from orderopt.models.ising import IsingModel, has_couplings
from orderopt.models.sample_input import as_samples
from orderopt.models.samples import Samples
from orderopt.ordering.baselines import baseline_orders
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
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings import DEFAULT_MEMORY_MB, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT

_MAX_TIE_BREAK_NODES = 1024

Order = str | OrderScore | Iterable[Hashable]


def resolve_order(source: nx.Graph, graph: Graph, labels: tuple[Hashable, ...], order: Order) -> np.ndarray:
    if isinstance(order, str):
        baselines = baseline_orders(source, graph, labels)
        require(
            order.lower() in baselines,
            f"no order named {order!r} applies to this graph; these do: {', '.join(baselines)}",
        )
        return baselines[order.lower()]
    return index_order(order.order if isinstance(order, OrderScore) else order, labels)


def score_order(graph: Any, order: Order, *, model_order: int = DEFAULT_MODEL_ORDER) -> OrderScore:
    """Score a sampling order, given as labels, as an earlier result, or by name, such as "diagonal"."""
    check_settings(model_order, None)
    source = as_graph(graph)
    indexed, labels = index_graph(source)
    return OrderScore(
        labels,
        model_order,
        str(source.name),
        eliminate(indexed, resolve_order(source, indexed, labels, order)),
    )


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
) -> SearchResult:
    """Find a sampling order. The arguments are the flags of `orderopt search`.

    `samples`, or else the graph's couplings, are the data for `objective="fit"` and for the tie-break
    of `"dk"`. Ctrl-C raises `SearchInterrupted`, which holds the best order so far.
    """
    check_search(method, objective, time_limit, steps, seed, jobs, memory)
    check_settings(model_order, l1)
    require(train_count > 0, f"the training count must be 1 or more, not {train_count}")
    require(method == "optuna" or storage is None, "--storage needs --method optuna")
    source = as_graph(graph)
    indexed, labels = index_graph(source)
    prefix = Prefix(indexed, index_nodes(first, labels, "the list of first variables"))
    orders = baseline_orders(source, indexed, labels)
    if start is not None:
        orders["start"] = resolve_order(source, indexed, labels, start)
    trees = {name: eliminate(indexed, prefix.constrain(order)) for name, order in orders.items()}
    goal = OBJECTIVES[objective](model_order)
    data = _data_of(source, labels, samples, goal)

    budget = Budget(
        deadline=math.inf if time_limit is None else clock() + time_limit,
        steps=math.inf if steps is None else steps,
        jobs=cpu_count() if jobs == -1 else jobs,
        report=progress or (lambda _: None),
        until_stalled=time_limit is None and steps is None,
    )
    problem = Problem(indexed, memory_mb=memory, study=Study(storage, study))
    search = Phases(problem, prefix, method, budget, np.random.default_rng(seed))
    with stopping_on_interrupt(budget.stop):
        if goal.width_first:
            found = search.on_width(trees.values(), data)
        elif not goal.needs_loss:
            found = search.on_sizes([search.narrowest(trees.values()), *trees.values()], goal)
        else:
            assert data is not None
            trees = {"dk": search.narrowest(trees.values()), **trees}
            found = search.on_fit(list(trees.values()), data, model_order, l1, max_d, train_count)

    lower = search.lower if search.lower.d == width_of(found.sizes).d else Width(search.lower.d, 1)
    baselines = {name: OrderScore(labels, model_order, str(source.name), tree) for name, tree in trees.items()}
    result = SearchResult(
        labels,
        model_order,
        str(source.name),
        found,
        lower,
        clock() - budget.started,
        baselines,
        tuple(search.notes),
    )
    if budget.stop.is_set():
        raise SearchInterrupted(result)
    return result


def check_search(
    method: str,
    objective: str,
    time_limit: float | None,
    steps: int | None,
    seed: int,
    jobs: int,
    memory: int,
) -> None:
    require(method in METHODS, f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    require(objective in OBJECTIVES, f"unknown objective {objective!r}; choose from {', '.join(OBJECTIVES)}")
    require(time_limit is None or 0 < time_limit < math.inf, f"the time limit must be above 0, not {time_limit}")
    require(steps is None or steps > 0, f"the number of steps must be 1 or more, not {steps}")
    require(seed >= 0, f"the seed must be 0 or more, not {seed}")
    require(jobs > 0 or jobs == -1, f"the number of jobs must be 1 or more, or -1 for every core, not {jobs}")
    require(memory > 0, f"the memory cap must be 1 MB or more, not {memory}")


def _data_of(
    source: nx.Graph, labels: tuple[Hashable, ...], samples: Any, objective: Objective
) -> Samples | IsingModel | None:
    """What the search may look at besides the graph."""
    matched = None if samples is None else as_samples(samples).matched(labels)
    if objective.needs_loss:
        require(matched or has_couplings(source), "the fit objective needs samples, or a graph with couplings")
        require(len(labels) <= MAX_SCORED_NODES, f"the fit objective takes at most {MAX_SCORED_NODES:,} variables")
    elif not objective.uses_loss or len(labels) > _MAX_TIE_BREAK_NODES:
        return None
    if matched:
        return matched.distinct()
    return IsingModel.from_networkx(source) if has_couplings(source) else None
