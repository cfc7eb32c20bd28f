"""The widest part of an order, cut out as a small graph of its own."""

from dataclasses import dataclass

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.core.ordering.objectives.interface import Objective

# The constants here are judgements, not tuned.
_STEEPEST_PREFERENCE = 3
"""The greatest power of its slack below d by which a narrow branch counts as longer than a wide one."""
_NEXT_TO_NOTHING = 1e-6
"""The length of a node of the widest bag, so that the window holds all of that bag."""


@dataclass(frozen=True, eq=False)
class OrderWindow:
    """The first nodes of `whole`. However they are reordered, the other nodes keep their parent sets."""

    whole: np.ndarray
    graph: Graph
    """Numbered as in `whole`, so that 0, 1, 2, … is the current order."""

    @property
    def nodes(self) -> np.ndarray:
        return self.whole[: self.graph.n]

    def splice(self, order: np.ndarray) -> np.ndarray:
        return np.concatenate([self.whole[order], self.whole[self.graph.n :]])


def widest_window(objective: Objective, tree: EliminationTree, size: int, rng: np.random.Generator) -> OrderWindow:
    """`size` nodes around one of the widest parent sets, reaching farthest along the wide branches."""
    graph = tree.graph
    centre = objective.costly_node(tree, rng)
    rooted = eliminate(graph, tree.rerooted(centre))
    slack = objective.widths(tree).max() + 1.0 - objective.widths(rooted)
    lengths = slack ** rng.uniform(0, _STEEPEST_PREFERENCE) * rng.uniform(0.5, 1.5, graph.n)
    lengths[rooted.order[: tree.sizes[centre[0]] + 1]] = _NEXT_TO_NOTHING
    whole = np.lexsort((rooted.ranks, path_sums(rooted.up, lengths)))
    return OrderWindow(whole, graph.torso(whole[:size]))
