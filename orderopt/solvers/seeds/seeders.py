"""The kinds of starting order. Each takes the best tree so far, which also holds the graph."""

from collections.abc import Callable

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.seeds import greedy, metis
from orderopt.solvers.seeds.sweeps import breadth_first_position, grown_order, spectral_position
from orderopt.support.budget import Budget

Seeder = Callable[[EliminationTree, np.random.Generator, Budget], np.ndarray]

# The numbers here are judgements, not tuned. The ranges are wide, since what suits a graph is not known beforehand.
_DEGREE_NOISES = 0, 0.1, 0.4
_FILL_NOISES = 0, 0, 0.1, 0.4
"""With no noise only ties are broken at random, which is usually best. More gives the pool other bags."""
_PLAIN_FILL_CHANCE = 0.4
"""Otherwise the fill is divided by the degree."""
_PARTS_OF_A_BIT = 16
"""Greedy weights are whole numbers, so logarithms are rounded to this."""
_LEAST_IMBALANCE, _MOST_IMBALANCE = 30, 700
"""By how many thousandths a side may exceed an even share. A low width often needs lopsided cuts."""
_FEWEST_DISSECTED_NODES = 100
"""Measured: a smaller graph gains nothing by METIS, whose process takes a tenth of a second to start."""
_FRESH_DISSECTION_CHANCE = 0.7
"""Otherwise a separator comes from the best order."""
_NEARLY_BIPARTITE = 0.1
"""The share of the edges that may lie within layers, for every other layer to be nearly independent."""
_FRONTIER_FACTOR, _FRONTIER_MARGIN = 1.4, 16
"""A frontier this far above d is more than annealing can make up for."""
_WIDEST_FRONTIER = 3000
"""Growth takes time in proportion to its frontier."""


def min_degree(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    return greedy.greedy_order(best.graph, greedy.DEGREE, rng.choice(_DEGREE_NOISES), rng, budget)


def min_fill(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    rule = greedy.FILL if rng.random() < _PLAIN_FILL_CHANCE else greedy.FILL_PER_NEIGHBOUR
    return greedy.greedy_order(best.graph, rule, rng.choice(_FILL_NOISES), rng, budget)


def weighted_fill(
    cardinalities: np.ndarray, best: EliminationTree, rng: np.random.Generator, budget: Budget
) -> np.ndarray:
    """For the table size. A fill edge counts as the product of its ends' cardinalities, or of their logarithms."""
    rounded_logs = np.rint(_PARTS_OF_A_BIT * np.log2(cardinalities)).astype(np.int64)
    weights = cardinalities if rng.random() < 0.5 else rounded_logs
    rule = greedy.FILL if rng.random() < 0.5 else greedy.FILL_PER_NEIGHBOUR
    return greedy.greedy_order(best.graph, rule, rng.choice(_FILL_NOISES), rng, budget, weights)


def dissection(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """METIS's nested dissection, or on a small graph a greedy order."""
    graph = best.graph
    if graph.n < _FEWEST_DISSECTED_NODES:
        return min_fill(best, rng, budget)
    if not budget.spend(costs.dissection(graph)):
        return best.order
    seed = int(rng.integers(2**31))
    order = metis.dissect(graph, budget, seed=seed, ufactor=int(rng.uniform(_LEAST_IMBALANCE, _MOST_IMBALANCE)))
    return best.order if order is None else order


def breadth_first(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    if not budget.spend(costs.sweep(best.graph)):
        return best.order
    position = breadth_first_position(best.graph, rng, budget)
    if budget.expired():
        return best.order
    order = alternating(best.graph, position) if rng.random() < 0.5 else None
    return _sweep(best, position, rng, budget) if order is None else order


def alternating(graph: Graph, position: np.ndarray) -> np.ndarray | None:
    """A sweep over every other layer, so that the widest need not be a separator. None if layers hold many edges."""
    layers = position.astype(np.int64)
    if np.count_nonzero(layers[graph.tails] == layers[graph.indices]) >= _NEARLY_BIPARTITE * len(graph.indices):
        return None
    return _least(graph, [np.lexsort((position, layers % 2 == last)) for last in (0, 1)])


def spectral(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    if not (budget.has_time_for(costs.slow_modes(best.graph)) and budget.spend(costs.sweep(best.graph))):
        return best.order
    position = spectral_position(best.graph, rng, budget)
    return best.order if position is None else _sweep(best, position, rng, budget)


def separator(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Sweep both ways from a small balanced separator, of the best order or of a fresh dissection."""
    graph = best.graph
    if not budget.spend(costs.sweep(graph)):
        return best.order
    tree = best
    if "dissection" in SEEDERS and rng.random() < _FRESH_DISSECTION_CHANCE:
        order = dissection(best, rng, budget)
        if budget.expired():
            return order
        tree = eliminate(graph, order)
    merit = _balance(tree) ** rng.uniform(0.3, 1) / (tree.sizes + rng.random(graph.n) + 1)
    node = int(np.argmax(merit))
    # An order that is rerooted at a node goes on with that node's parents.
    parents = tree.rerooted(np.array([node]))[1 : tree.sizes[node] + 1]
    return _grown(best, parents, np.zeros(graph.n), budget)


def _balance(tree: EliminationTree) -> np.ndarray:
    """The size of the smaller side of each node's parent set."""
    return np.minimum(tree.subtree_sizes, tree.graph.n - tree.sizes - tree.subtree_sizes)


def _sweep(best: EliminationTree, position: np.ndarray, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """The best of the plain sweep, the sweep from the middle outwards, and growth from one end."""
    graph = best.graph
    plain = np.argsort(position, kind="stable")
    middle = plain[int(rng.uniform(0.4, 0.6) * graph.n)]
    orders = [plain, np.argsort(np.abs(position - position[middle]), kind="stable")]
    end = plain[: 1 + int(rng.random() ** 2 * graph.n / 8)]  # Up to an eighth of the nodes, and mostly far fewer.
    grown = _grown(best, end, position, budget)
    if budget.expired():
        return grown
    if grown is not best.order:
        orders.append(grown)
    return _least(graph, orders)


def _least(graph: Graph, orders: list[np.ndarray]) -> np.ndarray:
    """By a soft maximum of the sizes, since annealing soon removes a lone wide bag."""
    return min(orders, key=lambda order: np.logaddexp.reduce(eliminate(graph, order).sizes * 1.0))


def _widest(best: EliminationTree) -> int:
    """A frontier or cut beyond this is given up."""
    return min(int(_FRONTIER_FACTOR * best.sizes.max()) + _FRONTIER_MARGIN, _WIDEST_FRONTIER)


def _grown(best: EliminationTree, start: np.ndarray, position: np.ndarray, budget: Budget) -> np.ndarray:
    if not budget.has_time_for(costs.growth(best.graph, _widest(best)) / 2):
        return best.order
    order = grown_order(best.graph, start, position, _widest(best), budget)
    return best.order if order is None else order


SEEDERS: dict[str, Seeder] = {
    "min_fill": min_fill,
    "breadth_first": breadth_first,
    "min_degree": min_degree,
    "separator": separator,
    "spectral": spectral,
    **({"dissection": dissection} if metis.IS_INSTALLED else {}),
}
"""In the sequence in which a search first tries them. One that runs out of time returns `best.order` itself."""
