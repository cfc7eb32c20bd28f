"""`find_order` and `score_order`: labels and settings in, solvers wired together, a result out."""

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from orderopt.api.comparison import check_spins, is_spin_model
from orderopt.api.inputs import GraphLike, SamplesLike
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.results import OrderScore, SearchInterrupted, SearchResult
from orderopt.core.data import Data
from orderopt.core.graph import index_nodes
from orderopt.core.ising import IsingModel, uncoupled_edge
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.files.objects.factors import has_tables
from orderopt.fitting.learning.grise import check_settings
from orderopt.fitting.orders import MAX_SCORED_NODES, TIES_UNBROKEN, DataSearch
from orderopt.fitting.routes import check_route
from orderopt.solvers.methods import METHODS
from orderopt.solvers.phases import GraphSearch
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.support.arguments import seed_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import InputWarning, require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress
from orderopt.support.settings import DEFAULT_MEMORY_MB, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT
from orderopt.support.settings.search import SearchOptions

Given = Mapping[Hashable, Hashable]


def score_order(
    graph: GraphLike | LabelledGraph,
    order: Order,
    *,
    model_order: int = DEFAULT_MODEL_ORDER,
    given: Given | None = None,
) -> OrderScore:
    """The parent sets, (d, K), term count and table size of a given order.

    Args:
        graph: anything that `find_order` takes.
        order: labels in sampling order, an earlier result, or a baseline's name, such as "diagonal".
        model_order: the O at which terms are counted.
        given: observed values by label, as in `find_order`. Those variables are moved to the front.

    >>> import orderopt
    >>> orderopt.score_order("grid:5", "diagonal")
    OrderScore(d=5, K=6, nodes=25)
    """
    check_settings(model_order, None)
    labelled = LabelledGraph.of(graph)
    tree, observed = labelled.tree(order), _observed(labelled, given)
    if not np.isin(tree.order[: len(observed)], observed).all():
        warnings.warn("the observed variables were moved to the front of the order", InputWarning, stacklevel=2)
        tree = eliminate(labelled.graph, Prefix(labelled.graph, observed).constrain(tree.order))
    cardinalities = _cardinalities(labelled, observed)
    shown = cardinalities if _shows_tables(labelled, cardinalities) else None
    return OrderScore(labelled.labels, model_order, labelled.name, tree, _cardinalities=shown)


def find_order(
    graph: GraphLike | LabelledGraph,
    *,
    method: str = "auto",
    objective: str = "dk",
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
    storage: str | os.PathLike[str] | None = None,
    study: str | None = None,
    progress: Progress | None = None,
    tie_break: bool = True,
    conditionals: str = "full",
    given: Given | None = None,
) -> SearchResult:
    """Find a sampling order. Ctrl-C raises `SearchInterrupted`, which holds the best order so far.

    Args:
        graph: a networkx graph with any hashable labels, a name such as "grid:10", a dimod model, a DataFrame
            of edges, or a (nodes, nodes) matrix. Edges may have a `coupling`, and nodes a `field` or a `cardinality`.
        method: "auto", "greedy", "local", "cpsat", "exact" or "optuna".
        objective: "dk" for the least (d, K), "terms" for the fewest terms, "size" for the least table size, or "fit"
            for the least held-out loss.
        model_order, l1, conditionals: the model that the order is for, as in `fit`.
        time_limit, steps: the budget, in seconds or in repeatable steps. With neither, it runs until it stalls.
        seed: with no `time_limit`, it fixes the result. None draws a fresh one.
        jobs: cores to use, or -1 for all.
        start: an order to start from: labels, an earlier result, or a baseline's name.
        first: labels to sample first, in this sequence.
        given: observed values by label. Those variables come before all others, and count as having one value.
        samples: (reads, spins) data to estimate the held-out loss on. With none, the graph's couplings serve.
        max_d: the largest parent set that "fit" may use. The default is the least d found.
        train_count: with couplings, how many samples the model will be fitted to.
        memory: the cap of the exact search, in MB.
        storage, study: a journal file or database URL for "optuna", and the study's name in it.
        progress: takes a line of text now and then.
        tie_break: whether "dk", given samples or couplings, chooses among equal (d, K) by the held-out loss.

    >>> import networkx as nx
    >>> import orderopt
    >>> result = orderopt.find_order(nx.path_graph("abc"), first=["c"])
    >>> result.order, result.d, result.K
    (['c', 'b', 'a'], 1, 2)
    """
    options = SearchOptions(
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
        storage=os.fspath(storage) if isinstance(storage, os.PathLike) else storage,
        study=study,
        no_tie_break=not tie_break,
        conditionals=conditionals,
    )
    return search_orders(LabelledGraph.of(graph), options, start, first, samples, progress, given)


