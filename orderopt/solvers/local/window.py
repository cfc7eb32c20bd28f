"""The widest part of an order, cut out as a small graph of its own."""

from dataclasses import dataclass

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.ordering.objectives.interface import Objective
from orderopt.ordering.objectives.size import SmallestTables
from orderopt.solvers import costs
from orderopt.solvers.seeds.seeders import min_fill, weighted_fill
from orderopt.support.budget import Budget

# The constants here are judgements, not tuned.
_MAX_REFILLED_NODES = 3000
"""It keeps a window within what min-fill orders on bit sets."""
_MOST_REFILLED_SHARE = 0.8
"""Refilling more of the graph would be little else than a new seed."""
_LEAST_ROOT_OF_BAGS, _MOST_ROOT_OF_BAGS = 1.7, 4.5
"""A refilled window holds 3 to 20 times the widest bag. The root is drawn evenly, which favours small ones."""
_STEEPEST_PREFERENCE = 3
"""The greatest power of its slack below d by which a narrow branch counts as longer than a wide one."""
_NEXT_TO_NOTHING = 1e-6
"""The length of a node of the widest bag, so that the window holds all of that bag."""


@dataclass(frozen=True, eq=False)
class Window:
    """The first nodes of `whole`. However they are reordered, the other nodes keep their parent sets."""

    whole: np.ndarray
    graph: Graph
    """Numbered as in `whole`, so that 0, 1, 2, … is the current order."""

    @property
    def nodes(self) -> np.ndarray:
        return self.whole[: self.graph.n]

    def splice(self, order: np.ndarray) -> np.ndarray:
        return np.concatenate([self.whole[order], self.whole[self.graph.n :]])


def widest_window(objective: Objective, tree: EliminationTree, size: int, rng: np.random.Generator) -> Window:
    """`size` nodes around one of the widest parent sets, reaching farthest along the wide branches."""
    graph = tree.graph
    centre = objective.costly_node(tree, rng)
    rooted = eliminate(graph, tree.rerooted(centre))
    slack = objective.widths(tree).max() + 1.0 - objective.widths(rooted)
    lengths = slack ** rng.uniform(0, _STEEPEST_PREFERENCE) * rng.uniform(0.5, 1.5, graph.n)
    lengths[rooted.order[: tree.sizes[centre[0]] + 1]] = _NEXT_TO_NOTHING
    whole = np.lexsort((rooted.ranks, path_sums(rooted.up, lengths)))
    return Window(whole, graph.torso(whole[:size]))


def refill(objective: Objective, best: EliminationTree, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """The best order, with a window round its widest part ordered afresh by min-fill."""
    graph = best.graph
    bag = int(best.sizes.max()) + 1
    bags = rng.uniform(_LEAST_ROOT_OF_BAGS, _MOST_ROOT_OF_BAGS) ** 2
    size = int(min(bag * bags, _MOST_REFILLED_SHARE * graph.n, _MAX_REFILLED_NODES))
    if size <= bag or not budget.spend(costs.window(graph, graph) + size * bag):
        return best.order
    window = widest_window(objective, best, size, rng)
    inner = eliminate(window.graph, np.arange(size))
    if isinstance(objective, SmallestTables):
        return window.splice(weighted_fill(objective.cardinalities[window.nodes], inner, rng, budget))
    return window.splice(min_fill(inner, rng, budget))
