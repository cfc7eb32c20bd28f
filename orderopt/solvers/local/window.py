"""The widest part of an order, cut out as a small graph of its own."""

from dataclasses import dataclass

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.solvers import costs
from orderopt.solvers.seeds.seeders import min_fill
from orderopt.support.budget import Budget

_MAX_REFILLED_NODES = 3000


@dataclass(frozen=True, eq=False)
class Window:
    """The first nodes of `whole`. However they are reordered, the other nodes keep their parent sets."""

    whole: np.ndarray
    graph: Graph
    """Numbered as in `whole`, so that 0, 1, 2, … is the current order."""

    def splice(self, order: np.ndarray) -> np.ndarray:
        return np.concatenate([self.whole[order], self.whole[self.graph.n :]])


def widest_window(tree: EliminationTree, size: int, rng: np.random.Generator) -> Window:
    """`size` nodes around one of the widest parent sets, reaching farthest along the wide branches."""
    graph, d = tree.graph, int(tree.sizes.max())
    centre = rng.choice(np.flatnonzero(tree.sizes == d), 1)
    rooted = eliminate(graph, tree.rerooted(centre))
    lengths = (d + 1.0 - rooted.sizes) ** rng.uniform(0, 3) * rng.uniform(0.5, 1.5, graph.n)
    lengths[rooted.order[: d + 1]] = 1e-6
    whole = np.lexsort((rooted.ranks, path_sums(rooted.up, lengths)))
    return Window(whole, graph.torso(whole[:size]))


def refill(best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """The best order, with a window round its widest part ordered afresh by min-fill."""
    graph, bag = best.graph, int(best.sizes.max()) + 1
    size = int(min(bag * rng.uniform(1.7, 4.5) ** 2, 0.8 * graph.n, _MAX_REFILLED_NODES))
    if size <= bag or not budget.spend(costs.window(graph, graph) + size * bag):
        return best.order
    window = widest_window(best, size, rng)
    return window.splice(min_fill(eliminate(window.graph, np.arange(size)), rng, budget))