def search_orders(
    graph: LabelledGraph,
    options: SearchOptions,
    start: Order | None,
    first: Iterable[Hashable],
    samples: SamplesLike | None,
    progress: Progress | None,
    given: Given | None = None,
) -> SearchResult:
    """`find_order`, for a caller that has indexed its graph and holds its options."""
    check_search(options)
    observed, chosen = _observed(graph, given), _indices_of_first(first, graph)
    cardinalities = _cardinalities(graph, observed)
    objective = OBJECTIVES[options.objective].of(options.model_order, cardinalities)
    prefix = Prefix(graph.graph, np.concatenate([observed, chosen[~np.isin(chosen, observed)]]))
    orders = graph.baselines | ({} if start is None else {"start": graph.indices_of(start)})
    is_binary = bool((cardinalities == 2).all())
    breaks_ties_on_tables = objective.width_first and not (is_binary or options.no_tie_break)
    data, notes = (None, []) if breaks_ties_on_tables else _data_of(graph, samples, objective, options)
    if not is_binary and options.objective != "size":
        notes.append(_size_note(graph, observed, options))

    budget = Budget.of(options.time_limit, steps=options.steps, jobs=cores(options.jobs), progress=progress)
    budget.until_stalled = options.time_limit is None and options.steps is None
    trees = {name: eliminate(graph.graph, prefix.constrain(order)) for name, order in orders.items()}
    search = GraphSearch(graph.graph, options, prefix.first)
    search.notes += [*graph.notes, *notes]
    with stopping_on_interrupt(budget.stop):
        if breaks_ties_on_tables:
            found = search.narrowest_with_small_tables(cardinalities, list(trees.values()), budget)
        elif data is None:
            found = search.run(objective, list(trees.values()), budget)
        else:
            on_data = DataSearch(objective, search, budget)
            found = on_data.run(list(trees.values()), data)
            if on_data.narrowest is not None:
                trees = {"dk": on_data.narrowest, **trees}

    # A bound on K holds only at the d that it was proved for.
    lower = search.lower if search.lower.d == width_of(found.sizes).d else Width(search.lower.d, 1)
    seconds = clock() - budget.started
    shown = cardinalities if search.least_size or _shows_tables(graph, cardinalities) else None

    def scored(tree: EliminationTree) -> OrderScore:
        return OrderScore(graph.labels, options.model_order, graph.name, tree, _cardinalities=shown)

    result = SearchResult(
        graph.labels,
        options.model_order,
        graph.name,
        found,
        _cardinalities=shown,
        lower_bound=lower,
        seconds=seconds,
        baselines={name: scored(tree) for name, tree in trees.items()},
        notes=tuple(search.notes),
        table_size_bound=search.least_size,
    )
    if budget.stop.is_set():
        raise SearchInterrupted(result)
    return result


def check_search(options: SearchOptions) -> None:
    method, objective, steps = options.method, options.objective, options.steps
    require(method in METHODS, f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    require(objective in OBJECTIVES, f"unknown objective {objective!r}; choose from {', '.join(OBJECTIVES)}")
    require(steps is None or steps > 0, f"the number of steps must be 1 or more, not {steps}")
    require(options.memory > 0, f"the memory cap must be 1 MB or more, not {options.memory}")
    require(options.train_count > 0, f"the training count must be 1 or more, not {options.train_count}")
    require(method == "optuna" or options.storage is None, "--storage needs --method optuna")
    check_settings(options.model_order, options.l1)
    check_route(options.conditionals)


def _indices_of_first(first: Iterable[Hashable], graph: LabelledGraph) -> np.ndarray:
    # Looking any label up indexes them all, which takes a second on the largest graphs.
    labels = list(first)
    return index_nodes(labels, graph.labels, "the list of first variables") if labels else np.zeros(0, np.int64)


def _observed(graph: LabelledGraph, given: Given | None) -> np.ndarray:
    return np.array(list(graph.evidence(given or None)), np.int64)


def _cardinalities(graph: LabelledGraph, observed: np.ndarray) -> np.ndarray:
    cardinalities = graph.cardinalities.copy()
    cardinalities[observed] = 1
    return cardinalities


def _shows_tables(graph: LabelledGraph, cardinalities: np.ndarray) -> bool:
    return bool((cardinalities != 2).any() or has_tables(graph.source))


def _size_note(graph: LabelledGraph, observed: np.ndarray, options: SearchOptions) -> str:
    counted = ["observed variables like the others"] if len(observed) else []
    if (graph.cardinalities != 2).any():
        counted.append("every variable as if it had two values")
    return (
        f"the {options.objective} objective counts {', and '.join(counted)}; "
        "for the least table size, search with --objective size"
    )


def _data_of(
    graph: LabelledGraph, samples: SamplesLike | None, objective: Objective, options: SearchOptions
) -> tuple[Data | IsingModel | None, list[str]]:
    """What the search may look at besides the graph, and a note if there is data that it cannot use."""
    if objective.needs_loss:
        check_spins(graph, f"the {options.objective} objective", has_samples=samples is not None)
    matched = None if samples is None else graph.matched(samples)
    is_wanted = objective.needs_loss or (objective.uses_loss and not options.no_tie_break)
    if not (is_wanted and (matched or is_spin_model(graph))):
        require(not objective.needs_loss, f"the {options.objective} objective needs samples, or a graph with couplings")
        return None, []
    if graph.graph.n > MAX_SCORED_NODES:
        limit = f"the search on data takes at most {MAX_SCORED_NODES:,} variables"
        require(not objective.needs_loss, limit)
        return None, [f"{TIES_UNBROKEN}: {limit}"]
    if not (matched or objective.needs_loss) and (edge := uncoupled_edge(graph.source)):
        return None, [f"{TIES_UNBROKEN}: the edge {edge[0]!r}–{edge[1]!r} has no coupling"]
    return matched or graph.ising, []
