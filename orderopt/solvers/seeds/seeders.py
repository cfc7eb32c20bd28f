"""The kinds of starting order. Each takes the best tree so far, which also holds the graph."""

from collections.abc import Callable
from threading import Lock

import numpy as np
import pymetis

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.seeds.greedy import greedy_order
from orderopt.solvers.seeds.sweeps import breadth_first_position, grown_order, spectral_position

Seeder = Callable[[EliminationTree, np.random.Generator, Budget], np.ndarray]

_WIDEST_FRONTIER = 3000
# METIS keeps its random state in a global.
_metis_lock = Lock()


def min_degree(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    return greedy_order(best.graph, False, rng.choice([0, 0.1, 0.4]), rng, budget)


def min_fill(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    return greedy_order(best.graph, True, rng.choice([0, 0.3, 1.0]), rng, budget)


def dissection(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """METIS's nested dissection. A low width often needs lopsided cuts, so the balance is drawn widely."""
    graph = best.graph
    cost = 60 * graph.n + 12 * graph.edge_count
    if not budget.has_time_for(cost):
        return best.order
    options = pymetis.Options(seed=int(rng.integers(2**31)), ufactor=int(rng.uniform(30, 700)))
    with _metis_lock:
        elimination_order, _ = pymetis.nested_dissection(
            pymetis.CSRAdjacency(graph.indptr, graph.indices), options=options
        )
    budget.charge(cost)
    return np.array(elimination_order, np.int64)[::-1].copy()


def breadth_first(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    cost = 20_000 + 60 * best.graph.n + 4 * best.graph.edge_count
    return _sweep(best, breadth_first_position, cost, rng, budget)


def spectral(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    cost = 50_000 + 120 * best.graph.n + 10 * best.graph.edge_count
    return _sweep(best, spectral_position, cost, rng, budget)


def separator(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Sweep both ways from a small balanced separator, of the best order or of a fresh dissection."""
    graph = best.graph
    tree = best if rng.random() < 0.3 else eliminate(graph, dissection(best, rng, budget))
    balance = np.minimum(tree.subtree_sizes, graph.n - tree.sizes - tree.subtree_sizes)
    node = int(np.argmax(balance ** rng.uniform(0.3, 1) / (tree.sizes + rng.random(graph.n) + 1)))
    start = tree.rerooted(np.array([node]))[1 : tree.sizes[node] + 1]
    return _grown(best, start, np.zeros(graph.n), budget)


def _sweep(
    best: EliminationTree,
    locate: Callable[[Graph, np.random.Generator], np.ndarray],
    cost: int,
    rng: np.random.Generator,
    budget: Budget,
) -> np.ndarray:
    """The best of the plain sweep, the sweep from the middle outwards, and growth from one end."""
    if not budget.has_time_for(cost):
        return best.order
    budget.charge(cost)
    graph, position = best.graph, locate(best.graph, rng)
    plain = np.argsort(position, kind="stable")
    middle = plain[int(rng.uniform(0.4, 0.6) * graph.n)]
    outwards = np.argsort(np.abs(position - position[middle]), kind="stable")
    grown = _grown(best, plain[: 1 + int(rng.random() ** 2 * graph.n / 8)], position, budget)
    return min([plain, outwards, grown], key=lambda order: eliminate(graph, order).sizes.max())


def _grown(best: EliminationTree, start: np.ndarray, position: np.ndarray, budget: Budget) -> np.ndarray:
    graph, widest = best.graph, min(2 * int(best.sizes.max()) + 8, _WIDEST_FRONTIER)
    if not budget.has_time_for(graph.n * widest // 20 + 10 * graph.edge_count):
        return best.order
    order, steps = grown_order(graph, start, position, widest)
    budget.charge(steps)
    return order


SEEDERS: dict[str, Seeder] = {
    "dissection": dissection,
    "min_degree": min_degree,
    "min_fill": min_fill,
    "breadth_first": breadth_first,
    "separator": separator,
    "spectral": spectral,
}
