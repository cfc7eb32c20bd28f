"""The kinds of starting order. Each takes the best tree so far, which also holds the graph."""

from collections.abc import Callable
from importlib.util import find_spec
from threading import Lock

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import EliminationTree, eliminate, path_sums, ranks_of
from orderopt.solvers import costs
from orderopt.solvers.seeds import greedy
from orderopt.solvers.seeds.flows import FREE, SINK, SOURCE, smallest_cut
from orderopt.solvers.seeds.linear import distances_from, most_drawn_neighbours
from orderopt.solvers.seeds.sweeps import breadth_first_position, grown_order, spectral_position
from orderopt.support.budget import Budget
from orderopt.support.compiling import start_up

Seeder = Callable[[EliminationTree, np.random.Generator, Budget], np.ndarray]

_WIDEST_FRONTIER = 3000
_NEARLY_BIPARTITE = 0.1
# METIS keeps its random state in a global.
_metis_lock = Lock()


def min_degree(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    return greedy.greedy_order(best.graph, greedy.DEGREE, rng.choice([0, 0.1, 0.4]), rng, budget)


def min_fill(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    rule = greedy.FILL if rng.random() < 0.4 else greedy.FILL_PER_NEIGHBOUR
    return greedy.greedy_order(best.graph, rule, rng.choice([0, 0, 0.1, 0.4]), rng, budget)


def cardinality(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    budget.charge(2 * costs.scoring(best.graph))
    return most_drawn_neighbours(best.graph, rng)


def dissection(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """METIS's nested dissection. A low width often needs lopsided cuts, so the balance is drawn widely."""
    graph = best.graph
    if not budget.spend(costs.dissection(graph)):
        return best.order
    with start_up():
        import pymetis

    options = pymetis.Options(seed=int(rng.integers(2**31)), ufactor=int(rng.uniform(30, 700)))
    with _metis_lock:
        elimination_order, _ = pymetis.nested_dissection(
            pymetis.CSRAdjacency(graph.indptr, graph.indices), options=options
        )
    return np.array(elimination_order, np.int64)[::-1].copy()


def breadth_first(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    if not budget.spend(costs.sweep(best.graph)):
        return best.order
    position = breadth_first_position(best.graph, rng)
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
    return _sweep(best, spectral_position(best.graph, rng), rng, budget)


def separator(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Sweep both ways from a small balanced separator, of the best order or of a fresh dissection."""
    graph = best.graph
    if not budget.spend(costs.sweep(graph)):
        return best.order
    tree = eliminate(graph, dissection(best, rng, budget)) if "dissection" in SEEDERS and rng.random() < 0.7 else best
    node = int(np.argmax(_balance(tree) ** rng.uniform(0.3, 1) / (tree.sizes + rng.random(graph.n) + 1)))
    return _grown(best, tree.rerooted(np.array([node]))[1 : tree.sizes[node] + 1], np.zeros(graph.n), budget)


def flow(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Sweep both ways from the smallest cut within a band across a slow mode."""
    graph = best.graph
    if not (budget.has_time_for(costs.slow_modes(graph)) and budget.spend(costs.sweep(graph))):
        return best.order
    place = ranks_of(np.argsort(spectral_position(graph, rng))) / graph.n - rng.uniform(0.3, 0.7)
    reach = rng.uniform(0.03, 0.25)
    roles = np.select([place < -reach, place > reach], [SOURCE, SINK], FREE)
    cut = smallest_cut(graph, roles, _widest(best), budget)
    return best.order if cut is None else _grown(best, cut, np.abs(place) * rng.integers(2), budget)


def recut(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """The best order under a new top separator: the smallest cut in a band around one next to a widest bag."""
    graph = best.graph
    if not budget.spend(costs.sweep(graph)):
        return best.order
    tree = eliminate(graph, best.rerooted(rng.choice(np.flatnonzero(best.sizes == best.sizes.max()), 1)))
    node = int(np.argmax(_balance(tree) * tree.sizes * rng.random(graph.n)))
    order, old = tree.rerooted(np.array([node])), slice(1, tree.sizes[node] + 1)
    roles = np.where(path_sums(tree.up, np.arange(graph.n) == node) > 0, SOURCE, SINK)
    roles[order[old]] = FREE
    depth, share = distances_from(graph, order[old]) + rng.random(graph.n), rng.uniform(0.03, 0.85) ** 2
    for role in SOURCE, SINK:
        side = np.flatnonzero((roles == role) & (depth >= 0))
        roles[side[np.argsort(depth[side])[: int(share * len(side))]]] = FREE
    cut = smallest_cut(graph, roles, graph.n, budget)
    if cut is None:
        return best.order
    ranks = ranks_of(order)
    ranks[cut] -= graph.n
    return np.argsort(ranks)


def _balance(tree: EliminationTree) -> np.ndarray:
    """The size of the smaller side of each node's parent set."""
    return np.minimum(tree.subtree_sizes, tree.graph.n - tree.sizes - tree.subtree_sizes)


def _sweep(best: EliminationTree, position: np.ndarray, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """The best of the plain sweep, the sweep from the middle outwards, and growth from one end."""
    graph, plain = best.graph, np.argsort(position, kind="stable")
    middle = plain[int(rng.uniform(0.4, 0.6) * graph.n)]
    orders = [plain, np.argsort(np.abs(position - position[middle]), kind="stable")]
    grown = _grown(best, plain[: 1 + int(rng.random() ** 2 * graph.n / 8)], position, budget)
    orders += [grown] * (grown is not best.order)
    return _least(graph, orders)


def _least(graph: Graph, orders: list[np.ndarray]) -> np.ndarray:
    """By a soft maximum of the sizes, since annealing soon removes a lone wide bag."""
    return min(orders, key=lambda order: np.logaddexp.reduce(eliminate(graph, order).sizes * 1.0))


def _widest(best: EliminationTree) -> int:
    """A frontier or cut beyond this is given up."""
    return min(int(1.4 * best.sizes.max()) + 16, _WIDEST_FRONTIER)


def _grown(best: EliminationTree, start: np.ndarray, position: np.ndarray, budget: Budget) -> np.ndarray:
    if not budget.has_time_for(costs.growth(best.graph, _widest(best)) / 2):
        return best.order
    order, steps = grown_order(best.graph, start, position, _widest(best))
    budget.charge(steps)
    return order


SEEDERS: dict[str, Seeder] = {
    "min_fill": min_fill,
    "cardinality": cardinality,
    "breadth_first": breadth_first,
    "min_degree": min_degree,
    "separator": separator,
    "spectral": spectral,
    "flow": flow,
    # pymetis has no wheel for some platforms.
    **({"dissection": dissection} if find_spec("pymetis") else {}),
}
"""In the sequence in which a search first tries them. One that runs out of time returns `best.order` itself."""
